"""Replay: the project's own prompts through the hooks, in order, with no answer key."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from hippo.agents.turn import SUBAGENT
from hippo.context.packing import ROOM_UNASKED, long_form
from hippo.context.ranked import FLOORS
from hippo.eval.cases.answer_key import AnswerKey
from hippo.eval.cases.targets import label
from hippo.eval.conversations import TypedPrompt, action_here, add_calls, by_conversation
from hippo.eval.report.results import CaseResult, Curve, Point, Shares, SuiteResult, Table
from hippo.eval.sandbox import Sandbox
from hippo.eval.serving import HookSession, Serving
from hippo.eval.suites.suite import EvalRun, Suite
from hippo.history import History
from hippo.notes.listing import AGENT_FILES
from hippo.notes.note import Note
from hippo.settings.home import Home
from hippo.system.errors import Progress
from hippo.system.projects import is_within
from hippo.text.formats import is_page
from hippo.text.words import counted, one_line

_LISTED = 10  # rows of a table
_EXAMPLES = 3  # prompts beside a section
_PROMPT_CHARS = 90


@dataclass
class Step:
    """A prompt, and what followed up to the next one."""

    prompt: TypedPrompt
    served: Serving
    other_events: list[Serving] = field(default_factory=list)  # the session's start, and files
    opened: dict[str, bool] = field(default_factory=dict)  # docs first opened now, and whether each had been offered
    other_docs: set[str] = field(default_factory=set)  # opened too, but not among the notes


class ReplaySuite(Suite):
    name = "replay"
    metrics = ("fired", "quiet", "tokens", "offered")
    cases: list[TypedPrompt]

    def __init__(self, key: AnswerKey) -> None:
        self.cases = key.replayed
        self._prompts = key.prompts
        self._has_cases = bool(key.cases)
        self._library = key.library
        tops = (self._library.workspace.root, self._library.workspace.checkout)
        self._docs = {os.path.normpath(top / note.path): note.path for top in tops for note in self._library.notes}

    def measure(self, result: SuiteResult, sandbox: Sandbox, run: EvalRun) -> None:
        steps = self.replay(sandbox.home, sandbox.history, run.progress)
        result.graded = False
        result.cases = [_case_result(step) for step in steps]
        _add_totals(result, steps, len(by_conversation(self.cases)))
        self._add_settings(result, steps)
        _add_most_served(result, steps)
        _add_opened(result, steps)
        self._add_never_served(result, steps)
        if not self._has_cases:
            result.remarks.append("Were they the right notes? `hippo label` or `hippo case` writes cases that tell.")
        result.curve = _curve(steps)

    def replay(self, home: Home, history: History, progress: Progress) -> list[Step]:
        """What the hooks give for each prompt, the oldest conversation first. No session's record is written."""
        whole = {found[0].turn.session: found for found in by_conversation(self._prompts)}
        steps: list[Step] = []
        for conversation in by_conversation(self.cases):
            add_calls(history, whole[conversation[0].turn.session])
            for step in self._replay(conversation, home):
                steps.append(step)
                progress("Replaying prompts", len(steps), len(self.cases))
        return steps

    def _replay(self, conversation: list[TypedPrompt], home: Home) -> Iterator[Step]:
        first = conversation[0].turn
        hook = HookSession(home, self._library, first.session, first.agent)
        events = [hook.start(first.time)]
        offered = _paths(events[0])
        opened = set[str]()
        for prompt in conversation:
            step = Step(prompt, hook.prompt(prompt.text, prompt.turn.time), events)
            offered |= _paths(step.served)
            for call in prompt.calls:
                action = action_here(call, self._library.workspace)
                if not action.files:
                    continue
                for doc in (self._docs[path] for path in action.read if path in self._docs):
                    if doc not in opened:
                        step.opened[doc] = doc in offered
                        opened.add(doc)
                step.other_docs.update(filter(None, map(self._other_doc, action.read)))
                events.append(hook.call(action, call.time, call.session.partition(SUBAGENT)[2]))
                offered |= _paths(events[-1])
            yield step
            events = []

    def _other_doc(self, file: str) -> str:
        """The file's path if it is a doc in the checkout that is neither a note nor an agent's own, else nothing."""
        checkout = self._library.workspace.checkout
        if file in self._docs or not is_page(file) or os.path.basename(file) in AGENT_FILES:
            return ""
        return os.path.relpath(file, checkout) if is_within(file, str(checkout)) and os.path.isfile(file) else ""

    def _add_settings(self, result: SuiteResult, steps: list[Step]) -> None:
        """Add what each value of `prompt_hook` would have done, worked out from the scores of this one run."""
        current = self._library.workspace.prompt_hook
        rows = []
        result.extra["settings"] = {}
        for name, floor in FLOORS.items():
            costs = [step.served.tokens for step in steps if step.served.notes]
            if name != current:
                costs = self._costs_at(floor, steps)
            result.extra["settings"][name] = {"floor": floor, "fired": len(costs), "tokens": sum(costs)}
            share = f"{len(costs)} ({len(costs) / len(steps):.0%})"
            rows.append([f"{name} (now)" if name == current else name, share, round(sum(costs) / len(steps))])
        head = ["prompt_hook", "Prompts that get notes", "Tokens a prompt"]
        result.tables.append(Table(head, rows, title="With each setting"))

    def _costs_at(self, floor: float, steps: list[Step]) -> list[int]:
        """The tokens of each answer that the hook would give at a floor. A conversation gets a section once."""
        costs: dict[tuple[str, str], int] = {}
        for step in steps:
            if (best := step.served.best) and best.score >= floor:
                cost = step.served.tokens or self._library.models.count(long_form(best.note, best.parts, ROOM_UNASKED))
                costs.setdefault((step.prompt.turn.session, best.names[0]), cost)
        return list(costs.values())

    def _add_never_served(self, result: SuiteResult, steps: list[Step]) -> None:
        served = {path for step in steps for event in (step.served, *step.other_events) for path in _paths(event)}
        notes = self._library.servable
        never = [note for note in notes if note.path not in served]
        result.extra["never_served"] = [note.path for note in never]
        rows = [[note.path, note.title] for note in never]
        title = f"Never served: {len(never):,} of {counted(len(notes), 'note')}"
        result.tables.append(Table(["Note", "Title"], rows, title=title, most=5 * _LISTED))


