"""Running an agent's program so that it is watched as it prints, and nothing that it starts outlives it."""

import os
import signal
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import IO, NamedTuple

import psutil

from hippo.eval.work.runner import FAILED, FINISHED, TIMED_OUT
from hippo.text.words import one_line, well_formed

_MARKER = "HIPPO_WORK_RUN"  # finds the processes that have left both the agent's group and its family
_MAX_BYTES = 64 << 20
_POLL_SECONDS = 0.05


class Ended(NamedTuple):
    status: str
    reason: str
    printed: str
    seconds: float
    code: int | None = None  # its exit code, if it ended by itself


def run_program(
    argv: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    *,
    typed: str = "",
    seconds: float,
    stopping: threading.Event,
    watch: Callable[[str], tuple[str, str] | None] | None = None,
) -> Ended:
    """Run a program with `typed` on its stdin, until it ends or its time is up.

    `watch` is shown the end of its output again and again, and stops it by returning a status and a reason.
    """
    name = os.path.basename(argv[0])
    started = time.monotonic()

    def wait(child: Popen[bytes]) -> tuple[str, str]:
        while True:
            with suppress(TimeoutExpired):
                child.wait(_POLL_SECONDS)
            if max(map(_size, (stdout, stderr))) > _MAX_BYTES:
                return FAILED, f"{name} printed more than {_MAX_BYTES >> 20} MB"
            if child.returncode == 0:
                return FINISHED, ""
            if code := child.returncode:
                how = f"was ended by signal {-code}" if code < 0 else f"exited with code {code}"
                said = one_line(" ".join(_tail(stderr, 4000).splitlines()[-3:])[-300:], 300)
                return FAILED, f"{name} {how}" + (f": {said}" if said else "")
            if stopping.is_set():
                return FAILED, "the run was interrupted"
            if time.monotonic() - started > seconds:
                return TIMED_OUT, f"{name} was stopped after {seconds:g} s"
            if watch and (verdict := watch(_tail(stdout, 4000))):
                return verdict

    # Files instead of pipes: nothing blocks, even if the program reads nothing or leaves a process behind.
    with tempfile.TemporaryFile() as stdin, tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        stdin.write(well_formed(typed).encode())
        stdin.seek(0)
        code = None
        try:
            with _started(argv, folder, variables, stdin, stdout, stderr) as child:
                status, reason = wait(child)
                code = child.returncode
        except OSError as error:
            status, reason = FAILED, f"{name} could not be started: {error.strerror}"
        return Ended(status, reason, _tail(stdout, _MAX_BYTES), time.monotonic() - started, code)


@contextmanager
def _started(
    argv: Sequence[str], folder: Path, variables: Mapping[str, str], *streams: IO[bytes]
) -> Iterator[Popen[bytes]]:
    """Start a program, and afterwards kill it with all that it started."""
    stdin, stdout, stderr = streams
    mark = uuid.uuid4().hex
    marked = {**variables, _MARKER: mark}
    child = Popen(argv, stdin=stdin, stdout=stdout, stderr=stderr, cwd=folder, env=marked, start_new_session=True)
    try:
        # Its pipe closes however hippo ends, so an agent spends nothing more after hippo is killed.
        lifeline = ["/bin/sh", "-c", f"read line; kill -9 -{child.pid}"]
        with Popen(lifeline, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True):
            try:
                yield child
            finally:
                _kill_all(child, mark)
    finally:
        child.kill()
        child.wait()


def _kill_all(child: Popen[bytes], mark: str) -> None:
    family = []
    if child.returncode is None:
        with suppress(psutil.Error):
            family = psutil.Process(child.pid).children(recursive=True)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    killed: set[psutil.Process] = set()
    while left := {*family, *_marked(mark)} - killed:  # again, as one may start another meanwhile
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        killed |= left


def _marked(mark: str) -> Iterator[psutil.Process]:
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)).environ().get(_MARKER) == mark:
                yield process


def _size(stream: IO[bytes]) -> int:
    return os.fstat(stream.fileno()).st_size


def _tail(stream: IO[bytes], limit: int) -> str:
    return os.pread(stream.fileno(), limit, max(0, _size(stream) - limit)).decode("utf-8-sig", "replace").strip()
