"""Finding an encoder's files, and the prefixes that it was trained with, without loading it."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from hippo.models.downloads import Downloads

WEIGHTS = "model.safetensors"
_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_CONFIG = "config.json"
_PROMPTS = "config_sentence_transformers.json"


class Prefixes(NamedTuple):
    query: str = ""
    passage: str = ""


# By a pattern in the name, for families whose files do not say.
_FAMILIES = {
    r"(?<![a-z0-9])e5(?![a-z0-9])": Prefixes("query: ", "passage: "),
    r"nomic-embed": Prefixes("search_query: ", "search_document: "),
}


class EncoderFiles(NamedTuple):
    model: Path  # an ONNX graph, or the weights to build one from
    tokenizer: Path
    prefixes: Prefixes


def find_encoder(name: str, downloads: Downloads, *, retry: bool) -> EncoderFiles:
    """`name` is a hub repository or a folder."""
    tokenizer = downloads.locate(name, "tokenizer.json", retry=retry, along=(_PROMPTS,))
    model = downloads.locate(name, *_GRAPHS, WEIGHTS, retry=retry)
    if model.name == WEIGHTS and _read(downloads.locate(name, _CONFIG, retry=retry)).get("model_type") != "bert":
        model = downloads.locate(name, *_GRAPHS, retry=retry)
    return EncoderFiles(model, tokenizer, _prefixes(name, tokenizer.parent))


def _prefixes(name: str, folder: Path) -> Prefixes:
    prompts = _read(folder / _PROMPTS).get("prompts")
    if isinstance(prompts, dict) and any(prompts.values()):
        return Prefixes(str(prompts.get("query") or ""), str(prompts.get("passage") or prompts.get("document") or ""))
    # A snapshot in the hub's cache is named by its commit, and its repository is two folders up.
    model = folder.parent.parent.name if folder.parent.name == "snapshots" else Path(name).name
    return next((found for pattern, found in _FAMILIES.items() if re.search(pattern, model.lower())), Prefixes())


def _read(file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(file.read_bytes()))
    return {}
