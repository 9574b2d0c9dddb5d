"""Finding earlier failures like an error, and what was done to get past them.

Outputs are compared by their complaints: the lines that say what went wrong, less what changes from run to run.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import islice, takewhile
from typing import Any, NamedTuple

from hippo.agents.agent import ToolKind
from hippo.agents.tools import tool_names
from hippo.agents.turn import Turn, parent_of
from hippo.history.filters import Filters
from hippo.history.sessions import whole_turn
from hippo.history.store import queries
from hippo.history.store.archive import Archive
from hippo.history.store.indexes import turn_of
from hippo.history.store.word_search import WordSearch
from hippo.history.work.calls import Call, Failure, call_behind, calls_in, looks_failed
from hippo.history.work.changes import FileNames
from hippo.text.words import tokens, without_colour

Wording = tuple[str, ...]

ENOUGH = 0.4  # the share of the error's complaints that a failure must repeat to match
MAX_PASSAGES = 500
MAX_COMPARED = 40
MAX_TRIED = 3
MAX_LINE_CHARS = 400
_SEARCHED_CHARS = 2000  # of a longer line, in which a complaint may stand after other words
MAX_COMPLAINTS = 12
_READ_LINES = 1500  # from each end of a long output
_UNBROKEN = 0.7  # a complaint's words must fill this share of the stretch of the line that they span
_SHARED_AT_LEAST = 0.66  # the share of a complaint that a shortened form of it must keep
_ALIKE_AT_LEAST = 0.9  # the share of words that two lines must have in common if each has others too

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
_QUOTED_PATH = re.compile(r"""["'`][^\s"'`/]*/[^\s"'`]*["'`]""")
# Numbers that name an error, and do not count or locate anything: TS2322, E0308, HTTP 404.
_CODES = re.compile(r"\b([A-Z]{1,4}\d{3,5})\b|(?i:\b(?:https?|status|code|error)[\s:=]{1,3})([1-5]\d\d)\b(?![.:]\d)")
_NUMBERED_NAME = re.compile(r"(?=.*[g-z])[a-z]{3,}\d{1,3}(?:[a-z]{3,})?")  # such as sha256 or boto3, but no hash

ALARM = re.compile(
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
_CLOSING = re.compile(
    r"[Ee]xit(?:ed)?(?: with)?(?: exit)? (?:code|status):? -?\d|[Ff]or more (?:info|details)|^FAILURE: Build "
)
# Gradle gives the cause under a heading, often with no word of failure.
CAUSE = re.compile(r"^\* What went wrong:\r?\n((?:[^*\r\n].*\n?)+)", re.MULTILINE)
# A line of these words alone says that something failed, and not what.
_VAGUE = frozenset(
    """a above an and assert assertionerror build call check checks code command elifecycle emitted err error errors
    exit exited fail failed failing failure failures found in info issue issues last lifecycle most ms npm of passed
    problem problems process recent run running s script see setup short skipped some status suites summary task
    test tests the to total traceback warning warnings were while with""".split()  # noqa: SIM905
)


@lru_cache(maxsize=8192)
def wording(line: str, chars: int = MAX_LINE_CHARS) -> Wording:
    """A line's words, without paths, ids and numbers."""
    line = _CHANGING.sub(" ", _bare(line, chars))
    codes = {(named or status).lower() for named, status in _CODES.findall(line)}
    return tuple(word for word in tokens(line) if word.isalpha() or word in codes or _NUMBERED_NAME.fullmatch(word))


def complaints(output: str) -> dict[Wording, str]:
    """The lines that say what went wrong, by wording: whole findings, else lines with error words, else any."""
    lines = without_colour(output).splitlines()
    if len(lines) > 2 * _READ_LINES:
        lines = lines[:_READ_LINES] + lines[-_READ_LINES:]
    lines = list(dict.fromkeys(map(_bare, lines)))
    remarks = [line for line in lines if not _ASIDE.match(line) and not _CLOSING.search(line)]
    causes = {_bare(line) for found in CAUSE.findall(output) for line in found.splitlines()}
    kinds = (
        filter(stands_alone, remarks),
        (line for line in remarks if line in causes or ALARM.search(line)),
        iter(remarks),
    )
    for kind in kinds:
        if found := {wording(line): line for line in kind if not _VAGUE.issuperset(wording(line))}:
            return _ends(found)
    return _ends({wording(line): line for line in lines if not _VAGUE.issuperset(wording(line))})


def stands_alone(line: str) -> bool:
    """Whether a line is a complete finding, such as one compiler error. An output may hold many unrelated ones."""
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


def _bare(line: str, chars: int = MAX_LINE_CHARS) -> str:
    line = line[:chars].strip()
    return _PREFIX.sub("", line) or line


