"""The local sentence encoder, on onnxruntime."""

import os
import platform
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hippo.models.downloads import Downloads, EncoderFiles

Floats = NDArray[np.float32]
MAX_TOKENS = 256
# Sentences on unrelated subjects. Their mean vector estimates the offset that an encoder adds to every text.
_UNRELATED = (
    "The ferry leaves at six, unless the wind picks up.",
    "Could you rename this function and run the tests again?",
    "Simmer the onions until they are soft and golden.",
    "error: connection refused on port 5432",
    "She was elected mayor in 1998 and served two terms.",
    "I updated the stylesheet, so the button now lines up with the form.",
    "Why does a violin sound different from a flute?",
    "Invoices are due within thirty days of delivery.",
    "The index speeds up reads, but each write costs more.",
    "Our team lost the final on penalties.",
    "Take one tablet a day with water.",
    "Merge the branch, then tag a release.",
)


class Encoded(NamedTuple):
    sentence: Floats  # of unit length
    tokens: Floats  # one unit vector for each of `pieces`
    pieces: list[str]  # the text's tokens, as the encoder's vocabulary spells them


class Encoder:
    """Encodes each text alone, several at once.

    A quantised model scales its activations over the whole batch, so a batched text's vector would depend on its
    neighbours, and ranking on the order of ingests. One text for each thread is just as fast as length-sorted batches.
    """

    def __init__(self, files: EncoderFiles, tokenizer: Future[Any], downloads: Downloads) -> None:
        self._threads = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
        self._session = _open_session(files.model, downloads)
        self._inputs = {port.name for port in self._session.get_inputs()}
        self._tokenizer = tokenizer.result()
        self._prefixes = files.prefixes
        self._centre = cache(self._find_centre)
        self.width = self._run(self._ids("a")).shape[1]

    def encode(self, text: str, max_tokens: int = MAX_TOKENS, *, query: bool = False) -> Encoded:
        """The vectors of a text and of its tokens. Some encoders treat a `query` differently from what is searched."""
        prefix = self._prefixes.query if query else self._prefixes.passage
        ids = self._ids(prefix + text[: max_tokens * 16])
        if len(ids) > max_tokens:
            ids = ids[: max_tokens - 1] + ids[-1:]
        states = self._run(ids)
        if any(self._prefixes):
            states -= self._centre(prefix)
        own = slice(1 + self.count(prefix.strip()), -1)
        pieces = [self._tokenizer.id_to_token(piece) or "" for piece in ids[own]]
        return Encoded(unit(states.mean(axis=0)), unit(states[own]), pieces)

    def encode_all(self, texts: Sequence[str], max_tokens: int = MAX_TOKENS, *, query: bool = False) -> list[Encoded]:
        return list(self.encode_each(texts, max_tokens, query=query))

    def encode_each(
        self, texts: Sequence[str], max_tokens: int = MAX_TOKENS, *, query: bool = False
    ) -> Iterator[Encoded]:
        """Like `encode_all`, but the caller can work on one text while the next are encoded."""
        return self._threads.map(lambda text: self.encode(text, max_tokens, query=query), texts)

    def count(self, text: str) -> int:
        """How many pieces a text has."""
        return len(self._ids(text, framed=False)) if text else 0

    def knows(self, word: str) -> bool:
        """Whether a word is in the model's vocabulary, whole or but for an ending: a cheap dictionary."""
        ids = self._ids(word, framed=False)
        pieces = [self._tokenizer.id_to_token(piece).removeprefix("##") for piece in ids]
        return len(pieces) == 1 or (len(pieces) == 2 and pieces[1] in ("s", "d", "ed", "ing", "ly"))

    def _ids(self, text: str, *, framed: bool = True) -> list[int]:
        return list(self._tokenizer.encode(text, padding=None, truncation=None, add_special_tokens=framed).ids)

    def _run(self, ids: list[int]) -> Floats:
        row = np.array([ids], dtype=np.int64)
        feed = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        return np.asarray(self._session.run(None, {name: feed[name] for name in self._inputs})[0][0])

    def _find_centre(self, prefix: str) -> Floats:
        """The mean vector of some unrelated texts, to be subtracted from every vector.

        Encoders with prefixes give even unrelated texts a cosine of 0.7 or more, and the rankers expect about 0.
        """
        return np.asarray(np.mean([self._run(self._ids(prefix + text)).mean(axis=0) for text in _UNRELATED], axis=0))


def unit(vectors: Floats) -> Floats:
    """The vectors scaled to a length of 1."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-9), dtype=np.float32)


def compact(vectors: Floats) -> NDArray[np.int8]:
    """The vectors with one byte for each dimension. Only the direction matters, so `unit` undoes it."""
    peak = np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-9)
    return np.asarray(np.rint(vectors * (127 / peak)), dtype=np.int8)


def _open_session(model: Path, downloads: Downloads) -> Any:
    # onnxruntime reads this at import. Without it, it sends telemetry and writes a device id.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    def session(source: Path, level: Any, save_in: Path | None = None) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.graph_optimization_level = level
        if save_in:
            options.optimized_model_filepath = str(save_in / "graph.onnx")
            # Weights in a file of their own are mapped, not read.
            options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights")
        return onnxruntime.InferenceSession(str(source), options, providers=["CPUExecutionProvider"])

    # Optimising the graph is two thirds of the load time, so the result is kept.
    levels = onnxruntime.GraphOptimizationLevel
    status = model.stat()
    identity = f"{model} {status.st_size} {status.st_mtime_ns} {onnxruntime.__version__} {platform.machine()}"
    kept = downloads.folder / f"encoder-{zlib.crc32(os.fsencode(identity)):08x}"
    with suppress(Exception):  # onnxruntime's errors share no base class
        return session(kept / "graph.onnx", levels.ORT_DISABLE_ALL)
    import shutil

    draft = kept.with_name(f"draft-{os.urandom(6).hex()}")
    try:
        draft.mkdir(parents=True)
        opened = session(model, levels.ORT_ENABLE_EXTENDED, draft)
        shutil.rmtree(kept, ignore_errors=True)
        draft.rename(kept)
        return opened
    except Exception:
        return session(model, levels.ORT_ENABLE_EXTENDED)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
