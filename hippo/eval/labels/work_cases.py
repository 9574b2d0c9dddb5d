"""`hippo label --work`: tasks after which the person had to correct the agent on something that memory already held.

The model is asked three things in turn: where the corrections are; how each request reads as a task, for which it is
not shown the correction; and what a judge should look for, with a quote from the memory of that time.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple

from hippo.agents.turn import SUBAGENT, Turn
from hippo.eval.cases.project import ProjectKey, no_history
from hippo.eval.cases.yaml_file import Entry
from hippo.eval.conversations import typed_prompts
from hippo.eval.labels.calls import (
    CaseRefused,
    Labeller,
    Reply,
    cut,
    grouped,
    item_for,
    items_of,
    json_lines,
    model_prompt,
    numbered,
    required_text,
)
from hippo.eval.labels.memory import Memory, Passage
from hippo.eval.labels.sample import Redact, turns_with_cases
from hippo.eval.work.stage import commit_at
from hippo.history import Filters, open_history
from hippo.learn.remarks import Remark, Remarks
from hippo.llm.prompts import ModelPrompt, count_tokens
from hippo.llm.replies import text_of
from hippo.notes.library import open_library
from hippo.review.changes import Refusal
from hippo.review.evidence import ProjectTurns, find_quote
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.text.own_words import shortened
from hippo.text.words import keywords, one_line

_REMARK_CHARS = 300
_REQUEST_CHARS = 1500
_TURN_CHARS = 700
_TURNS_BEFORE = 4
_PROMPTS_A_CORRECTION = 25  # at most one correction is followed up for so many prompts that are read
_LEAST_FOLLOWED_UP = 20
_LEAST_UNRELATED = 3
_LEAST_QUOTE_WORDS = 3
_SPOT_REPLY_TOKENS = 1500
_TASK_TOKENS = 1100  # about what one request costs in the second step, with its reply
_JUDGE_TOKENS = 2000  # and in the third


class _Candidate(NamedTuple):
    request: Turn
    commit: str
    correction: Remark | None = None  # None for a task that memory has nothing to do with
    missed: str = ""  # what the agent should have known, in the model's words
    task: str = ""


@dataclass
class WorkPlan:
    file: Path
    redact: Redact
    root: Path
    conversations: list[list[Remark]]  # those that the model reads
    requests: set[str]  # the addresses of the prompts that a case may start from
    taken: set[str]  # and of those that have one
    spoken: dict[str, list[Turn]]  # by session, in order
    memory: Memory
    limit: int  # of one prompt
    prompts: int = field(init=False)
    costs: list[int] = field(init=False)

    def __post_init__(self) -> None:
        remarks = list(chain(*self.conversations))
        self.prompts = len(remarks)
        self._most = min(max(self.prompts // _PROMPTS_A_CORRECTION, _LEAST_FOLLOWED_UP), self.prompts)
        self._readings = grouped(remarks, lambda remark: count_tokens(self._line(0, remark)) + 2, self.limit // 2)
        self.costs = [self._spot_prompt(reading).tokens + _SPOT_REPLY_TOKENS for reading in self._readings]
        for count in (self._most, self._most // 2):
            for batch in grouped(range(count), lambda _: _JUDGE_TOKENS, self.limit):
                self.costs.append(model_prompt("task", {}).tokens + _TASK_TOKENS * len(batch))
                self.costs.append(model_prompt("judge", {}).tokens + _JUDGE_TOKENS * len(batch))

    def label(self, run: Labeller) -> None:
        corrected = []
        plain = []
        for reading in self._readings:
            reply = run.ask(self._spot_prompt(reading), "corrections")
            items = items_of(reply, "corrections")
            corrected.append([run.checked(partial(self._corrected, item, reading)) for item in items])
            numbers = reply["plain"] if isinstance(reply.get("plain"), list) else []
            plain.append([run.checked(partial(self._plain, number, reading)) for number in numbers])
        with_correction = _best_first(corrected, self.taken)
        self._write(run, with_correction[: self._most], self._most)
        # One unrelated task for every two others makes a third of all. A few show harm even where there are no others.
        wanted = max(math.ceil(len(run.labelled.added) / 2), _LEAST_UNRELATED)
        others = _best_first(plain, self.taken | {it.request.address for it in with_correction})
        self._write(run, others[: min(3 * wanted, max(self._most // 2, 1))], wanted)

    def _line(self, number: int, remark: Remark) -> str:
        mark = "" if remark.turn.address in self.requests else "(answer) "
        return f"{number} {mark}{shortened(remark.words, _REMARK_CHARS)}"

    def _spot_prompt(self, reading: list[Remark]) -> ModelPrompt:
        parts = defaultdict(list)
        sessions: dict[str, int] = {}
        for number, remark in enumerate(reading, 1):
            conversation = sessions.setdefault(remark.turn.session, len(sessions) + 1)
            parts[f"Conversation {conversation}"].append(self._line(number, remark))
        return model_prompt("spot", parts)

    def _plain(self, number: object, reading: list[Remark]) -> _Candidate:
        request = numbered(reading, number).turn
        if request.address not in self.requests:
            raise CaseRefused("its request is an answer to the agent")
        if not (commit := commit_at(self.root, request)):
            raise CaseRefused("the checkout has no commit from before its request")
        return _Candidate(request, commit)

    def _corrected(self, item: Reply, reading: list[Remark]) -> _Candidate:
        candidate = self._plain(item.get("request"), reading)
        correction = numbered(reading, item.get("correction"))
        request = candidate.request
        if correction.turn.session != request.session or correction.turn.position <= request.position:
            raise CaseRefused("the correction does not follow its request")
        return candidate._replace(correction=correction, missed=text_of(item, "missed"))

    def _write(self, run: Labeller, candidates: list[_Candidate], wanted: int) -> None:
        """Add cases for the candidates, until `wanted` have passed."""
        enough = len(run.labelled.added) + wanted
        for batch in grouped(candidates, lambda _: _JUDGE_TOKENS, self.limit):
            if len(run.labelled.added) < enough and (tasks := self._with_tasks(run, batch)):
                memories = [self.memory.before(it.request, it.commit, _search_words(it)) for it in tasks]
                shown = json_lines(map(self._to_judge, tasks, memories))
                reply = run.ask(model_prompt("judge", {"Tasks": shown}), "cases")
                for number, (candidate, memory) in enumerate(zip(tasks, memories, strict=True), 1):
                    written = [case["turn"] for case in run.labelled.added]
                    if len(written) < enough and candidate.request.address not in written:
                        run.add(partial(self._case, item_for(reply, "cases", number), candidate, memory))

    def _with_tasks(self, run: Labeller, batch: list[_Candidate]) -> list[_Candidate]:
        reply = run.ask(model_prompt("task", {"Requests": json_lines(map(self._to_retell, batch))}), "tasks")

        def with_task(number: int, candidate: _Candidate) -> _Candidate:
            item = item_for(reply, "tasks", number)
            if item.get("task") == "":
                raise CaseRefused("its request cannot stand alone")
            return candidate._replace(task=required_text(item, "task"))

        return list(filter(None, (run.checked(partial(with_task, *pair)) for pair in enumerate(batch, 1))))

    def _to_retell(self, candidate: _Candidate) -> Reply:
        """A request with what led up to it, and nothing that came after."""
        request = candidate.request
        earlier = [turn for turn in self.spoken[request.session] if turn.position < request.position]
        before = [{turn.role: self._shown(turn, _TURN_CHARS)} for turn in _last_words(earlier)[-_TURNS_BEFORE:]]
        return {"before": before, "request": self._shown(request, _REQUEST_CHARS)}

    def _to_judge(self, candidate: _Candidate, memory: list[Passage]) -> Reply:
        request = candidate.request
        later = [turn for turn in self.spoken[request.session] if turn.position > request.position]
        replies = _last_words(later)[:1]
        correction = candidate.correction
        if correction:
            replies = [turn for turn in later if turn.position < correction.turn.position and turn.role != "user"][-1:]
        shown: Reply = {"task": self.redact(candidate.task)}
        shown["reply"] = "".join(self._shown(turn, _TURN_CHARS) for turn in replies if turn.role == "assistant")
        if correction:
            shown["correction"] = shortened(correction.words, _TURN_CHARS)
        shown["memory"] = {number: passage.as_shown() for number, passage in enumerate(memory, 1)}
        return shown

    def _shown(self, turn: Turn, size: int) -> str:
        return cut(self.redact(turn.text), size)

    def _case(self, item: Reply, candidate: _Candidate, memory: list[Passage]) -> Entry:
        """The case, made of named fields only, so that no reply can put a command in it."""
        if item.get("judge") == "":
            plain = "memory bears on it, or it cannot be judged"
            raise CaseRefused(
                "memory did not hold it, or the task would not test it" if candidate.correction else plain
            )
        judge = required_text(item, "judge")
        name = one_line(candidate.task, 50)
        kind = "none"
        if candidate.correction:
            passage = numbered(memory, item.get("memory"))
            quote = _checked_quote(item, passage)
            corrected = keywords(candidate.correction.words).keys() & keywords(quote).keys()
            told = keywords(" ".join(_texts(self._to_retell(candidate)))).keys()
            if not all(map(self.memory.is_common, (corrected - told) & keywords(candidate.task).keys())):
                raise CaseRefused("the task gives the correction away")
            name += f" (see {passage.source})"
            kind = passage.kind
        where = {"turn": candidate.request.address, "commit": candidate.commit}
        return {"name": name, "kind": kind, **where, "task": candidate.task, "judge": judge}


def plan_work_cases(home: Home, workspace: Workspace, file: Path, count: int, seed: int) -> WorkPlan:
    """Draw whole conversations until they hold `count` prompts. Those that have a work case in `file` come last."""
    redact = home.redactor().redact
    project = workspace.project
    with open_library(home, workspace, personal=False) as library, open_history(home) as history:
        key = ProjectKey(library, history)
        if file.exists():
            key.load_file(file)
        key.finish()
        requests = {prompt.turn.address for prompt in typed_prompts(history, project)}
        remarks = Remarks(ProjectTurns(history, project), redact).all
        replies = history.select(Filters(project=project, role="assistant"))
        answers = [turn for turn in replies if turn.spoken and not turn.parent and SUBAGENT not in turn.session]
    if not requests:
        raise no_history(workspace)
    if not commit_at(workspace.root, remarks[-1].turn):
        raise HippoError(f"a work case starts from a commit, and {workspace.root} has none from before its prompts")
    taken = turns_with_cases(key, "work")
    said = [(remark.turn, remark.words) for remark in remarks] + [(turn, redact(turn.text)) for turn in answers]
    spoken = defaultdict(list)
    for turn, _ in sorted(said, key=lambda pair: pair[0].position):
        spoken[turn.session].append(turn)
    return WorkPlan(
        file=file,
        redact=redact,
        root=workspace.root,
        conversations=list(_drawn(remarks, taken, count, seed)),
        requests=requests,
        taken=taken,
        spoken=spoken,
        memory=Memory(workspace.root, library.servable, said, redact),
        limit=home.config.dream_prompt_tokens,
    )


def _drawn(remarks: Sequence[Remark], taken: set[str], count: int, seed: int) -> Iterator[list[Remark]]:
    by_session = defaultdict(list)
    for remark in sorted(remarks, key=lambda remark: (remark.turn.session, remark.turn.position)):
        by_session[remark.turn.session].append(remark)
    conversations = list(by_session.values())
    random.Random(seed).shuffle(conversations)
    for conversation in sorted(conversations, key=lambda own: any(remark.turn.address in taken for remark in own)):
        if count > 0:
            yield conversation[:count]
        count -= len(conversation)


def _best_first(by_reading: Iterable[list[_Candidate | None]], taken: set[str]) -> list[_Candidate]:
    """The candidates whose request is not taken, with every call's first ahead of any second.

    A request comes once for each of its corrections, as memory may have held only the last of them.
    """
    firsts: dict[tuple[str, str], _Candidate] = {}
    for candidate in filter(None, chain(*zip_longest(*by_reading))):
        correction = candidate.correction.turn.address if candidate.correction else ""
        firsts.setdefault((candidate.request.address, correction), candidate)
    return [candidate for candidate in firsts.values() if candidate.request.address not in taken]


def _last_words(turns: list[Turn]) -> list[Turn]:
    """The person's turns, and of each run of the agent's only the last."""
    pairs = zip_longest(turns, turns[1:])
    return [turn for turn, following in pairs if turn.role == "user" or not following or following.role == "user"]


def _texts(retold: Reply) -> list[str]:
    return [retold["request"], *(text for turn in retold["before"] for text in turn.values())]


def _search_words(candidate: _Candidate) -> str:
    if candidate.correction is None:
        return candidate.task
    return f"{candidate.missed} {shortened(candidate.correction.words, _REMARK_CHARS)}"


def _checked_quote(item: Reply, passage: Passage) -> str:
    quote = required_text(item, "quote")
    if len(quote.split()) < _LEAST_QUOTE_WORDS and quote.isascii():
        raise CaseRefused("the quote is too short to show anything")
    try:
        if find_quote(quote, passage.text, "memory"):
            return quote
    except Refusal as refusal:
        raise CaseRefused(str(refusal)) from None
    raise CaseRefused("the quote is not in the memory of that time")
