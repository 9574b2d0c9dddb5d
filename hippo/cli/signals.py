"""Stopping in good order. A model runs in a session of its own, so it would outlive a signal that is not caught."""

import signal
import sys

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def unwind_on_signals() -> None:
    """Turn a signal into `SystemExit`, so that work is saved and copies are removed. A second signal is ignored."""

    def stop(number: int, frame: object) -> None:
        for each in _STOPS:
            signal.signal(each, signal.SIG_IGN)
        sys.exit(128 + number)

    for number in _STOPS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup keeps its meaning
            signal.signal(number, stop)
