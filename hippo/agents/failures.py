"""Telling from a command's output that it failed. Hooks ask this after every command, so it imports nothing."""

import re

_FAILURE = r"""(?mx)^(?:\[\S+\]\ )?(?:(?:---\ )?FAIL(?:ED)?\b|(?:[Ee]rror|ERROR|fatal|panic)(?:\[\w+\])?[:\ ]|\w+Error:
    |npm\ ERR!|CONFLICT\ |\S+\.\w+:\d+:\d+:\ (?!warning|note)|\S+\ error\ TS\d|.{0,40}command\ not\ found
    |[\ =]{0,80}(?:Tests:|Found)?\ {0,9}[1-9]\d*\ (?:fail|error))"""


def tells_of_failure(output: str) -> bool:
    return bool(re.search(_FAILURE, output))


def hides_exit_code(command: str) -> bool:
    """In `make | tail`, `make || true` and `make; ls`, the exit code is not that of make."""
    return "|" in command or ";" in command


def hides_failure(command: str, output: str) -> bool:
    """Whether a command that exited with 0 seems to have failed all the same."""
    return hides_exit_code(command) and tells_of_failure(output)
