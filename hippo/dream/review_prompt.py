"""The reviewer's prompt: several changes, and once each the passages, code and turns that they rest on.

It never has the proposer's reasons.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property
from textwrap import dedent

from hippo.dream.checks import CheckedEdit, Sources
from hippo.dream.report import ProposalOutcome
from hippo.dream.turn_excerpts import merged, widened, with_neighbours
from hippo.llm.prompts import ModelPrompt, Pack, count_tokens, fenced
from hippo.notes.claims import Claim
from hippo.notes.note_files import NoteFile
from hippo.review.changes import NoteChange, Splice
from hippo.review.code import SourceLines
from hippo.review.evidence import Excerpt, shown_turn
from hippo.review.support import Revision, bearing_lines, revisions
from hippo.text.markdown import Span
from hippo.text.words import one_line

REACH = 2  # turns on each side of a cited one
PLACES = 40  # the most places of a rename that the prompt lists
BEARING = 3  # lines of code that are looked up for a change which quotes none
SECTION_CHARS = 700  # a section up to this long is shown whole
NOTE_CHARS = 2500  # outside git, so is a note up to this long
LINE_CHARS = 400
QUOTE_LINES = 6  # of one quote, for a change that a person will decide on
KEPT_TOKENS = 7  # words and spaces; fewer than this between two changes are shown as part of one
MAX_CHANGES = 60  # in one call
LEGEND = (
    "Each shows the note's words with [-the old text-]{+the new text+}. "
    "A person will decide after you on those marked (person). F1:20 cites line 20 of the file F1, under Code."
)


@dataclass(eq=False)
class Candidate:
    """A change that has passed the checks, and awaits its review."""

    outcome: ProposalOutcome
    checked: CheckedEdit
    changes: list[NoteChange]  # to the notes as the run found them
    waits: str  # why only a person may accept it; empty if hippo may
    swap: tuple[str, str] | None = None  # for a rename, the old name and the new

    @cached_property
    def revision(self) -> Revision:
        return Revision(self.checked.edit.before, self.checked.edit.splice)


@dataclass(frozen=True)
class ReviewPrompt(ModelPrompt):
    """A prompt, with the changes that it asks about by their ids, and the turns that it shows."""

    candidates: dict[str, Candidate]
    turns: list[Excerpt]


class ReviewPrompter:
    """Packs changes into as few prompts as hold them."""

    def __init__(self, sources: Sources, pack: Pack, limit: int) -> None:
        self._sources = sources
        self._pack = pack
        self._limit = limit
        self._redact = cache(sources.redact)
        self.code_for = cache(self._code_for)
        self._turns_for = cache(self._find_turns)
        self._turn = cache(lambda excerpt: shown_turn(excerpt, sources.turns, self._redact))

    def prompts(self, candidates: Sequence[Candidate]) -> Iterator[ReviewPrompt]:
        batch: list[Candidate] = []
        for candidate in candidates:
            if batch and (len(batch) == MAX_CHANGES or self._prompt([*batch, candidate]).tokens > self._limit):
                yield self._prompt(batch)
                batch = []
            batch.append(candidate)
        if batch:
            yield self._prompt(batch)

    def _prompt(self, batch: list[Candidate]) -> ReviewPrompt:
        pack = self._pack
        by_id = {str(number): candidate for number, candidate in enumerate(batch, 1)}
        turns = merged(excerpt for candidate in batch for excerpt in self._turns_for(candidate))
        code = [lines for candidate in batch for lines in self.code_for(candidate)]
        files = {path: f"F{number}" for number, path in enumerate(sorted({lines.path for lines in code}), 1)}
        passages = list(self._passages([each for each in batch if each.checked.turns or not each.waits]))
        pieces = ["# Notes", *passages] if passages else []
        pieces.append(f"# Changes\n{LEGEND}")
        path = ""
        place = ""
        for name, candidate in by_id.items():
            revision = candidate.revision
            under = one_line(self._redact(" > ".join(revision.section.path[1:] or revision.section.path)), 200)
            if revision.note.path != path:
                path = revision.note.path
                place = ""
                pieces.append(f"## In {path}")
            pieces.append(f"Under {under!r}\n" * (under != place) + self._change(name, candidate, files))
            place = under
        if code:
            pieces += ["# Code", *_files(code, files)]
        if turns:
            pieces += ["# Turns", *map(self._turn, turns)]
        # Leave out the rules about turns when none is shown: they would be a fifth of a short prompt.
        rules = [pack["review"]] if turns or pack.overrides("review") else []
        if self._sources.code:
            rules.append(pack["review-code"])
        reply = pack["review-changes"]
        return ReviewPrompt("\n\n".join([*rules, reply]), "\n\n".join([*pieces, reply]) + "\n", by_id, turns)

    def _passages(self, batch: list[Candidate]) -> Iterator[str]:
        """Yield each note's name, with the passages that the changes stand in."""
        spans: dict[str, list[Span]] = defaultdict(list)
        for candidate in batch:
            spans[candidate.revision.note.path] += self._context(candidate.revision)
        for path, listed in spans.items():
            note = self._sources.notes[path]
            shown = (self._masked(note, start, end).strip("\n") for start, end in _joined(listed, gap=2))
            yield f"Note: {path}\n" + fenced("\n[…]\n".join(shown))

    def _masked(self, note: NoteFile, start: int, end: int) -> str:
        """A span of a note, less the secrets that are found in the whole note."""
        shown = ""
        for first, last in self._sources.secrets(note.text):
            if max(first, start) < min(last, end):
                shown += note.text[start:first] + "[redacted]"
                start = last
        return shown + note.text[start:end]

    def _context(self, revision: Revision) -> list[Span]:
        """What is shown around a change: its section, or else the heading, the opening and the nearest blocks."""
        note = revision.note
        section = revision.section
        if not self._sources.code and len(note.text) <= NOTE_CHARS:
            return [(0, len(note.text))]
        first, last = revision.claim
        inside = [block for block in note.blocks if section.start <= block.start < max(section.end, last)]
        if section.end - section.start <= SECTION_CHARS or not inside:
            return [(section.start, max(section.end, _line_end(note, last)))]
        before = [block for block in inside if block.end < first]
        after = [block for block in inside if block.start > last]
        near = [block for block in inside if block not in before and block not in after]
        beside = [block for block in (*before[:2], *before[-2:], *after[:2]) if block.end - block.start < LINE_CHARS]
        return [(block.start, block.end) for block in (*near, *beside)]

    def _change(self, name: str, candidate: Candidate, files: dict[str, str]) -> str:
        checked = candidate.checked
        cited = [f"{files[each.path]}:{each.first + 1}" for each in checked.code]
        cited += [one_line(excerpt.address, 300) for excerpt in checked.turns]
        label = f"Change {name}" + " (person)" * bool(candidate.waits)
        lines = [label + f", citing {' '.join(dict.fromkeys(cited))}" * bool(cited), self._diff(candidate.revision)]
        if candidate.swap:
            places = [
                f"{each.note.path}: {one_line(self._masked(each.note, *each.claim), 160)}"
                for each in revisions(candidate.changes)
            ]
            label = f"The same name changes in {len(places)} places" + (", such as" if len(places) > PLACES else "")
            lines.append(self._quoted(label, "\n".join(places[:PLACES])))
        if checked.absent:
            lines.append(self._quoted("Searching found", "\n".join(map(self._sources.finding, checked.absent))))
        return "\n".join(lines)

    def _diff(self, revision: Revision) -> str:
        """The sentences that change, shown once, without a table's padding."""
        note = revision.note
        at, last = revision.claim
        shown = ""
        for start, end, new in _hunks(revision):
            old = self._masked(note, start, end)
            shown += self._masked(note, at, start) + f"[-{old}-]" * bool(old) + f"{{+{new}+}}" * bool(new)
            at = end
        shown += self._masked(note, at, last)
        return fenced(re.sub(r"(?<=\S) {2,}", " ", shown))

    def _quoted(self, label: str, text: str) -> str:
        return f"{label}:\n{fenced(self._redact(text))}"

    def _code_for(self, candidate: Candidate) -> list[SourceLines]:
        """The declarations that a change quotes, or else code on its subject, as turns may tell of unmerged work."""
        checked = candidate.checked
        if checked.code and candidate.waits and not checked.turns:
            return [_glimpse(lines) for lines in checked.code]
        if checked.code or not checked.turns or self._sources.code is None:
            return [lines.declaration() for lines in checked.code]
        return [lines.widened() for lines in bearing_lines(candidate.revision, self._sources.code)[:BEARING]]

    def _find_turns(self, candidate: Candidate) -> list[Excerpt]:
        """The cited turns, and as many as fit of those that could overrule them: later ones, and the neighbours."""
        checked = candidate.checked
        edit = checked.edit
        turns = self._sources.turns
        shown = [widened(excerpt, 600, 2000) for excerpt in checked.turns]
        if not checked.turns:
            return shown
        # Later turns count even outside the window: an old session may have been archived late.
        since = min(excerpt.turn.time for excerpt in checked.turns)
        texts = (edit.new_claim, edit.old_claim)
        claims = [Claim(edit.before.path, edit.before.title, text, edit.block) for text in texts]
        found = self._sources.search().find(claims, turns.filters(since=since))
        later = [match.excerpt for matches in found for match in matches]
        beside = [widened(excerpt) for excerpt in later]
        beside += [other for excerpt in checked.turns for other in with_neighbours(turns, excerpt, REACH)]
        beside += [other for excerpt in later for other in with_neighbours(turns, excerpt)]
        room = self._limit // 2
        for excerpt in dict.fromkeys(beside):
            room -= count_tokens(excerpt.text)
            if room >= 0:
                shown.append(excerpt)
        return shown


