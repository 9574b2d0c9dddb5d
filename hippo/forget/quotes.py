"""Words of conversations that stand outside the archive: in a workspace's records, and in files that hippo wrote."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hippo.context.session_records import records_lock
from hippo.dream.state import lock_file
from hippo.errors import HippoError
from hippo.files import is_plain_file, locked, read_bytes, write_atomic
from hippo.redact.forgotten import Forgotten
from hippo.redact.quotes import redact_quotes
from hippo.settings import Workspace

_DREAM_FOLDERS = ("receipts", "reports", "review", "dream", "learn")
_OUTPUTS = (".html", ".htm", ".xml", ".json", ".jsonl", ".md", ".yaml", ".yml")
_OUTPUT_DEPTH = 3
_MAX_OUTPUT_BYTES = 256 << 20


def redact_records(workspace: Workspace, redact: Callable[[str], str]) -> None:
    """Redact the prompts and turns that a workspace's records, receipts, reports and review queue quote."""
    for lock, folders in ((records_lock, ("sessions",)), (lock_file, _DREAM_FOLDERS)):
        if paths := [path for folder in folders for path in workspace.private_files(folder)]:
            with locked(lock(workspace)):
                for path in paths:
                    with suppress(FileNotFoundError, ValueError):  # what is damaged is reported where it is read
                        _redact_file(path, redact)


def _redact_file(path: Path, redact: Callable[[str], str]) -> None:
    if path.suffix == ".json":
        value = json.loads(path.read_bytes())
        if (redacted := redact_quotes(value, redact)) != value:
            write_atomic(path, json.dumps(redacted).encode())
    elif path.suffix == ".md" and (redacted := redact(text := path.read_text("utf-8"))) != text:
        write_atomic(path, redacted.encode())


def outputs_quoting(folders: Iterable[Path], gone: Forgotten) -> Iterator[Path]:
    """The reports, exports and cases in some folders that quote what is forgotten. They are the user's own files."""
    for path in sorted({path for folder in folders for path in _files(folder)}):
        with suppress(HippoError, OSError):
            with path.open("rb") as file:
                is_hippos = b"hippo" in file.read(2000).lower() or path.stem == "selection"
            text = read_bytes(path, _MAX_OUTPUT_BYTES).decode(errors="replace") if is_hippos else ""
            if gone.has_phrase(text) or gone.is_cited_in(text):
                yield path


def _files(top: Path) -> Iterator[Path]:
    for folder, below, names in os.walk(top):
        deep = len(Path(folder).relative_to(top).parts) >= _OUTPUT_DEPTH
        below[:] = [name for name in below if not (deep or name.startswith(".") or name == "node_modules")]
        paths = (Path(folder, name) for name in names if name.lower().endswith(_OUTPUTS))
        yield from filter(is_plain_file, paths)
