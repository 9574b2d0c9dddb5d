"""Exiting cleanly on a signal. A model runs in its own process session, so it would outlive an uncaught one."""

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
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, stop)
