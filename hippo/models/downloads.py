"""Finding the files of an encoder or a vocabulary. Each is downloaded once, and a failed download waits a day."""

import json
import os
import re
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from hippo.system.errors import HippoError

T = TypeVar("T")
RETRY_AFTER_SECONDS = 24 * 3600
_REFUSED = (401, 403)  # some mirrors answer these for a name that they do not know, where the hub answers 404
_NO_SUCH_FILE = "no-such-file"


class Downloads(NamedTuple):
    folder: Path  # hippo's part of the user's cache
    hub: Path  # the Hugging Face cache, shared with other programs
    allowed: bool = True
    hub_offline: bool = False
    retry: bool = False  # ask again despite a recent failure

    def attempt(self, what: str, fetch: Callable[[], T], *, retry: bool = False) -> T:
        """Run a download, unless downloads are off or this one failed lately."""
        if not self.allowed:
            raise HippoError("it is not downloaded yet")
        failure = self.folder / f"failed-{zlib.crc32(f'{self.hub} {what}'.encode(errors='replace')):08x}"
        with suppress(OSError):
            if not (retry or self.retry) and 0 <= time.time() - failure.stat().st_mtime < RETRY_AFTER_SECONDS:
                raise HippoError(failure.read_text(errors="replace"))
        try:
            result = fetch()
        except Exception as error:  # each client library has its own family of network errors
            reason = str(error) if isinstance(error, HippoError) else f"its download failed ({type(error).__name__})"
            with suppress(OSError):
                self.folder.mkdir(parents=True, exist_ok=True)
                failure.write_text(reason)
            raise HippoError(reason) from None
        with suppress(OSError):
            failure.unlink()
        return result

    def locate(
        self, source: str, *choices: str, retry: bool = False, along: tuple[str, ...] = (), missing: str = ""
    ) -> Path:
        """The first of some files that a folder or a hub repository holds.

        A download brings any of `along` too. `missing` is the reason to give if the source has none of the files.
        """
        folder = Path(os.path.expanduser(source))
        local = source.startswith(("/", ".", "~")) or os.path.isdir(folder)
        if not local:
            # The cache's layout is read directly, because importing its client costs more than a search.
            repository = self.hub / f"models--{source.replace('/', '--')}"
            with suppress(OSError, ValueError):
                folder = repository / "snapshots" / (repository / "refs" / "main").read_text().strip()
        for name in choices:
            if os.path.isfile(folder / name):
                return folder / name
        if local:
            raise HippoError(missing or f"{folder} holds no {choices[0]}")
        if self.hub_offline:
            raise HippoError("it is not downloaded, and HF_HUB_OFFLINE is set")
        return self.attempt(source, lambda: self._download(source, choices, along, missing), retry=retry)

    def _download(self, repository: str, choices: tuple[str, ...], along: tuple[str, ...], missing: str) -> Path:
        from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

        def fetch_if_there(name: str) -> str | None:
            try:
                return hf_hub_download(repository, name, cache_dir=self.hub)
            except Exception as error:
                status = _status(error)
                # A refusal means that a file is missing only if a file that surely is gets the same answer.
                if status == 404 or (status in _REFUSED and status == status_of(_NO_SUCH_FILE)):
                    return None
                raise

        def status_of(name: str) -> int | None:
            try:
                get_hf_file_metadata(hf_hub_url(repository, name))
            except Exception as error:
                return _status(error)
            return None

        if along:
            # A download retries for half a minute where there is no network, and this request does not.
            try:
                get_hf_file_metadata(hf_hub_url(repository, choices[0]))
            except Exception as error:
                if _status(error) is None:
                    raise
        for name in along:
            fetch_if_there(name)
        if found := next(filter(None, map(fetch_if_there, choices)), None):
            return Path(found)
        raise HippoError(missing or f"its download failed (the hub has no {choices[0]} under that name)")


def _status(error: Exception) -> int | None:
    """The HTTP status that caused a download to fail, if the server answered at all."""
    response = getattr(error, "response", getattr(error.__cause__, "response", None))
    return getattr(response, "status_code", None)


_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_NO_GRAPH = "it has no ONNX file, so name a copy of it that has one"
_PROMPTS = "config_sentence_transformers.json"


class Prefixes(NamedTuple):
    """What an encoder was trained to find in front of each text."""

    query: str = ""
    passage: str = ""


# For encoders whose files do not give their prefixes, by a pattern in the encoder's name.
_FAMILIES = {
    r"(?<![a-z0-9])e5(?![a-z0-9])": Prefixes("query: ", "passage: "),
    r"nomic-embed": Prefixes("search_query: ", "search_document: "),
}


class EncoderFiles(NamedTuple):
    model: Path  # an ONNX file
    tokenizer: Path
    prefixes: Prefixes


def find_encoder(name: str, downloads: Downloads, *, retry: bool) -> EncoderFiles:
    """An encoder's files, found without loading it. `name` is a hub repository or a folder."""
    tokenizer = downloads.locate(name, "tokenizer.json", retry=retry, along=(_PROMPTS,))
    model = downloads.locate(name, *_GRAPHS, retry=retry, missing=_NO_GRAPH)
    return EncoderFiles(model, tokenizer, _prefixes(name, tokenizer.parent))


def _prefixes(name: str, folder: Path) -> Prefixes:
    prompts = _read_json(folder / _PROMPTS).get("prompts")
    if isinstance(prompts, dict) and any(prompts.values()):
        return Prefixes(str(prompts.get("query") or ""), str(prompts.get("passage") or prompts.get("document") or ""))
    # A snapshot in the hub's cache is named by its commit, and its repository is two folders up.
    model = folder.parent.parent.name if folder.parent.name == "snapshots" else Path(name).name
    return next((found for pattern, found in _FAMILIES.items() if re.search(pattern, model.lower())), Prefixes())


def _read_json(file: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(file.read_bytes()))
    return {}