def _ends(found: dict[Wording, str]) -> dict[Wording, str]:
    """The first and last few complaints: compilers say the most at the start, and test runners at the end."""
    items = list(found.items())
    half = MAX_COMPLAINTS // 2
    return dict(items[:half] + items[-half:])


class SimilarFailure(NamedTuple):
    call: Call | None  # None where the person pasted the error
    failure: Turn
    line: str  # the one that is like the error
    share: float  # of the error's complaints that this failure makes too
    detail: float  # how alike those lines are with their paths
    same_path: bool  # it quotes a path that the error quotes, which may be the name of a package or a branch


class Fix(NamedTuple):
    match: SimilarFailure
    succeeded: bool
    calls: list[Call]  # the edits and commands up to the success, that included, or else the next few
    remark: str  # what the agent made of the failure
    names: dict[str, str]  # by path, each file's name in its checkout
    reply: Turn | None = None  # to a pasted error, the agent's last
    next_prompt: Turn | None = None  # what the person said to that

    def summary(self) -> dict[str, Any]:
        turns = [whole_turn(call.turn) for call in self.calls]
        return {
            **self.match.failure.summary(),
            "command": self.match.call.command if self.match.call else "",
            "error": self.match.line,
            "succeeded": self.succeeded,
            "steps": turns if self.succeeded else [],
            "tried": [] if self.succeeded else turns,
            "pasted": self.match.call is None,
            "reply": self.reply and whole_turn(self.reply),
            "next_prompt": self.next_prompt and whole_turn(self.next_prompt),
        }


def find_fixes(error: str, limit: int, filters: Filters, archive: Archive, words: WordSearch) -> list[Fix]:
    """Earlier failures like an error, the closest first. Among equals, those that were got past come first."""
    wanted = complaints(error)
    candidates = failures_holding(list(wanted), filters, archive, words)
    matches = [match for call, result in candidates if (match := _compare(wanted, call, result))]
    matches.sort(key=lambda match: (-match.share, not match.same_path, not match.failure.is_error, -match.detail))
    checkouts = FileNames(archive)
    fixes: dict[object, Fix] = {}
    for match in matches:
        assert match.call
        if sum(fix.succeeded or fix.match.share > match.share for fix in fixes.values()) >= limit:
            break
        fix = _follow(match, match.call, archive, checkouts)
        # A command that fails several times on its way to one success is told of once, from its first failure.
        story = (match.failure.session, fix.calls[-1].turn.ordinal if fix.succeeded else tuple(match.call.steps))
        told = fixes.setdefault(story, fix).match
        if match.share == told.share and match.failure.position < told.failure.position:
            fixes[story] = fix
    found = [*fixes.values(), *islice(_pasted(wanted, filters, archive, words, checkouts), limit)]
    return sorted(found, key=lambda fix: (-fix.match.share, not fix.match.same_path, not fix.succeeded))[:limit]


def failures_holding(
    wanted: list[Wording], filters: Filters, archive: Archive, words: WordSearch
) -> Iterator[tuple[Call, Turn]]:
    """The failures that hold the words of the most complaints."""
    votes = _votes(wanted, filters._replace(role="tool_result"), words)
    rows = queries.latest_first(archive, votes)
    shells = tool_names(ToolKind.RUN, ToolKind.POLL)
    errors = {turn_id for turn_id, _, is_error in rows if is_error}
    ids = [turn_id for turn_id, tool, is_error in rows if is_error or tool in shells]
    ids.sort(key=lambda turn_id: (-votes[turn_id], turn_id not in errors))
    return islice(_failures(ids[:MAX_PASSAGES], archive), MAX_COMPARED)


def _votes(wanted: list[Wording], filters: Filters, words: WordSearch) -> Counter[int]:
    """By a turn's id, how many of the complaints, and of their starts and ends, it holds the words of."""
    restriction = words.restriction(filters)
    votes: Counter[int] = Counter()
    for complaint in wanted:
        most = math.ceil(len(complaint) * 2 / 3)
        for part in {complaint, complaint[:most], complaint[-most:]}:
            votes.update({turn_of(key) for key, _ in words.holding(set(part), restriction, MAX_PASSAGES)})
    return votes