def _paths(served: Serving) -> set[str]:
    return {shown.note.path for shown in served.notes}


def _case_result(step: Step) -> CaseResult:
    served = step.served
    turn = step.prompt.turn
    fired = bool(served.notes)
    shares: Shares = {
        "fired": (int(fired), 1),
        "quiet": (int(not fired), 1),
        "tokens": (served.tokens, 1),
        "offered": (sum(step.opened.values()), len(step.opened)),
    }
    opened = [f"{doc} ({'offered' if offered else 'not offered'})" for doc, offered in step.opened.items()]
    hits = [str(shown) for shown in served.notes]
    return CaseResult(
        f"{one_line(step.prompt.text, _PROMPT_CHARS)} ({turn.session[:8]}:{turn.ordinal})",
        passed=True,
        result=f"served {'; '.join(hits)}" if fired else "silent",
        shares=shares,
        hits=hits,
        extra={"turn": turn.address, "tokens": served.tokens, "served": served.summary(), "opened": step.opened},
        details={
            f"Prompt ({turn.address})": step.prompt.text,
            "Why": "\n".join(served.explanation()),
            "Served": served.text,
            "The agent then opened": "\n".join(opened),
        },
    )


def _add_totals(result: SuiteResult, steps: list[Step], conversations: int) -> None:
    fired = sum(bool(step.served.notes) for step in steps)
    tokens = sum(step.served.tokens for step in steps)
    other_tokens = sum(event.tokens for step in steps for event in step.other_events)
    result.extra |= {
        "prompts": len(steps),
        "conversations": conversations,
        "fired": fired,
        "tokens": tokens,
        "tokens_per_prompt": round(tokens / len(steps), 1),
        "tokens_per_conversation": round(tokens / conversations, 1),
        "tokens_at_starts_and_files": other_tokens,
    }
    result.figures = {
        f"of {counted(len(steps), 'prompt')} get notes": f"{fired / len(steps):.0%}",
        "tokens a prompt": f"{tokens / len(steps):,.0f}",
        "tokens a conversation": f"{tokens / conversations:,.0f}",
        "docs that the agent opened had been offered": result.count("offered"),
    }
    result.text = (
        f"notes added to {fired} of {counted(len(steps), 'prompt')} ({fired / len(steps):.0%}) "
        f"in {counted(conversations, 'conversation')}; {tokens / len(steps):,.0f} tokens a prompt, "
        f"{tokens / conversations:,.0f} a conversation; opened docs offered {result.count('offered')}"
    )
    if other_tokens:
        more = other_tokens / conversations
        result.remarks.append(f"Session starts and touched files add {more:,.0f} more tokens a conversation.")


