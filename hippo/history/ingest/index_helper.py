"""A second process that indexes turns as a large ingest archives them, since each job keeps one core busy.

It only saves time: whatever it leaves undone, for whatever reason, the ingest does afterwards.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import IO

from hippo.history.store.opening import open_archive
from hippo.history.store.word_index import indexing


@contextmanager
def index_helper(folder: Path, archive: Path, lock: IO[bytes]) -> Iterator[Callable[[], None]]:
    """Run the helper. Yields a function that tells it to finish; the end of the block waits until it has.

    The helper shares the ingest lock, so that after a kill no other ingest starts until it has gone too.
    """
    command = [sys.executable, "-P", "-m", __name__, str(folder), str(archive)]
    try:
        helper = Popen(command, bufsize=0, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, pass_fds=[lock.fileno()])
    except OSError:
        helper = None

    def tell_to_finish() -> None:
        if helper and helper.stdin:
            with suppress(BrokenPipeError):
                helper.stdin.write(b"\n")

    try:
        yield tell_to_finish
        if helper:
            helper.communicate()
    finally:
        if helper:
            with helper:
                helper.kill()


def _follow(folder: Path, path: Path) -> None:
    """The helper's own work: index what is committed, until a byte on standard input says that no more will come."""
    all_archived = threading.Event()

    def listen() -> None:
        if not os.read(0, 1):  # the ingest was killed
            os._exit(1)
        all_archived.set()

    threading.Thread(target=listen, daemon=True).start()
    with open_archive(path) as archive, indexing(folder, archive) as indexer:
        while not all_archived.is_set():
            if not indexer.add_next():
                all_archived.wait(0.02)
            indexer.commit_if_due()


if __name__ == "__main__":
    _follow(*map(Path, sys.argv[1:]))