def _pasted(
    wanted: dict[Wording, str], filters: Filters, archive: Archive, words: WordSearch, checkouts: FileNames
) -> Iterator[Fix]:
    """The prompts that hold such an error, each with what followed: the closest first, and one to a conversation."""
    votes = _votes(list(wanted), filters._replace(role="user"), words)
    ids = sorted((row[0] for row in queries.latest_first(archive, votes)), key=lambda turn_id: -votes[turn_id])
    # A subagent's prompts were written by an agent.
    prompts = (turn for turn in archive.turns(ids[:MAX_COMPARED]).values() if parent_of(turn.session) == turn.session)
    matches = [match for prompt in prompts if (match := _compare(wanted, None, prompt))]
    told = set()
    # Of several pastes in one conversation, the last is the one that no failed attempt follows.
    for match in sorted(matches, key=lambda match: (-match.share, -match.failure.time)):
        if match.failure.session not in told:
            told.add(match.failure.session)
            if (fix := _answer(match, archive, checkouts)).reply or fix.calls:
                yield fix


def _answer(match: SimilarFailure, archive: Archive, checkouts: FileNames) -> Fix:
    """What the agent did about a pasted error, until the person spoke again. No command shows whether that cured it."""
    prompt = match.failure
    later = (turn for turn in queries.said_in(archive, prompt.session, "user") if turn.position > prompt.position)
    next_prompt = next(later, None)
    end = next_prompt.position if next_prompt else math.inf
    replies = queries.Selection(archive, Filters()).between(prompt.session, prompt.position, end, role="assistant")
    calls = takewhile(lambda call: call.turn.position < end, calls_in(archive, prompt.session, prompt.position))
    steps = [call for call in calls if call.edited or (call.work and call.result)]
    return Fix(match, False, steps, "", _names(steps, checkouts), replies[-1] if replies else None, next_prompt)


def _names(calls: list[Call], checkouts: FileNames) -> dict[str, str]:
    return {path: checkouts.name(path, call.turn) for call in calls for path in call.action.files}


def _failures(ids: list[int], archive: Archive) -> Iterator[tuple[Call, Turn]]:
    for turn_id in ids:
        result = archive.turns([turn_id])[turn_id]
        if looks_failed(result) and (call := call_behind(archive, result)) and call.failed:
            yield call, result


def _compare(wanted: dict[Wording, str], call: Call | None, failure: Turn) -> SimilarFailure | None:
    lines = {line: line.lower() for line in failure.text.splitlines()}
    if call is None:  # most of a prompt is not output, and may share an error's words by chance
        bare = {line: _bare(line, _SEARCHED_CHARS) for line in lines}
        lines = {line: low for line, low in lines.items() if stands_alone(bare[line]) or ALARM.search(bare[line])}
    found: list[tuple[float, float, str]] = []
    for complaint, asked in wanted.items():
        # Looking for a word is far quicker than working out every line's wording.
        clues = sorted(complaint, key=len)[-2:]
        near = (line for line, low in lines.items() if clues[0] in low or clues[-1] in low or not low.isascii())
        scored = ((_holds(line, complaint), line) for line in near)
        if same := [(score, _overlap(line, asked), line) for score, line in scored if score]:
            found.append(max(same))
    if not found:
        return None
    share = sum(score for score, _, _ in found) / len(wanted)
    if share < ENOUGH and not all(map(stands_alone, wanted.values())):
        return None
    detail = sum(overlap for _, overlap, _ in found) / len(found)
    quoted = (path for asked in wanted.values() for path in _QUOTED_PATH.findall(asked))
    same_path = any(path in line for path in quoted for _, _, line in found)
    return SimilarFailure(call, failure, found[0][2].strip(), share, detail, same_path)


def _holds(line: str, complaint: Wording) -> float:
    """The likeness of a line. A long one is tried with the cut that a complaint has, and also further along."""
    further = likeness(wording(line, _SEARCHED_CHARS), complaint) if len(line) > MAX_LINE_CHARS else 0
    return max(likeness(wording(line), complaint), further)


def _overlap(line: str, other: str) -> float:
    """The number of words that two lines share, divided by the number in either."""
    ours, theirs = ({word for word in tokens(text) if word.isalpha()} for text in (line, other))
    return len(ours & theirs) / max(len(ours | theirs), 1)


def _follow(match: SimilarFailure, call: Call, archive: Archive, checkouts: FileNames) -> Fix:
    succeeded, calls = _way_past(Failure(call), calls_in(archive, match.failure.session, match.failure.position))
    reply = queries.turn_after(archive, match.failure)
    names = _names([call, *calls], checkouts)
    return Fix(match, succeeded, calls, reply.text if reply and reply.role == "assistant" else "", names)


def _way_past(failure: Failure, later: Iterator[Call]) -> tuple[bool, list[Call]]:
    """Whether a failure was got past, with the calls up to its success, or else the next few."""
    calls: list[Call] = []
    for call in later:
        if failure.is_ended_by(call):
            return True, [*filter(_is_step, calls), call]
        calls.append(call)
    return False, list(islice(filter(_is_step, calls), MAX_TRIED))


def _is_step(call: Call) -> bool:
    return bool(call.edited or (call.action.command and call.result))
