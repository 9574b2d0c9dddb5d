"""The error that a command ended in, in a form that tells it from others and knows it again."""

import re
from functools import cached_property

from hippo.agents.failures import tells_of_failure
from hippo.history.work.fixes import ALARM, CAUSE, MAX_LINE_CHARS, Wording, complaints, stands_alone, wording
from hippo.text.words import without_colour

_LAST_LINES = 6
_BRIEF_LINES = 12  # a longer output with no word of failure does not say what went wrong
_CRASH = re.compile(r"(?:E\s+)?(?![\w.]*Assertion)[\w.]+(?:Error|Exception):\ ")
# What a test runner, a shell or a compiler puts before the message: who speaks, and of which line.
_SPEAKER = re.compile(r"^(?:E\s+|(?:\S*/)?(?:(?:ba|z|da)?sh|\(eval\)):(?: line)?(?: ?\d+:)? |\S+\.\w+[:(]\d\S* )")
_PATH = re.compile(r"""(?<![^\s"'`(<\[=])[^\s"'`(<\[=]*?[/.][\w@][^\s"'`)>\],:]*""")
_CUT_SHORT = re.compile(
    r"^Exit code (?:124|130|137|143)\b|^(?:Error: )?Command (?:timed out|was killed)|^\[Request interrupted",
    re.MULTILINE | re.IGNORECASE,
)
_VERDICT = re.compile(r"Assertion|^E\s+assert|\b[Tt]ests?\b.*\bfail|^\W*FAIL|^[✗✕✖✘×●]")
_COUNTS_FINDINGS = re.compile(r"\b[1-9]\d* (?:error|fail|problem|issue)")
_NONE_FAILED = re.compile(r"\b(?:0|no|without) (?:fail|error)\w*|--\S+", re.IGNORECASE)
_REJECTS = re.compile(
    r"""unknown|unrecogni[sz]ed|unexpected|unsupported|invalid|illegal|missing|deprecated|removed|denied|bad\ interp
    |\bno\ (?:such|rule|task|match)|\bnot\ (?:found|an?\ |recogni|supported)""",
    re.IGNORECASE | re.VERBOSE,
)
_LACKS = re.compile(
    r"no module named|cannot find (?:module|package) '[^.]|command not found|connection refused|ECONNREFUSED"
    r"|no such (?:module|extension)|unknown driver|executable file not found",
    re.IGNORECASE,
)
_REASON = re.compile(r"^[ \t]+(\w+_test\.go:\d+: .*)", re.MULTILINE)  # Go gives it below the test's name
_PORT = re.compile(r"(?:(?<![\w./-])[a-z][\w-]*|//[\w.-]+|\d\.\d+|[\]:]|::1):(\d{2,5})\b|\b[Pp]ort (\d{2,5})\b")
_FIRST_RANDOM_PORT = 32768

Mark = tuple[Wording, frozenset[str]]  # a line's words, and the files, packages or ports that it names


