"""Model files in the user's cache: downloaded once, and not asked for again soon after a failure."""

import os
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from hippo.errors import HippoError

T = TypeVar("T")
RETRY_AFTER_SECONDS = 24 * 3600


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
            reason = f"its download failed ({type(error).__name__})"
            with suppress(OSError):
                self.folder.mkdir(parents=True, exist_ok=True)
                failure.write_text(reason)
            raise HippoError(reason) from None
        with suppress(OSError):
            failure.unlink()
        return result

    def locate(self, source: str, *choices: str, retry: bool = False, along: tuple[str, ...] = ()) -> Path:
        """The first of some files that a folder or a hub repository holds. A download brings any of `along` too."""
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
            raise HippoError(f"{folder} holds no {choices[0]}")
        if self.hub_offline:
            raise HippoError("it is not downloaded, and HF_HUB_OFFLINE is set")
        return self.attempt(source, lambda: self._download(source, choices, along), retry=retry)

    def _download(self, repository: str, choices: tuple[str, ...], along: tuple[str, ...]) -> Path:
        from huggingface_hub import hf_hub_download

        def fetch_if_there(name: str) -> str | None:
            try:
                return hf_hub_download(repository, name, cache_dir=self.hub)
            except Exception as error:
                # Only the hub's "no such file" makes the next name worth a try.
                if not any(hasattr(cause, "response") for cause in (error, error.__cause__)):
                    raise
                return None

        for name in along:
            fetch_if_there(name)
        found = next(filter(None, map(fetch_if_there, choices[:-1])), None)
        return Path(found or hf_hub_download(repository, choices[-1], cache_dir=self.hub))
