"""Replay: the project's own prompts through the hooks, in order, with no answer key."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from hippo.agents.turn import SUBAGENT
from hippo.context.audience import Audience
from hippo.context.packing import ROOM_UNASKED, long_form
from hippo.context.pointers import pointer_line
from hippo.context.ranked import FLOORS
from hippo.eval.cases.answer_key import AnswerKey
from hippo.eval.cases.targets import ShownNote, find_expected, name_of, split_pointers
from hippo.eval.conversations import TypedPrompt, action_here, add_calls, by_conversation, reply_before
from hippo.eval.doc_faults import add_duplicates, add_stale_names, tokens_by_page, with_text
from hippo.eval.hindsight import Hindsight
from hippo.eval.report.results import CaseResult, Curve, Doc, Point, ServedSection, Shares, SuiteResult
from hippo.eval.sandbox import Sandbox
from hippo.eval.serving import HookSession, Serving
from hippo.eval.suites.suite import EvalRun, Suite
from hippo.history import History
from hippo.notes.listing import AGENT_FILES
from hippo.notes.note import Note
from hippo.settings.home import Home
from hippo.system.errors import HippoError, Progress
from hippo.system.projects import is_within
from hippo.text.formats import is_page
from hippo.text.markdown import Section
from hippo.text.words import counted, one_line

_EXAMPLES = 3  # prompts beside a section
_PROMPT_CHARS = 90


@dataclass
class Step:
    """A prompt, and what followed up to the next one."""

    prompt: TypedPrompt
    served: Serving
    other_events: list[Serving] = field(default_factory=list)  # the session's start, and files
    opened: dict[str, bool] = field(default_factory=dict)  # docs first opened now, and whether each had been offered
    pointed: set[str] = field(default_factory=set)  # those of them that had only had a pointer
    other_docs: set[str] = field(default_factory=set)  # opened too, but not among the notes
    edited_docs: set[str] = field(default_factory=set)  # not among the notes either
    # For each doc that was opened, the folders of the code that the agent had touched by then.
    touched: dict[str, set[str]] = field(default_factory=dict)


class ReplaySuite(Suite):
    name = "replay"
    metrics = ("fired", "quiet", "tokens", "offered", "pointed", "arrived")
    cases: list[TypedPrompt]

    def __init__(self, key: AnswerKey) -> None:
        self.cases = key.replayed
        self._prompts = key.prompts
        self._library = key.library
        self._hindsight = Hindsight(key.library)
        tops = (self._library.workspace.root, self._library.workspace.checkout)
        self._docs = {os.path.normpath(top / note.path): note.path for top in tops for note in self._library.notes}

    def measure(self, result: SuiteResult, sandbox: Sandbox, run: EvalRun) -> None:
        steps = self.replay(sandbox.home, sandbox.history, run.progress)
        result.graded = False
        result.cases = [_case_result(step, self._servings(step, sandbox.home)) for step in steps]
        _add_totals(result, steps, len(by_conversation(self.cases)))
        self._add_settings(result, steps)
        _add_most_served(result, steps)
        _add_opened(result, steps)
        self._add_docs(result, steps, sandbox.home)
        result.curve = _curve(steps)

    def replay(self, home: Home, history: History, progress: Progress) -> list[Step]:
        """What the hooks give for each prompt, the oldest conversation first. No session's record is written."""
        whole = {found[0].turn.session: found for found in by_conversation(self._prompts)}
        steps: list[Step] = []
        for conversation in by_conversation(self.cases):
            add_calls(history, whole[conversation[0].turn.session])
            for step in self._replay(conversation, home, history):
                steps.append(step)
                progress("Replaying prompts", len(steps), len(self.cases))
        return steps

    def _replay(self, conversation: list[TypedPrompt], home: Home, history: History) -> Iterator[Step]:
        first = conversation[0].turn
        hook = HookSession(home, self._library, first.session, first.agent)
        events = [hook.start(first.time)]
        offered = _paths(events[0])
        pointed = set[str]()
        opened = set[str]()
        touched = set[str]()
        for prompt in conversation:
            step = Step(prompt, hook.prompt(prompt.text, prompt.turn.time, reply_before(history, prompt.turn)), events)
            pointed.update(shown.note.path for shown in step.served.pointed)
            offered |= _paths(step.served)
            for call in prompt.calls:
                action = action_here(call, self._library.workspace)
                if not action.files:
                    continue
                for doc in (self._docs[path] for path in action.read if path in self._docs):
                    if doc not in opened:
                        step.opened[doc] = doc in offered
                        step.pointed |= {doc} & (pointed - offered)
                        step.touched[doc] = set(touched)
                        opened.add(doc)
                step.other_docs.update(filter(None, map(self._other_doc, action.read)))
                step.edited_docs.update(filter(None, map(self._other_doc, action.edited)))
                touched.update(filter(None, map(self._code_folder, action.files)))
                events.append(hook.call(action, call.time, call.session.partition(SUBAGENT)[2]))
                offered |= _paths(events[-1])
            yield step
            events = []

    def _other_doc(self, file: str) -> str:
        """The file's path if it is a doc in the checkout that is neither a note nor an agent's own, else nothing."""
        checkout = self._library.workspace.checkout
        if file in self._docs or not is_page(file) or os.path.basename(file) in AGENT_FILES:
            return ""
        root = self._library.workspace.root
        return os.path.relpath(file, root) if is_within(file, str(checkout)) and os.path.isfile(file) else ""

    def _code_folder(self, file: str) -> str:
        """The folder of a file of code, if the checkout still has it below its top, else nothing."""
        checkout = str(self._library.workspace.checkout)
        folder = os.path.dirname(file)
        is_there = folder != checkout and is_within(folder, checkout) and os.path.isdir(folder)
        return os.path.relpath(folder, checkout) if is_there and not is_page(file) else ""

    def _servings(self, step: Step, home: Home) -> list[ServedSection]:
        """The sections that a prompt got. It is asked again as a case would ask it, so that a mark is sure to hold."""
        if not step.served.notes:
            return []
        turn = step.prompt.turn
        alone = HookSession(home, self._library, turn.session, turn.agent).prompt(turn.text, turn.time)
        return [
            ServedSection(
                name_of(shown.note, section),
                self._hindsight.is_later(shown.note, section, turn.time),
                self._can_be_case(shown.note, section, alone),
            )
            for shown in step.served.notes
            for section in _sections(shown)
        ]

    def _can_be_case(self, note: Note, section: Section | None, alone: Serving) -> bool:
        """Whether the section's name means it and no other, and the prompt gets it without its conversation."""
        try:
            named = find_expected(name_of(note, section), self._library.notes, Audience())
        except HippoError:
            return False
        if not named or named.note is not note:
            return False
        meant = [each for each in named.sections or note.sections if note.text_of(each)]
        return (section is None or meant == [section]) and any(map(named.is_in, alone.notes))

    def _add_settings(self, result: SuiteResult, steps: list[Step]) -> None:
        """Add what each value of `prompt_hook` would have done, worked out from the scores of this one run."""
        current = self._library.workspace.prompt_hook
        result.extra["settings"] = {}
        for name, floor in FLOORS.items():
            costs = [step.served.tokens for step in steps if step.served.notes]
            counts = {"fired": len(costs), "tokens": sum(step.served.tokens for step in steps)}
            if name != current:
                costs = self._costs_at(floor, steps)
                counts = {"fired": len(costs), "tokens": sum(costs) + self._cost_of_pointers(floor, steps)}
            result.extra["settings"][name] = {"floor": floor, "is_current": name == current, **counts}

    def _costs_at(self, floor: float, steps: list[Step]) -> list[int]:
        """The tokens of each answer that the hook would give at a floor. A conversation gets a section once."""
        costs: dict[tuple[str, str], int] = {}
        for step in steps:
            if (best := step.served.best) and best.score >= floor:
                served = split_pointers(step.served.text)[0] if step.served.notes else ""
                cost = self._library.models.count(served or long_form(best.note, best.parts, ROOM_UNASKED))
                costs.setdefault((step.prompt.turn.session, best.names[0]), cost)
        return list(costs.values())

    def _cost_of_pointers(self, floor: float, steps: list[Step]) -> int:
        given = {(step.prompt.turn.session, it.name): it for step in steps for it in step.served.pointers_at(floor)}
        return sum(self._library.models.count(pointer_line(pointer)) for pointer in given.values())

    def _add_docs(self, result: SuiteResult, steps: list[Step], home: Home) -> None:
        """Add each doc's use and faults. Stale docs come first, and then the most used."""
        library = self._library
        notes = [note for note in library.servable if not note.copy_of]
        docs = {note.path: Doc(note.path) for note in notes}
        originals = {note.path: note.copy_of or note.path for note in library.notes}
        for step in steps:
            for shown in (shown for event in (step.served, *step.other_events) for shown in event.notes):
                docs.setdefault(shown.note.path, Doc(shown.note.path)).served += 1
            for shown in step.served.notes:
                later = (self._hindsight.is_later(shown.note, it, step.prompt.turn.time) for it in _sections(shown))
                docs[shown.note.path].written_later += all(later)
            for path, offered in step.opened.items():
                doc = docs.setdefault(originals[path], Doc(path, is_note=False))  # such as a retired note
                doc.opened += 1
                doc.offered += offered
        outside = result.extra["opened_outside_notes"]
        for page in with_text(library.workspace, outside):
            docs[page.path] = Doc(page.path, is_note=False, opened=outside[page.path])
        for path, folder in _opened_for(steps).items():
            docs[originals[path]].opened_for = f"{folder}/**"
        add_duplicates(docs, notes)
        if limit := add_stale_names(docs, home, library.workspace):
            result.remarks.append(f"Stale names: {limit}.")
        result.docs = sorted(
            docs.values(), key=lambda doc: (not doc.stale_lines, -doc.served - doc.opened, not doc.duplicate, doc.path)
        )
        served = {doc.path for doc in result.docs if doc.served}
        result.extra["tokens_by_page"] = tokens_by_page(
            (it for step in steps for it in (step.served, *step.other_events)), library
        )
        result.extra["on_request"] = sorted(library.on_request)
        result.extra["never_served"] = [note.path for note in library.servable if note.path not in served]