class Error:
    """What a command's output complains of. `is_certain` is whether its exit code said that it failed."""

    def __init__(self, output: str, *, is_certain: bool) -> None:
        self.output = without_colour(output)
        self._is_certain = is_certain

    @cached_property
    def lines(self) -> dict[Mark, str]:
        """The lines that make it this error: none for a command that was cut short, or that may not have failed.

        Of a crash only the exception counts, whichever tests it struck.
        """
        if _CUT_SHORT.search(self.output) or not (self._is_certain or self.ends_badly):
            return {}
        lines = list(complaints(self.output).values())
        # Where a filter has left only the count of a check's findings, the other lines tell nothing.
        is_brief = self.output.strip().count("\n") < _BRIEF_LINES and not _COUNTS_FINDINGS.search(self.output)
        if not (CAUSE.search(self.output) or any(ALARM.search(line) or stands_alone(line) for line in lines)):
            lines = [it for it in lines if is_brief and not it.startswith("Exit code")]
            lines.sort(key=lambda line: (tells_of_failure(line), len(line)), reverse=True)
        reasons = [line[:MAX_LINE_CHARS].strip() for line in _REASON.findall(self.output)]
        lacking = reasons[:_BRIEF_LINES] if all(map(_LACKS.search, reasons)) else []
        marks = {_mark(line): line for line in list(filter(_CRASH.match, lines)) or lacking or lines}
        return {mark: line for mark, line in marks.items() if mark[0]}

    @property
    def headline(self) -> str:
        return next(iter(self.lines.values()), "")

    @property
    def ports(self) -> list[str]:
        """The ports that it names, each of which stands for a service."""
        return sorted({name for _, names in self.lines for name in names if name.isdigit()})

    @cached_property
    def is_in_code(self) -> bool:
        """Whether it is a test's, a compiler's or a linter's verdict on the code."""
        lines = self.lines.values()
        return any(not _CRASH.match(line) and (stands_alone(line) or _VERDICT.search(line)) for line in lines)

    @property
    def lacks_something(self) -> bool:
        """Whether it is about a package, a program or a service that is not there."""
        return any(map(_LACKS.search, self.lines.values()))

    @property
    def ends_badly(self) -> bool:
        """Whether the last lines speak of a failure. Passing tests may log any error on their way."""
        last = (_NONE_FAILED.sub("", it[:MAX_LINE_CHARS]) for it in self.output.strip().splitlines()[-_LAST_LINES:])
        signs = (ALARM.search, _COUNTS_FINDINGS.search, stands_alone, tells_of_failure)
        return any(sign(line) for line in last for sign in signs)

    def repeats(self, earlier: "Error") -> bool:
        """Whether it is that error again: they share most lines, or it is half that error and half noise.

        One new finding in the code makes it another, and so does another port.
        """
        shared = len(self.lines.keys() & earlier.lines.keys())
        if (self.is_in_code and shared < len(self.lines)) or not set(earlier.ports) <= set(self.ports):
            return False
        most = max(len(self.lines), len(earlier.lines))
        return 2 * shared > most or (2 * shared == most and shared == len(earlier.lines) > 0)

    def is_in(self, output: str) -> bool:
        """Whether an output makes any of its complaints again."""
        wordings = {words for words, _ in self.lines}
        clues = {max(words, key=len) for words in wordings}
        lines = without_colour(output).splitlines()
        near = (line.strip()[:MAX_LINE_CHARS] for line in lines if any(clue in line.lower() for clue in clues))
        return any(wording(_SPEAKER.sub("", line)) in wordings for line in near)

    def names(self, word: str) -> bool:
        """Whether it speaks of a word of the command."""
        return any(_holds(line, word) for line in self.lines.values())

    def rejects(self, word: str) -> bool:
        """Whether it says that a word of the command is unknown or wrong."""
        return any(_REJECTS.search(line) and _holds(line, word) for line in self.lines.values())


def _holds(line: str, word: str) -> bool:
    spellings = [word.partition("=")[0], f"-- {word[1:]}", f"-- '{word[1:]}'"] if word.startswith("-") else [word]
    found = (re.escape(it) for it in spellings if it and it in line)
    return any(re.search(rf"(?<![\w./-]){it}(?![\w/-]|\.\w)", line) for it in found)


def _mark(line: str) -> Mark:
    message = _SPEAKER.sub("", line)
    ports = (port for port in map("".join, _PORT.findall(message)) if int(port) < _FIRST_RANDOM_PORT)
    return wording(message), frozenset(filter(None, (*map(_name, _PATH.findall(message)), *ports)))


def _name(path: str) -> str:
    """What stays of a path from one day, folder or machine to the next: its end, without numbers."""
    kept = 2 if path.startswith("@") else 1
    return re.sub(r"[0-9a-f]{7,}|[\d.]*\d", "", "/".join(path.rstrip("/.").split("/")[-kept:]))
