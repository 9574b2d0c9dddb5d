"""The context suite: whether a prompt, or some files, get the notes and sections that they should, or silence.

A set's cases go through the function behind `hippo context`, and need all that they expect. A project's go through
the hooks, and need any one of what they expect.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from hippo.agents.table import AGENTS
from hippo.agents.tools import Action
from hippo.agents.turn import Turn
from hippo.context.audience import Audience
from hippo.context.block import Request
from hippo.context.ranked import FLOORS, NEVER_FOUND, SERVED
from hippo.context.relative_paths import relative_path
from hippo.eval.cases.answer_key import COMMON_KEYS, AnswerKey, read_address
from hippo.eval.cases.checks import Fields, quoted
from hippo.eval.cases.targets import ExpectedNote, ShownNote
from hippo.eval.cases.yaml_file import Entry
from hippo.eval.conversations import is_typed, reply_before
from hippo.eval.metrics import trade_off
from hippo.eval.report.results import CaseResult, Miss, Shares, SuiteResult, ratio
from hippo.eval.sandbox import Sandbox
from hippo.eval.serving import HookSession, Serving, ask_for_context, why_missed
from hippo.eval.suites.suite import EvalRun, Suite
from hippo.system.errors import HippoError
from hippo.text.words import one_line

_PROMPT_CHARS = 120
_HOOK_CAPTIONS = {
    "found": "found: cases that got a section they need",
    "precision": "precision: served notes that were wanted",
    "quiet": "quiet: cases that want nothing, and got no text",
    "arrived": "arrived: cases that got a section they need, or a pointer to it",
    "silent": "silent: cases that want nothing, and got no pointer either",
}


class ContextCase(NamedTuple):
    """What some files, a prompt, or both should be served."""

    name: str
    repo: str
    paths: list[str] | None  # None if the case is only a prompt; [] is a session that touches no files
    task: str
    turn: Turn | None
    expected: list[ExpectedNote]
    acceptable: list[ExpectedNote]
    unwanted: list[ExpectedNote] | None  # with a list, even an empty one, the case judges only what it names
    is_ranking: bool  # it only expects whole notes, so in a project the selection suites score it

    @property
    def prompt(self) -> str:
        return self.task.strip() or (self.turn.text if self.turn else "")

    @property
    def wanted(self) -> list[ExpectedNote]:
        return [*self.expected, *self.acceptable]

    def wrong(self, notes: Sequence[ShownNote]) -> list[ShownNote]:
        """Those of the served notes that should not have been."""
        if self.unwanted is None:
            return [shown for shown in notes if not _shows([shown], self.wanted)]
        return [shown for shown in notes if _shows([shown], self.unwanted)]


def read_context_case(key: AnswerKey, case: Fields) -> ContextCase:
    expect = case.spelling("expect", "expected")
    case.check_keys(("repo", "paths", "task", "turn", "expect", "expected", "acceptable", "unwanted", *COMMON_KEYS))
    name, repo, address = (case.text(name, blank=True).strip() for name in ("name", "repo", "turn"))
    task = case.text("task", blank=True)
    has_task = bool(task.strip())
    paths = case.texts("paths")
    in_session = "paths" in case and not (case.values["paths"] == "" and has_task)
    if not case.is_refused:
        if not (in_session or has_task or address):
            case.refuse("it needs paths or a task, or a turn; `paths: []` is a session with no files")
        if case.values.get(expect, "") == "" and not (case.items("acceptable") or case.items("unwanted")):
            case.refuse("the key 'expect' or 'expected' is missing or blank; `expect: []` expects silence")
    try:
        key.library.check_repo(repo)
    except HippoError as error:
        case.refuse(str(error))
    expected = key.expected_notes(case, expect, Audience(repo))
    acceptable = key.expected_notes(case, "acceptable", Audience(repo))
    unwanted = key.expected_notes(case, "unwanted", Audience(repo)) if "unwanted" in case else None
    if unwanted == [] and not (expected or acceptable or case.is_refused):
        case.refuse("it names nothing to judge; without `unwanted`, `expect: []` expects silence")
    is_plain = unwanted is None and not (address or acceptable or any(each.heading for each in expected))
    return ContextCase(
        name=name,
        repo=repo,
        paths=paths if in_session else None,
        task=task if has_task else "",
        turn=_read_turn(key, case, address, has_task=has_task) if address else None,
        expected=expected,
        acceptable=acceptable,
        unwanted=unwanted,
        is_ranking=bool(expected) and is_plain,
    )


def _read_turn(key: AnswerKey, case: Fields, address: str, *, has_task: bool) -> Turn | None:
    """The archived prompt at an address. If the case has a task, the turn only names a session, and may be absent."""
    if (cited := read_address(address)) is None:
        case.refuse(f"the turn {quoted(address)} is no address; write SESSION:ORDINAL")
        return None
    turn = key.turn(cited)
    if not has_task and turn is None:
        key.turn_is_missing(case, cited)
    elif not has_task and turn and not is_typed(turn):
        case.refuse(f"the turn {address} is not a typed prompt; `hippo show {address}` shows it")
    return turn


def checked_entry(entry: Entry, key: AnswerKey) -> Entry:
    """A new case as `hippo case` stores it, with rules named by id and sections by path. Raises if it is wrong."""
    case = read_context_case(key, Fields("the case was not added", entry, key.checks))
    if key.checks.reasons:
        raise HippoError(key.checks.reasons[0])
    ids = [note.id for note in key.library.notes]

    def name(expected: ExpectedNote) -> str:
        return expected.note.id if not expected.heading and ids.count(expected.note.id) == 1 else str(expected)

    named = {"expect": list(map(name, case.expected)), "acceptable": list(map(name, case.acceptable))}
    return {field: named.get(field, value) for field, value in entry.items()}


class _Asked(NamedTuple):
    case: ContextCase
    servings: list[Serving]  # from the hooks, one for its files and one for its prompt

    @property
    def notes(self) -> list[ShownNote]:
        return [shown for serving in self.servings for shown in serving.notes]

    @property
    def pointed(self) -> list[ShownNote]:
        return [shown for serving in self.servings for shown in serving.pointed]

    def notes_at(self, floor: float) -> list[ShownNote]:
        return [shown for serving in self.servings for shown in serving.notes_at(floor)]

    def pointed_at(self, floor: float) -> list[ShownNote]:
        return [shown for serving in self.servings for shown in serving.pointed_at(floor)]


class ContextSuite(Suite):
    name = "context"
    is_listed_without_cases = True
    cases: list[ContextCase]

    def __init__(self, key: AnswerKey, cases: list[ContextCase]) -> None:
        self._library = key.library
        self._by_hook = not key.is_set
        self.metrics = tuple(_HOOK_CAPTIONS) if self._by_hook else ("found", "precision", "complete", "quiet")
        if any(case.unwanted for case in cases):
            self.metrics += ("avoided",)
        self._has_history = bool(key.history)
        self.cases = [case for case in cases if self.counted_in(self.name, case)]
        key.warn_of_repeats(case.task for case in cases)

    def counted_in(self, kind: str, case: ContextCase) -> Sequence[str]:
        # A project's task that expects whole notes is scored as a search. Only with `--here` does the hook get it too.
        if kind != self.name or (self._by_hook and case.is_ranking and not (case.task and self._has_history)):
            return ()
        return list(self._shares(case, []))

    def measure(self, result: SuiteResult, sandbox: Sandbox, run: EvalRun) -> None:
        ask = self._ask_hooks if self._by_hook else self._ask_command
        asked = [_Asked(case, ask(case, sandbox, run)) for case in run.each("Context", self.cases)]

        def shares_at(floor: float) -> list[Shares]:
            return [self._shares(each.case, each.notes_at(floor)) for each in asked]

        result.cases = [self._score(each) for each in asked]
        result.text = ", ".join(f"{name} {result.count(name)}" for name in self.metrics)
        captions = _HOOK_CAPTIONS if self._by_hook else {}
        result.figures = {captions.get(name, name): result.count(name) for name in self.metrics}
        scores = [serving.best.score for each in asked for serving in each.servings if serving.best]
        result.curve = trade_off(shares_at, scores, asked[0].servings[-1].floor)
        if self._by_hook:
            self._add_settings(result, asked)
            result.extra["tokens_per_case"] = round(sum(case.extra["tokens"] for case in result.cases) / len(asked), 1)

    def _add_settings(self, result: SuiteResult, asked: list[_Asked]) -> None:
        """Add the figures that each value of `prompt_hook` would give."""
        result.extra["settings"] = {}
        for name, floor in FLOORS.items():
            shares = [self._shares(each.case, each.notes_at(floor), each.pointed_at(floor)) for each in asked]
            result.extra["settings"][name] = {metric: ratio(shares, metric) for metric in result.metric_names}

    def _ask_command(self, case: ContextCase, sandbox: Sandbox, run: EvalRun) -> list[Serving]:
        workspace = self._library.workspace
        paths = [relative_path(path, workspace, workspace.checkout) for path in case.paths or ()]
        request = Request(case.task or case.prompt or None, paths, Audience(case.repo), run.budget)
        return [ask_for_context(self._library, request)]

    def _ask_hooks(self, case: ContextCase, sandbox: Sandbox, run: EvalRun) -> list[Serving]:
        """Ask the hooks in a fresh session. It reuses the case's session id, so they ignore that session's prompts."""
        library = self._library
        turn = case.turn
        if case.repo:
            library = replace(library, workspace=library.workspace._replace(repo=case.repo))
        hook = HookSession(sandbox.home, library, turn.session if turn else "case", turn.agent if turn else AGENTS[0])
        servings = []
        if case.paths:
            files = tuple(os.path.join(library.workspace.checkout, path) for path in case.paths)
            servings.append(hook.call(Action(edited=files), run.started))
        if case.prompt:
            reply = reply_before(sandbox.history, turn) if turn and is_typed(turn) else ""
            servings.append(hook.prompt(case.prompt, turn.time if turn else run.started, reply))
        return servings or [hook.start(run.started)]

    def _shares(self, case: ContextCase, notes: Sequence[ShownNote], pointed: Sequence[ShownNote] = ()) -> Shares:
        found = sum(_shows(notes, [expected]) for expected in case.expected)
        shares: Shares = {} if self._by_hook else {"found": (found, len(case.expected))}
        wrong = case.wrong(notes)
        right = sum(_shows([shown], case.wanted) for shown in notes if shown not in wrong)
        shares["precision"] = (right, right + len(wrong))
        if case.unwanted:
            shares["avoided"] = (int(not wrong), 1)
        if not case.wanted and case.unwanted is None:
            shares["quiet"] = (int(not notes), 1)
            if self._by_hook:
                shares["silent"] = (int(not (notes or pointed)), 1)
        elif case.expected and self._by_hook:
            shares["found"] = (int(found > 0), 1)
            shares["arrived"] = (int(found > 0 or _shows(pointed, case.expected)), 1)
        elif case.expected:
            shares["complete"] = (int(found == len(case.expected)), 1)
        return shares

    def _verdict(self, case: ContextCase, notes: Sequence[ShownNote]) -> tuple[bool, str]:
        """Whether the case passed, and that in words."""
        if case.unwanted and case.wrong(notes):
            return False, "not avoided"
        if case.unwanted and not case.expected:
            return True, "avoided"
        if not case.expected:
            if not case.wrong(notes):
                return True, "acceptable" if notes else "quiet"
            return False, "not quiet"
        found = sum(_shows(notes, [expected]) for expected in case.expected)
        if self._by_hook:
            return found > 0, "found" if found else "not found"
        return found == len(case.expected), f"found {found}/{len(case.expected)}"

    def _score(self, asked: _Asked) -> CaseResult:
        case, servings = asked
        notes = asked.notes
        by_section = self._by_hook or any(wanted.heading for wanted in case.wanted)
        hits = [str(shown) if by_section else shown.note.path for shown in notes]
        passed, result = self._verdict(case, notes)
        if unexpected := [hit for hit, shown in zip(hits, notes, strict=True) if shown in case.wrong(notes)]:
            result += f"; unexpected: {('; ' if by_section else ', ').join(unexpected)}"
        if not passed and _shows(asked.pointed, case.expected):
            result += "; pointed to"
        missed = [expected for expected in case.expected if not (passed or _shows(notes, [expected]))]
        question = case.task or case.prompt
        extra: dict[str, Any] = {"tokens": sum(serving.tokens for serving in servings)}
        if self._by_hook:
            question = one_line(case.prompt, _PROMPT_CHARS)
            served = [item for serving in servings for item in serving.summary()]
            extra = {"name": case.name, "turn": case.turn.address if case.turn else None, **extra, "served": served}
            extra["pointed"] = list(map(str, asked.pointed))
            extra["unexpected"] = list(dict.fromkeys(shown.note.path for shown in case.wrong(notes)))
        question = question or ", ".join(case.paths or ["no files"])
        return CaseResult(
            question=f"{case.name}: {question}" if case.name else question,
            passed=passed,
            result=result,
            shares=self._shares(case, notes, asked.pointed),
            expected=list(map(str, case.expected)),
            hits=hits,
            misses=[self._why_missed(expected, asked) for expected in missed],
            extra=extra,
            details={
                f"Prompt ({case.turn.address})" if case.turn else "Prompt": case.prompt,
                "Acceptable": "\n".join(map(str, case.acceptable)),
                "Unwanted": "\n".join(map(str, case.unwanted or ())),
                "Why": "\n".join(line for serving in servings for line in serving.explanation()),
                "Served": "\n".join(serving.text for serving in servings),
            },
        )

    def _why_missed(self, expected: ExpectedNote, asked: _Asked) -> Miss:
        if other := next((shown for shown in asked.notes if shown.note is expected.note), None):
            return Miss(str(expected), "another section was served", ", ".join(other.headings))
        ranking = asked.servings[-1].ranking
        if self._by_hook and not ranking:
            return Miss(str(expected), NEVER_FOUND, "the hook weighed no note")
        if self._by_hook:
            ranking = [ranked for ranked in ranking if ranked.fate != SERVED]
        own = [ranked for ranked in ranking if ranked.note is expected.note and ranked.section in expected.sections]
        return why_missed(str(expected), expected.note.path, own or ranking)


def _shows(notes: Sequence[ShownNote], wanted: Sequence[ExpectedNote]) -> bool:
    """Whether any of the notes shows anything that is wanted."""
    return any(expected.is_in(shown) for expected in wanted for shown in notes)
