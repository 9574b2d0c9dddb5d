"""The local sentence encoder, on onnxruntime."""

import os
import platform
import zlib
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
MAX_TOKENS = 256


class Encoded(NamedTuple):
    sentence: Floats  # of unit length
    tokens: Floats  # one unit vector for each of `pieces`
    pieces: list[str]


class Encoder:
    """Encodes each text alone, several at once.

    A quantised model scales its activations over the whole batch, so a batched text's vector would depend on its
    neighbours, and ranking on the order of ingests. One text a thread is just as fast as length-sorted batches.
    """

    def __init__(self, model: Path, tokenizer: Future[Any], cache: Path) -> None:
        self._threads = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
        self._session = _open_session(model, cache)
        self._inputs = {port.name for port in self._session.get_inputs()}
        self._tokenizer = tokenizer.result()
        self.width = len(self.encode("a").sentence)

    def encode(self, text: str, max_tokens: int = MAX_TOKENS) -> Encoded:
        ids = self._tokenizer.encode(text[: max_tokens * 16], padding=None, truncation=None).ids
        if len(ids) > max_tokens:
            ids = ids[: max_tokens - 1] + ids[-1:]
        row = np.array([ids], dtype=np.int64)
        feed = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0][0]
        pieces = [self._tokenizer.id_to_token(piece) or "" for piece in ids[1:-1]]
        return Encoded(unit(states.mean(axis=0)), unit(states[1:-1]), pieces)

    def knows(self, word: str) -> bool:
        """Whether a word is in the model's vocabulary, whole or but for an ending: a cheap dictionary."""
        ids = self._tokenizer.encode(word, padding=None, truncation=None, add_special_tokens=False).ids
        pieces = [self._tokenizer.id_to_token(piece).removeprefix("##") for piece in ids]
        return len(pieces) == 1 or (len(pieces) == 2 and pieces[1] in ("s", "d", "ed", "ing", "ly"))

    def encode_all(self, texts: Sequence[str], max_tokens: int = MAX_TOKENS) -> list[Encoded]:
        return list(self._threads.map(lambda text: self.encode(text, max_tokens), texts))


def unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-9), dtype=np.float32)


def compact(vectors: Floats) -> NDArray[np.int8]:
    """One byte a dimension. Only the direction matters, so `unit` undoes it."""
    peak = np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-9)
    return np.asarray(np.rint(vectors * (127 / peak)), dtype=np.int8)


def _open_session(model: Path, cache: Path) -> Any:
    # Read once, at import. Without it onnxruntime sends telemetry and writes a device id.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    def session(path: Path, level: Any, save_as: Path | None = None) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.graph_optimization_level = level
        if save_as:
            options.optimized_model_filepath = str(save_as)
        return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])

    # Optimising the graph is two thirds of the load time, so the result is kept.
    levels = onnxruntime.GraphOptimizationLevel
    status = model.stat()
    identity = f"{model} {status.st_size} {status.st_mtime_ns} {onnxruntime.__version__} {platform.machine()}"
    optimised = cache / f"encoder-{zlib.crc32(os.fsencode(identity)):08x}.onnx"
    with suppress(Exception):  # onnxruntime's errors share no base class
        return session(optimised, levels.ORT_DISABLE_ALL)
    draft = optimised.with_name(f"{os.urandom(6).hex()}.onnx")
    try:
        cache.mkdir(parents=True, exist_ok=True)
        opened = session(model, levels.ORT_ENABLE_EXTENDED, draft)
        draft.replace(optimised)
        return opened
    except Exception:
        return session(model, levels.ORT_ENABLE_EXTENDED)
    finally:
        with suppress(OSError):
            draft.unlink()