def _opened_for(steps: list[Step]) -> dict[str, str]:
    """By note, the folder in which the agent had worked, most times that it had to find the note itself."""
    beside = defaultdict(list)
    for step in steps:
        for path in (path for path, offered in step.opened.items() if not offered):
            beside[path].append(step.touched[path])
    found = {}
    for path, conversations in beside.items():
        counts = Counter(folder for folders in conversations for folder in sorted(folders))
        for folder, count in counts.most_common(1):
            if count * 2 > len(conversations):
                found[path] = folder
    return found


def _sections(shown: ShownNote) -> list[Section | None]:
    """The sections that are shown. None stands for a note that is only named."""
    return [*shown.sections] or [None]


def _paths(served: Serving) -> set[str]:
    return {shown.note.path for shown in served.notes}


def _case_result(step: Step, servings: list[ServedSection]) -> CaseResult:
    served = step.served
    turn = step.prompt.turn
    fired = bool(served.notes)
    shares: Shares = {
        "fired": (int(fired), 1),
        "quiet": (int(not fired), 1),
        "tokens": (served.tokens, 1),
        "offered": (sum(step.opened.values()), len(step.opened)),
        "pointed": (int(bool(served.pointed)), 1),
        "arrived": (sum(step.opened.values()) + len(step.pointed), len(step.opened)),
    }
    opened = [f"{doc} ({'offered' if offered else 'not offered'})" for doc, offered in step.opened.items()]
    hits = [str(shown) for shown in served.notes]
    pointed = [str(shown) for shown in served.pointed]
    given = [f"{verb} {'; '.join(names)}" for verb, names in (("served", hits), ("pointed to", pointed)) if names]
    return CaseResult(
        f"{one_line(step.prompt.text, _PROMPT_CHARS)} ({turn.session[:8]}:{turn.ordinal})",
        passed=True,
        result="; ".join(given) or "silent",
        shares=shares,
        hits=hits,
        extra={
            "turn": turn.address,
            "tokens": served.tokens,
            "served": served.summary(),
            "pointed": pointed,
            "written_later": {each.name: each.written_later for each in servings},
            "opened": step.opened,
        },
        servings=servings,
        prompt=step.prompt.text,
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
    if pointed := sum(bool(step.served.pointed) for step in steps):
        result.remarks.append(
            f"Those tokens include pointers for {counted(pointed, 'prompt')}. "
            f"Opened docs offered or pointed to: {result.count('arrived')}."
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
    for (note, heading), prompts in sorted(drawn_by.items(), key=lambda item: -len(item[1])):
        texts = sorted((prompt.text for prompt in prompts), key=len)  # a short one shows best whether it was wanted
        examples = list(dict.fromkeys(one_line(text, _PROMPT_CHARS) for text in texts))[:_EXAMPLES]
        listed.append({"note": note.path, "section": heading, "times": len(prompts), "prompts": examples})
    result.extra["most_served"] = listed


def _add_opened(result: SuiteResult, steps: list[Step]) -> None:
    offers: dict[str, list[bool]] = defaultdict(list)
    for step in steps:
        for doc, offered in step.opened.items():
            offers[doc].append(offered)
    rows = [[doc, len(each), sum(each)] for doc, each in sorted(offers.items(), key=lambda item: -len(item[1]))]
    result.extra["opened"] = [dict(zip(("note", "conversations", "offered"), row, strict=True)) for row in rows]
    read = {(step.prompt.turn.session, doc) for step in steps for doc in step.other_docs}
    edited = {(step.prompt.turn.session, doc) for step in steps for doc in step.edited_docs}
    others = Counter(doc for _, doc in sorted(read - edited))  # an agent reads a file in order to edit it
    result.extra["opened_outside_notes"] = dict(others.most_common())


def _curve(steps: list[Step]) -> Curve:
    floor = steps[0].served.floor
    today = Point(floor, floor, sum(bool(step.served.notes) for step in steps) / len(steps))
    points = [Point(each / 100, each / 100, _fired_at(steps, each / 100) / len(steps)) for each in range(101)]
    return Curve("floor", "prompts that get notes", points, today)


def _fired_at(steps: list[Step], floor: float) -> int:
    """How many prompts would get notes at a floor. A conversation gets a section once, however often it matches."""
    offers = ((step.prompt.turn.session, step.served.notes_at(floor)) for step in steps)
    return len({(session, *map(str, notes)) for session, notes in offers if notes})
