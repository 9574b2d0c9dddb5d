"""Checking one batch of sections: a first prompt, and then more for as long as the model asks to look at the code."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from hippo.dream.code import Line, first_that_fit, line_digest
from hippo.dream.gather import CHECK_COST, MAX_TRIES, UNSETTLED, Gatherer, SectionEvidence
from hippo.dream.leads import commits_since
from hippo.dream.looks import Look
from hippo.dream.prompts import DreamPrompt, Prompter
from hippo.dream.proposals import ProposerReply
from hippo.dream.report import ProposalOutcome
from hippo.dream.sections import DreamSection
from hippo.dream.state import LastCheck
from hippo.llm.prompts import count_tokens
from hippo.review.evidence import Excerpt
from hippo.text.phrases import loosely
from hippo.text.words import one_line

# The tokens that each part of a prompt may take: so many for each token of the batch's sections, and at least so many.
TREE = (0.05, 600)
LEADS = (0.05, 1500)
ANSWERS = ((0.6, 6000), (0.1, 3000), (0.05, 2000))  # for each round after the first
FEW = (0.1, 1500)  # the sections that are shown again once the model has answered its looks with proposals
COMMITS_TOKENS = 250
FINDINGS_TOKENS = 1500
LEAST_ROOM = 400  # for code, even in a prompt that is full without it
REPEATED = 1500  # what earlier rounds showed is shown again while it takes no more than this
LINE_TOKENS = 14  # of a typical line of code
KEPT_LOOKS = 150  # for each section, the latest
LAST = "This is the last prompt on these notes, so no look will be answered."
MORE = "Answers to your looks will be cut to about {:,} lines in all, shared evenly."
SETTLE = "Settle these notes now. Look again only for a section or two that you are nearly sure is wrong."


class Rounds:
    """The prompts on one batch, each written from the reply before. Outside git there is only one."""

    def __init__(self, gatherer: Gatherer, prompter: Prompter, batch: list[SectionEvidence]) -> None:
        self.batch = batch
        self.open = batch  # the sections that the next prompt shows; none when the check is over
        self.notes = {evidence.section.note for evidence in batch}
        self.replies = 0
        self._gatherer = gatherer
        self._prompter = prompter
        self._size = sum(evidence.section.tokens for evidence in batch)
        self._asked = list(dict.fromkeys(look for evidence in batch for look in evidence.looks))
        self._answered: list[Look] = []
        self._outcomes: list[ProposalOutcome] = []
        self._refused: list[ProposalOutcome] = []  # of the last reply
        self.has_looked = False  # whether the model has asked to look, for this batch or an earlier one
        self._shown: set[Line] = set()  # by any prompt so far
        self._leads_were_cut = False
        self._looks: dict[DreamSection, list[Look]] = defaultdict(list)
        self._leads: dict[DreamSection, set[Line]] = defaultdict(set)
        self._unsettled: set[DreamSection] = set()

    @property
    def likely_tokens(self) -> int:
        """What the prompts and replies are likely to take in a checkout, with a model that looks."""
        return int(CHECK_COST * self._size) + 3 * self._prompter.empty_tokens + LEADS[1] + TREE[1]

    def prompt(self, findings: Sequence[str] = (), tokens: float = float("inf")) -> DreamPrompt:
        """The next prompt, with as much code as `tokens`, and the limit on one prompt, leave room for."""
        code = self._gatherer.code
        prompter = self._prompter
        notes = self._gatherer.notes
        if code is None:
            return prompter.proposing(notes, self.batch)
        parts = self._about_the_checkout()
        parts["Findings so far"] = first_that_fit(findings[::-1], FINDINGS_TOKENS)[::-1]
        parts["Your proposals that were taken: the notes still show the old words, but do not touch them again"] = [
            f"{each.proposal.note}: {one_line(each.proposal.old, 100)} → {one_line(each.proposal.new, 60)}"
            for each in self._outcomes
            if not each.unsettled and _holding(self.open, each)
        ]
        parts["Your proposals that were refused, which you may mend"] = [
            f"{json.dumps(each.proposal.summary(), ensure_ascii=False)}\n  Why: {each.why}" for each in self._refused
        ]
        turns = self._turns()
        is_last = self.replies == len(ANSWERS)
        room = min(prompter.limit, tokens) - prompter.beside_code(notes, self.open, parts, [], turns, MORE).tokens
        shown, parts["On your looks"] = self._code(max(room - 80, LEAST_ROOM))
        next_room = 0 if is_last else min(self._share(ANSWERS[self.replies]), max(room, LEAST_ROOM))
        closing = LAST if is_last else MORE.format(int(round(next_room / LINE_TOKENS, -1)))
        if self._asked and self.replies and not is_last:
            closing = f"{SETTLE} {closing}"
        return prompter.beside_code(notes, self.open, parts, code.files(shown), turns, closing)

    def unasked(self) -> Iterator[DreamPrompt]:
        """Yield the prompts that a model gets if it never looks."""
        while self.open:
            yield self.prompt()
            self.hear(ProposerReply([], [], {}, []), [])

    def hear(self, reply: ProposerReply, outcomes: list[ProposalOutcome]) -> None:
        """Take in the reply to the last prompt and the fate of its proposals, and settle what the next one shows."""
        self.replies += 1
        self._outcomes += outcomes
        self._refused = [outcome for outcome in outcomes if outcome.unsettled]
        was_answered = self._asked
        self._answered += was_answered
        self._asked = [] if set(reply.looks) <= set(was_answered) else reply.looks
        self.has_looked |= bool(reply.looks)
        if self._gatherer.code is None:
            self.open = []
            return
        looking = _named(self.open, reply.open) if self._asked else []
        for evidence in looking:
            self._looks[evidence.section] += self._asked
        if self.replies > len(ANSWERS):
            self._unsettled.update(evidence.section for evidence in looking)
            self.open = []
        elif self.has_looked:
            mending = [each for outcome in self._refused for each in _holding(self.batch, outcome)]
            self.open = [each for each in self.batch if any(each is other for other in (*looking, *mending))]
            if self.replies > 1 and outcomes:
                self._keep_few(mending)
        elif not (self.replies == 1 and self._leads_were_cut):  # a model that does not look gets the other leads
            self.open = []

    @property
    def finished(self) -> list[SectionEvidence]:
        """The sections that the model is done with, and those that it has had its last try at."""
        waiting = {id(each) for each in self.open if not self.replies or self._tries(each) < MAX_TRIES}
        return [evidence for evidence in self.batch if id(evidence) not in waiting]

    def save(self) -> None:
        """Record what each section was checked against, and the looks that the model still awaits an answer to."""
        checked = self._gatherer.checked
        code = self._gatherer.code
        if code is None or not self.replies:
            return
        unsettled = self._unsettled | {evidence.section for evidence in self.open}
        for outcome in self._outcomes:
            if outcome.unsettled and not any(_mends(other, outcome) for other in self._outcomes):
                unsettled.update(evidence.section for evidence in _holding(self.batch, outcome))
        awaited = set(self._asked).difference(self._answered)
        for evidence in self.batch:
            section = evidence.section
            tries = self._tries(evidence)
            looks = [*checked.looks_of(section.key), *self._looks[section]][-KEPT_LOOKS:]
            answers = self._gatherer.looker.answers(look for look in looks if look not in awaited)
            seen = {look: answer.key for look, answer in answers.items()}
            if tries < MAX_TRIES:
                seen |= {look: "" for look in looks if look in awaited}
            lines = defaultdict(set)
            for path, number in self._leads[section]:
                lines[path].add(line_digest(code.lines(path)[number - 1]))
            checked.sections[section.key] = LastCheck(
                looks=checked.keep_looks(seen),
                lines={path: " ".join(sorted(digests)) for path, digests in sorted(lines.items())},
                gone=" ".join(sorted({line_digest(stale.name) for stale in evidence.gone})),
                unsettled=section in unsettled,
                tries=tries,
            )

    def _keep_few(self, first: list[SectionEvidence]) -> None:
        """Keep open only the sections that a short prompt holds, `first` before others. The rest wait for a new run."""
        room = self._share(FEW)
        kept: set[DreamSection] = set()
        for section in dict.fromkeys(evidence.section for evidence in (*first, *self.open)):
            if section.tokens <= room or not kept:
                room -= section.tokens
                kept.add(section)
            else:
                self._unsettled.add(section)
        self.open = [evidence for evidence in self.open if evidence.section in kept]

    def _tries(self, evidence: SectionEvidence) -> int:
        return evidence.tries + 1 if evidence.occasion == UNSETTLED else 1

    def _share(self, share: tuple[float, int]) -> float:
        return max(share[0] * self._size, share[1])

    def _about_the_checkout(self) -> dict[str, list[str]]:
        """The lost names, and in a first prompt the files and the latest commits too, each under its title."""
        code = self._gatherer.code
        assert code
        gone = dict.fromkeys(f"{stale.name}: {stale.why}" for each in self.open for stale in each.gone)
        parts = {"Names that the code has lost": list(gone)}
        if self.replies:
            return parts
        most = self._prompter.limit / 10
        hints = dict.fromkeys(f"{stale.name}: {stale.why}" for each in self.open for stale in each.hints)
        parts["Names that may be stale, by a rough search"] = first_that_fit(list(hints), most / 4)
        named = {part for each in self.batch for name in self._gatherer.names[each.section] for part in name.split("/")}
        parts["Tracked files, in part"] = [code.tree(min(self._share(TREE), most), named)]
        subjects = commits_since(code, sorted(self.notes))
        parts["Commits since these notes changed"] = first_that_fit(subjects, min(COMMITS_TOKENS, most / 2))
        return parts

    def _turns(self) -> list[Excerpt]:
        chosen = (evidence.telling if self.has_looked else evidence.excerpts for evidence in self.open)
        excerpts = list(dict.fromkeys(chain.from_iterable(chosen)))
        return [] if self.replies and sum(count_tokens(each.text) for each in excerpts) > REPEATED else excerpts

    def _code(self, room: float) -> tuple[set[Line], list[str]]:
        """The lines that the next prompt shows, and the remarks on its looks."""
        code = self._gatherer.code
        assert code
        looker = self._gatherer.looker
        shown: set[Line] = set()
        tokens = min(room, self._share(ANSWERS[max(self.replies - 1, 0)]))
        cited = {each.source for outcome in self._refused for each in outcome.proposal.evidence}
        earlier = looker.answers(self._answered)
        # To mend a proposal, the model needs the files that it cited again.
        looks = self._asked or [look for look in earlier if any(line.path in cited for line in earlier[look].lines)]
        remarks = looker.show(looks, tokens, shown)
        room -= code.take(sorted(shown), room, set()) + sum(map(count_tokens, remarks))
        if not self.replies:
            # A model that looks has no use for leads, but a change in one still makes its section due again.
            self._add_leads(min(room, self._share(LEADS)), set() if self.has_looked else shown)
        elif not self.has_looked:
            self._add_leads(min(room, tokens), shown)
        else:
            answered = self._shown.intersection(line for answer in earlier.values() for line in answer.lines)
            for lines, most in ((answered, REPEATED), (self._shown - answered, REPEATED / 3)):
                again = set(shown)
                room -= code.take(sorted(lines), min(room, most), again)
                shown = again if again >= lines else shown
        self._shown |= shown
        return shown, remarks

    def _add_leads(self, tokens: float, shown: set[Line]) -> None:
        """Add the best leads to `shown`. The sections take turns, so that the last of them is served too."""
        code = self._gatherer.code
        assert code
        queue = [
            (lead.rank, place, evidence.section, lead)
            for evidence in self.open
            for place, lead in enumerate(sorted(self._gatherer.leads(evidence.section), key=lambda lead: lead.rank))
        ]
        for _, _, section, lead in sorted(queue, key=lambda entry: entry[:2]):
            lines = code.stretch(lead.path, lead.first, lead.last)
            if not self._shown.issuperset(lines):
                tokens -= code.take(lines, tokens, shown)
                self._leads[section].update(shown.intersection(lines))
                if not shown.issuperset(lines):
                    self._leads_were_cut = True
                    return


def _named(gathered: list[SectionEvidence], headings: dict[str, list[str]]) -> list[SectionEvidence]:
    """The sections under the headings that a reply gives for each note. Where it is unclear, more are taken."""
    if not headings or not headings.keys() <= {evidence.section.note for evidence in gathered}:
        return gathered

    def plain(texts: Iterable[str]) -> set[str]:
        return {"".join(filter(str.isalnum, text)).casefold() for text in texts}

    named = []
    for evidence in gathered:
        note = evidence.section.note
        if note in headings:
            known = plain(
                heading for each in gathered if each.section.note == note for heading in each.section.headings
            )
            wanted = plain(headings[note])
            if not (wanted and wanted <= known) or wanted & plain(evidence.section.headings):
                named.append(evidence)
    return named


def _holding(gathered: list[SectionEvidence], outcome: ProposalOutcome) -> list[SectionEvidence]:
    """The sections that a proposal is about: those that hold the start of its old text, or else the closest."""
    from rapidfuzz.fuzz import partial_ratio

    own = [evidence for evidence in gathered if evidence.section.note == outcome.proposal.note]
    start = loosely(outcome.proposal.old[:200])
    scores = [partial_ratio(start, loosely(evidence.section.text), score_cutoff=80) for evidence in own]
    return [evidence for evidence, score in zip(own, scores, strict=True) if score and score == max(scores)]


def _mends(outcome: ProposalOutcome, refused: ProposalOutcome) -> bool:
    """Whether a proposal that was settled is about the same words as one that was not."""
    olds = sorted((outcome.proposal.old, refused.proposal.old), key=len)
    return not outcome.unsettled and outcome.proposal.note == refused.proposal.note and olds[0] in olds[1]