def _hunks(revision: Revision) -> Iterator[Splice]:
    """Yield the parts of a change, split where it leaves several words as they are."""
    start, end, new = revision.core
    was, now = (re.findall(r"\s+|\S+", text) for text in (revision.note.text[start:end], new))
    kept = [match for match in SequenceMatcher(None, was, now).get_matching_blocks() if match.size >= KEPT_TOKENS]
    old_at = 0
    new_at = 0
    for old_end, new_end, size in [*kept, (len(was), len(now), 0)]:
        first, last = (start + len("".join(was[:at])) for at in (old_at, old_end))
        yield Splice(first, last, "".join(now[new_at:new_end]))
        old_at = old_end + size
        new_at = new_end + size


def _glimpse(lines: SourceLines) -> SourceLines:
    """The quoted lines and the next, which is enough where a person has the last word."""
    if lines.path.endswith("/"):
        return lines
    return lines._replace(end=min(lines.end + 1, lines.first + QUOTE_LINES, len(lines.lines)))


def _line_end(note: NoteFile, at: int) -> int:
    return at + len(note.text[at:].partition("\n")[0])


def _joined(spans: list[Span], gap: int) -> list[Span]:
    """The spans in order, with those that overlap or nearly touch made one."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + gap:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def _files(code: list[SourceLines], names: dict[str, str]) -> Iterator[str]:
    """Yield one fenced block for each file or folder, in which no line is shown twice."""
    for path, whole in sorted({each.path: each.lines for each in code}.items()):
        shown = []
        for first, end in _joined([(each.first, each.end) for each in code if each.path == path], gap=0):
            shown.append(f"[line {first + 1}]")
            lines = filter(None, dedent("\n".join(whole[first:end])).split("\n"))
            shown += [line[:LINE_CHARS] + "…" * (len(line) > LINE_CHARS) for line in lines]
        yield f"{names[path]} {one_line(path, 300)}\n" + fenced("\n".join(shown))
