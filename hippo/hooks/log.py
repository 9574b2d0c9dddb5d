"""Where hooks put their errors, as they may not trouble the agent with them. `hippo doctor` reads it."""

import os
from contextlib import suppress
from pathlib import Path

from hippo.system.errors import HippoError
from hippo.system.files import append_private, write_atomic
from hippo.system.times import iso, parse_time
from hippo.text.words import one_line

LOG_NAME = "hooks.log"
MAX_LOG_BYTES = 64_000


def describe(error: BaseException) -> str:
    """An error in words. For one that hippo did not expect, they include where it was raised."""
    if isinstance(error, HippoError | OSError):
        return str(error)
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    place = f" at {os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}" if trace else ""
    return f"{type(error).__name__}{place}: {error}"


def log_error(home: Path, now: int, message: str) -> None:
    """Add a line to the log, and never fail. Past its size limit, the older half of the log is dropped."""
    path = home / LOG_NAME
    with suppress(OSError):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        append_private(path, f"{iso(now)} {one_line(message, 400)}\n")
        if path.stat().st_size > MAX_LOG_BYTES:
            write_atomic(path, path.read_bytes()[-MAX_LOG_BYTES // 2 :].partition(b"\n")[2])


def logged_errors(home: Path, since: int) -> list[str]:
    """The log's lines since a time, the oldest first. Each starts with its time."""
    try:
        lines = (home / LOG_NAME).read_text("utf-8", "replace").split("\n")
    except FileNotFoundError:
        return []
    return [line for line in lines if (parse_time(line.partition(" ")[0]) or 0) >= since]
