"""The lines of an output that say what went wrong, without what changes from one run to the next."""

import re
from difflib import SequenceMatcher
from functools import lru_cache

from hippo.text.words import tokens, without_colour

Wording = tuple[str, ...]

MAX_LINE_CHARS = 400
MAX_COMPLAINTS = 12
_READ_LINES = 1500  # from each end of a long output
_UNBROKEN = 0.7  # of the stretch of a line that holds all of a complaint's words
_SHARED_AT_LEAST = 0.66  # of a line, where the other merely stops short
_ALIKE_AT_LEAST = 0.9  # of both lines, where each has words of its own

_PREFIX = re.compile(r"^(?:\s*\[[^\]]{1,40}\])*\s*")  # what task runners and loggers put before each line
_FILE_TYPES = "py|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|php|[ch](?:pp)?|sh|sql|md|txt|jsonl?|ya?ml|toml|lock|log|csv|html"
_CHANGING = re.compile(
    rf"""(?<![^\s"'`(<\[=])[^\s"'`(<\[=/\\]*[/\\][^\s"'`)>\],:]*  # a path or an address
    | (?<![\w.*-])[\w.*-]+\.(?:(?:{_FILE_TYPES})\b(?!\.\w)|[a-z]+(?=[:(]\d))  # a file's name
    | \b[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}\b
    | \b[0-9a-f]{{7,40}}\.\.\.\ .*  # a commit with its subject
    | \b[A-Z]:(?=\\) | \b(?:[Oo]n\ |[Aa]t\ )?(?:[Ll]ine|[Cc]olumn)\ \d+""",
    re.VERBOSE,
)
# Numbers that name an error, and do not count or locate anything: TS2322, E0308, HTTP 404.
_CODES = re.compile(r"\b([A-Z]{1,4}\d{3,5})\b|(?i:\b(?:https?|status|code|error)[\s:=]{1,3})([1-5]\d\d)\b(?![.:]\d)")
_NUMBERED_NAME = re.compile(r"(?=.*[g-z])[a-z]{3,}\d{1,3}(?:[a-z]{3,})?")  # such as sha256 or boto3, but no hash

_ALARM = re.compile(
    r"""(?:error|exception)\b|\b(?:err!|fatal|panic|fail(?:s|ed|ure)?\b|conflict\b|cannot|can't|could\ not|unable\ to
    |not\ found|no\ such|denied|refused|rejected|timed\ out|invalid|unknown|unrecognized|illegal|undefined)
    |^[✗✕✖✘×●]|^E\ {3}""",
    re.VERBOSE | re.IGNORECASE,
)
# From a compiler or linter, from a test runner, and from a crash.
_FINDING = re.compile(
    r"""\S+\.\w+(?::\d+:\d+|\(\d+,\d+\)):\ | \S+\.\w+:\d+:\ .*\ [(\[][\w-]+[)\]]$ | \d+:\d+\s+error\b
    | ---\ FAIL:\ | FAILED\ \S+:: | \(fail\)\ | (?:FAIL|ERROR):\ test | not\ ok\ \d | test\ \S+\ \.\.\.\ FAILED
    | (?:E\s+)?[\w.]+(?:Error|Exception):\ | panic:""",
    re.VERBOSE,
)
# Quoted source, stack frames, advice, and what went well.
_ASIDE = re.compile(
    r"""(?:>?\s*\d+[\s\d]*[│|]|[$^|│+]|at\ \S|File\ "|hint:|ok\s|=== |--- PASS|PASS|\(pass\)|[✓✔]
    |(?:return|raise|throw|if|func|def|except|const|let|var)\ )""",
    re.VERBOSE,
)
_CLOSING = re.compile(r"[Ee]xit(?:ed)?(?: with)?(?: exit)? (?:code|status):? -?\d|[Ff]or more (?:info|details)")
# A line of these words alone says that something failed, and not what.
_VAGUE = frozenset(
    """a an and assert assertionerror build call check code command err error errors exit exited fail failed failing
    failure failures found in info issue issues last most ms of passed problem problems process recent s setup short
    skipped status suites summary task test tests the to total traceback warning warnings with""".split()  # noqa: SIM905
)


@lru_cache(maxsize=8192)
def wording(line: str) -> Wording:
    """A line's words, without paths, ids and numbers."""
    line = _CHANGING.sub(" ", _bare(line))
    codes = {(named or status).lower() for named, status in _CODES.findall(line)}
    return tuple(word for word in tokens(line) if word.isalpha() or word in codes or _NUMBERED_NAME.fullmatch(word))


def complaints(output: str) -> dict[Wording, str]:
    """The most telling kind of line that the output has, each line once, by its wording."""
    lines = without_colour(output).splitlines()
    if len(lines) > 2 * _READ_LINES:
        lines = lines[:_READ_LINES] + lines[-_READ_LINES:]
    lines = list(dict.fromkeys(map(_bare, lines)))
    remarks = [line for line in lines if not _ASIDE.match(line) and not _CLOSING.search(line)]
    kinds = (
        filter(stands_alone, remarks),
        filter(_ALARM.search, remarks),
        iter(remarks),
    )
    for kind in kinds:
        if found := {wording(line): line for line in kind if not _VAGUE.issuperset(wording(line))}:
            return _ends(found)
    return _ends({wording(line): line for line in lines if not _VAGUE.issuperset(wording(line))})


def stands_alone(line: str) -> bool:
    """Whether a line is a whole finding, of which one output may have many that have nothing to do with each other."""
    return bool(_FINDING.match(line))


def likeness(line: Wording, complaint: Wording) -> float:
    """1 if a line holds the complaint, less if it is nearly the same, and 0 if it names something else in its place."""
    if not set(line) & set(complaint):
        return 0
    blocks = SequenceMatcher(None, line, complaint, autojunk=False).get_matching_blocks()[:-1]
    shared = sum(block.size for block in blocks)
    span = blocks[-1].a + blocks[-1].size - blocks[0].a
    if shared == len(complaint):
        return 1 if shared >= _UNBROKEN * span else 0
    if shared == len(line):
        return shared / len(complaint) if shared >= _SHARED_AT_LEAST * len(complaint) else 0
    alike = shared / max(len(line), len(complaint))
    return alike if alike >= _ALIKE_AT_LEAST else 0


def _bare(line: str) -> str:
    line = line[:MAX_LINE_CHARS].strip()
    return _PREFIX.sub("", line) or line


def _ends(found: dict[Wording, str]) -> dict[Wording, str]:
    """Compilers say the most at the start, and tracebacks and test runners at the end."""
    items, half = list(found.items()), MAX_COMPLAINTS // 2
    return dict(items[:half] + items[-half:])