def _add_most_served(result: SuiteResult, steps: list[Step]) -> None:
    drawn_by: dict[tuple[Note, str], list[TypedPrompt]] = defaultdict(list)
    for step in steps:
        for shown in step.served.notes:
            for heading in dict.fromkeys(shown.headings or [""]):
                drawn_by[shown.note, heading].append(step.prompt)
    listed = []
    rows = []
    for (note, heading), prompts in sorted(drawn_by.items(), key=lambda item: -len(item[1])):
        texts = sorted((prompt.text for prompt in prompts), key=len)  # a short one shows best whether it was wanted
        examples = list(dict.fromkeys(one_line(text, _PROMPT_CHARS) for text in texts))[:_EXAMPLES]
        listed.append({"note": note.path, "section": heading, "times": len(prompts), "prompts": examples})
        rows.append([label(note, heading), len(prompts), examples])
    result.extra["most_served"] = listed
    remark = "" if rows else "Nothing was served."
    result.tables.append(Table(["Section", "Times", "Drawn by"], rows, remark, title="Served most", most=_LISTED))


def _add_opened(result: SuiteResult, steps: list[Step]) -> None:
    offers: dict[str, list[bool]] = defaultdict(list)
    for step in steps:
        for doc, offered in step.opened.items():
            offers[doc].append(offered)
    rows = [[doc, len(each), sum(each)] for doc, each in sorted(offers.items(), key=lambda item: -len(item[1]))]
    result.extra["opened"] = [dict(zip(("note", "conversations", "offered"), row, strict=True)) for row in rows]
    head = ["Doc", "Conversations that opened it", "Offered before that"]
    remark = "" if rows else "It opened none of the notes."
    result.tables.append(Table(head, rows, remark, title="Opened by the agent", most=_LISTED))
    others = Counter(doc for _, doc in sorted({(s.prompt.turn.session, doc) for s in steps for doc in s.other_docs}))
    result.extra["opened_outside_notes"] = dict(others.most_common())
    if others:
        advice = "hippo can offer these once notes_dir in .hippo/hippo.toml names their folders."
        result.tables.append(Table(head[:2], others.most_common(), advice, "Opened, but not among the notes", _LISTED))


def _curve(steps: list[Step]) -> Curve:
    floor = steps[0].served.floor
    today = Point(floor, floor, sum(bool(step.served.notes) for step in steps) / len(steps))
    points = [Point(each / 100, each / 100, _fired_at(steps, each / 100) / len(steps)) for each in range(101)]
    return Curve("floor", "prompts that get notes", points, today)


def _fired_at(steps: list[Step], floor: float) -> int:
    """How many prompts would get notes at a floor. A conversation gets a section once, however often it matches."""
    offers = ((step.prompt.turn.session, step.served.notes_at(floor)) for step in steps)
    return len({(session, *map(str, notes)) for session, notes in offers if notes})
