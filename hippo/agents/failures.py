"""Telling from a command's output that it failed. Hooks ask this after every command, so it imports nothing."""

import re

_FAILURE = r"""(?mx)^(?:\[\S+\]\ )?(?:
    # A runner's or a build's verdict.
    (?:---\ )?FAIL(?:ED|URE)?\b|Failed!|(?:BUILD|Build)\ FAIL|npm\ (?:ERR!|error\ )|g?make\S*:\ \*\*\*|CONFLICT[ ]
    |[\ =✖]{0,80}(?:Tests:|Found|\d+\ (?:test|example)s?,)?\ {0,9}[1-9]\d*\ (?:fail|error|issues?:|problems?\ \([1-9])
    # A crash, or a program that could not start.
    |(?:[Ee]rror|ERROR|fatal|panic)(?:\[\w+\])?[:\ ]|\w[\w.:\\]{0,80}(?:Error|Exception)(?::\ |:$|\ \()|\*\*\ \(\w
    |(?:PHP\ )?Fatal\ error|Unhandled\ exception|Exception\ in\ thread|.{0,40}command\ not\ found
    |Could\ not\ (?:execute|find|locate)|Run\ "dotnet\ tool\ restore"
    # A compiler's, a linter's or a formatter's finding.
    |\S+\.\w+:\d+:\d+:\ (?!warning|note)|\S+(?:\ :)?\ error\ [A-Z]{2,6}\d|[Ww]ould\ reformat|Diff\ in\ \S
    |\d+\ files?\ would\ be\ reformatted|Code\ style\ issues\ found)"""


def tells_of_failure(output: str) -> bool:
    return bool(re.search(_FAILURE, output))


def hides_exit_code(command: str) -> bool:
    """In `make | tail`, `make || true` and `make; ls`, the exit code is not that of make."""
    return "|" in command or ";" in command


def hides_failure(command: str, output: str) -> bool:
    """Whether a command that exited with 0 seems to have failed all the same."""
    return hides_exit_code(command) and tells_of_failure(output)
