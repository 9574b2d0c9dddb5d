"""Stopping in good order. A model runs in a session of its own, so it would outlive a signal that is not caught."""

import signal
import sys

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def interrupt_on_signals() -> None:
    """Any signal to stop counts as Ctrl-C, on which a run saves what it has done."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def unwind_on_signals() -> None:
    """Turn a signal into an exception, so that the sandbox is removed. A second one must not cut that short."""

    def stop(number: int, frame: object) -> None:
        for each in _STOPS:
            signal.signal(each, signal.SIG_IGN)
        sys.exit(128 + number)

    for number in _STOPS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup keeps its meaning
            signal.signal(number, stop)
