"""Printing: results on stdout, all else on stderr, and colour only on a terminal."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from hippo.system.errors import HippoError, Progress
from hippo.text.words import printable

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36", "match": "1;33"}
_DIFF_STYLES = {"-": "red", "+": "green", "@": "dim"}
_CLEAR_LINE = "\r\x1b[K"


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def styled(text: str, style: str = "", stream: TextIO | None = None) -> str:
    """Printable text, in colour where that is wanted."""
    text = printable(text)
    if not style or os.environ.get("NO_COLOR") or not _is_terminal(stream or sys.stdout):
        return text
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m"


def short_path(path: os.PathLike[str]) -> str:
    """A path as a person would write it, with `~` for their home folder."""
    full = os.fspath(path)
    home = os.path.expanduser("~/")
    return f"~/{full.removeprefix(home)}" if full.startswith(home) else full


def say(text: str = "") -> None:
    print(printable(text))


def say_diff(diff: str) -> None:
    for line in diff.split("\n"):
        print(styled(line, _DIFF_STYLES.get(line[:1], "")))


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2))  # ASCII only, so no control character gets through


def tell(text: str) -> None:
    """Print a remark that is not part of the result, on stderr."""
    print(printable(text), file=sys.stderr)


def say_ahead(text: str, as_json: bool) -> None:
    """Print what is about to be done. With `--json` it goes to stderr, as stdout is kept for the one object."""
    print(printable(text), file=sys.stderr if as_json else sys.stdout, flush=True)


def warn(text: str) -> None:
    _report("warning", "yellow", text)


def fail(text: str) -> None:
    _report("error", "red", text)


def _report(kind: str, colour: str, text: str) -> None:
    prefix = styled(f"hippo: {kind}:", colour, sys.stderr)
    if _is_terminal(sys.stderr):  # a progress line may stand there
        prefix = _CLEAR_LINE + prefix
    print(prefix, printable(text.replace("\n", " ")), file=sys.stderr)


@contextmanager
def despite_closed_pipe() -> Iterator[None]:
    """Let a command go on though nothing reads its output any more, as after `| head`."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def confirm(question: str, refusal: str) -> None:
    """Ask for a yes, or end the command with `refusal`, which says what was left undone."""
    if sys.stdin is None or not sys.stdin.isatty():
        raise HippoError(f"{refusal}, as there is no terminal to ask on; add --yes to go ahead")
    if not agrees(question):
        raise HippoError(refusal)


def agrees(question: str) -> bool:
    """Ask on the terminal, and return whether the answer is yes."""
    sys.stdout.flush()
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


@contextmanager
def progress_line() -> Iterator[Progress]:
    """One line on a terminal that is rewritten in place, and nothing in a pipe."""
    shown = 0.0

    def show(stage: str, done: int, total: int) -> None:
        nonlocal shown
        if _is_terminal(sys.stderr) and (not total or time.monotonic() - shown > 0.1):
            shown = time.monotonic()
            bar = f" [{'#' * (20 * done // total):.<20}] {done / total:.0%}" if total else ""
            print(f"{_CLEAR_LINE}{stage}{bar}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if shown:
            print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
