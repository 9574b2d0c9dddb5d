"""Whether evidence supports a change so plainly that it may be made with no person.

The evidence must be one statement, in the code or from someone who would know, that is about the claim's own subject
and holds all that the change brings in. Whatever cannot be known to be that waits for a person: nothing here refuses.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

from hippo.agents.shell import simple_commands
from hippo.agents.turn import SUBAGENT, Turn
from hippo.checkout.source import in_comment, is_test
from hippo.notes.agreement import NEGATION, disagree
from hippo.notes.note_files import NoteFile
from hippo.review.anchors import TOKEN, claims_around, trimmed
from hippo.review.changes import NoteChange, Splice
from hippo.review.code import Code, SourceLines, is_code
from hippo.review.evidence import RETRACTION, ProjectTurns
from hippo.stale.mentions import is_shaped
from hippo.text.markdown import Section, Span
from hippo.text.names import identifiers, mentions, possible_paths
from hippo.text.own_words import own_words
from hippo.text.spans import sentences_by_line
from hippo.text.values import numbers, readings
from hippo.text.words import keywords, one_line, stems

REACH = 300  # turns on each side of a cited one that are looked through
NAME = re.compile(r"(?:--?|[@./])?\w+(?:[-./:@]+\w+)*")
_UNSETTLED = re.compile(
    r"(?i)[?？]|\b(?:should|shall|could|would|might|may|can|will|if|whether|maybe|perhaps|probably|suppose|try|think"
    r"|what about|how about|(?:suggest|propos|recommend|consider|wonder|plan|idea|option)(?:e|s|es|ed|ing|ning|al)?)\b"
    r"|['’](?:d|ll)\b"
)
# An agent's report differs from its advice in saying what is or has been, or in opening as "Merged." does.
_DONE = re.compile(r"(?i)(?:done|\w{3,}ed)\b")
_REPORTS = re.compile(r"(?i)\b(?:now|no longer|is|are|was|were|been|have|has|\w{3,}ed)\b|^from\b|['’]ve\b")
_DECLINES = re.compile(r"(?i)\b(?:nope|nah|keep|stays?|stick|leave|stop|wait|hold off|wrong)\b")
_CLAUSE_BREAK = re.compile(r"[,;:(—]\s*(?!\d)|\s(?:and|but|with)\s")


@dataclass(frozen=True)
class Revision:
    """One splice of a note, seen as a claim that gives way to another."""

    note: NoteFile
    splice: Splice

    @cached_property
    def core(self) -> Splice:
        """The words that really change."""
        return trimmed(self.note, self.splice)

    @cached_property
    def claim(self) -> Span:
        return claims_around(self.note, self.core.start, self.core.end)

    @cached_property
    def section(self) -> Section:
        return [each for each in self.note.sections if each.start <= self.core.start][-1]

    @property
    def old(self) -> str:
        return self.note.text[slice(*self.claim)]

    @property
    def new(self) -> str:
        text = self.note.text
        return text[self.claim[0] : self.core.start] + self.core.text + text[self.core.end : self.claim[1]]

    def belongs_with(self, other: "Revision") -> bool:
        """Whether two revisions change one sentence, or a heading and its body."""
        if self.note is not other.note or self.section != other.section:
            return False
        headings = [block for block in self.note.blocks if block.kind == "heading"]
        in_heading = any(block.start <= each.core.start <= block.end for block in headings for each in (self, other))
        return in_heading or (self.claim[0] < other.claim[1] and other.claim[0] < self.claim[1])

    @cached_property
    def in_code(self) -> bool:
        """Whether it touches a code block or inline code."""
        start, end, text = self.core
        blocks = [block for block in self.note.blocks if block.start <= end and start <= block.end]
        spans = [span for block in blocks for span in self.note.code_spans(block)]
        return "`" in text or any(b.kind == "code" for b in blocks) or any(a <= end and start <= b for a, b in spans)

    @cached_property
    def flips(self) -> bool:
        """Whether it adds or drops a negation, or swaps opposites such as "before" and "after"."""
        old, new = (re.sub(r"`[^`]*`|\d+", "0", text.casefold()) for text in (self.old, self.new))
        old_figures, new_figures = (re.sub(r"\w+", _without_figure, text) for text in (old, new))
        return len(NEGATION.findall(old)) != len(NEGATION.findall(new)) or disagree(new_figures, old_figures)

    @cached_property
    def brought(self) -> "Values":
        return Values.between(self.old, self.new, with_words=self.flips)

    @cached_property
    def dropped(self) -> "Values":
        return Values.between(self.new, self.old, with_words=self.flips)

    @cached_property
    def lost_names(self) -> list[str]:
        """The names of code that it takes out, as they are written."""
        coded = identifiers(self.old) - identifiers(self.new)
        was, now = (NAME.findall(re.sub(r":\d+\b", "", text)) for text in (self.old, self.new))
        found = [name for name in was if name not in now]
        names = [name for name in found if name.casefold().lstrip("./@") in coded or (self.in_code and is_shaped(name))]
        return list(dict.fromkeys(name for name in names if re.search(r"[^\W\d]{2}", name) and not name[0].isdigit()))

    @cached_property
    def subject(self) -> set[str]:
        """The words that say what the claim is about: those that stay, less a changed figure's unit."""
        units = {stem for figure, stem in pairwise(stems(self.old)) if numbers(figure).keys() & self.dropped.figures}
        return (_words(self.old) & _words(self.new)) - units

    @cached_property
    def topic(self) -> set[str]:
        """The subject, with the words of the title and the headings above."""
        return self.subject | _words(" ".join([self.note.title, *self.section.path]))


def revisions(changes: Sequence[NoteChange]) -> list[Revision]:
    return [Revision(change.before, splice) for change in changes for splice in change.splices]


@dataclass(frozen=True)
class Values:
    """What one wording of a claim says and another does not."""

    figures: frozenset[str]
    names: frozenset[str]
    words: frozenset[str]

    @classmethod
    def between(cls, other: str, own: str, *, with_words: bool) -> "Values":
        """Plain words count only where nothing else differs, or `with_words`, as a correction may reword a little."""
        figures = frozenset(numbers(own) - numbers(other))
        names = frozenset(identifiers(own) - identifiers(other))
        words = _words(own) - _words(other) if with_words or not (figures or names) else ()
        return cls(figures, names, frozenset(words))

    def __bool__(self) -> bool:
        return bool(self.figures or self.names or self.words)

    def _found_in(self, text: str) -> Iterator[bool]:
        lower = text.casefold()
        yield from (figure in readings(text) for figure in self.figures)
        yield from (has_name(lower, name) for name in self.names)
        yield from (word in keywords(text) for word in self.words)

    def all_in(self, text: str) -> bool:
        return all(self._found_in(text))

    def any_in(self, text: str) -> bool:
        return any(self._found_in(text))


def has_name(lower: str, name: str) -> bool:
    """Whether a lower-case text has a name, or each of its parts: `cache.Store` is `Store` in the package `cache`."""
    parts = re.split(r"\.|::", name.removeprefix("--"))  # many parsers declare a flag without its dashes
    return mentions(lower, name) or all(mentions(lower, part) for part in parts)


def _words(text: str) -> set[str]:
    return {term for term in keywords(text) if not numbers(term)}


def _without_figure(word: re.Match[str]) -> str:
    return "0" if numbers(word[0]) else word[0]


def why_it_waits(
    changes: Sequence[NoteChange],
    quoted: Sequence[SourceLines],
    said: Sequence[Turn],
    code: Code | None,
    turns: ProjectTurns,
) -> str:
    """Why a person must decide on a small change that cites these lines and turns, or "" if nobody need.

    A change with several places is a rename. The code must support it in each of them, or turns in one.
    """
    places = revisions(changes)
    if not all(revision.brought or revision.flips for revision in places):
        return "nothing in the evidence can show that this wording is right"
    if code and all(_code_states(revision, quoted, code) for revision in places):
        doubts = (
            _name_that_lives_on(each, quoted, code) or _figure_that_lives_on(each, quoted, code) for each in places
        )
        return next(filter(None, doubts), "")
    if not said:
        return "the quoted code does not state the new text, of this subject"
    if any(revision.note.instructs and not _only_changes_a_figure(revision) for revision in places):
        return "it rests on turns, and alters a rule or a command that agents follow"
    revision = next((each for each in places if any(_turn_states(each, turn, turns, code) for turn in said)), None)
    if revision is None:
        return "no cited turn states it as a settled fact about this subject"
    if code and (name := next((each for each in revision.lost_names if is_shaped(each) and not code.lacks(each)), "")):
        return f"the code still has {one_line(name, 60)}"
    if code and (line := _contradicting(revision, code)):
        return f"{line.path}:{line.end} seems to say otherwise"
    return ""


def _running(lines: SourceLines) -> str:
    """The lines without their comments."""
    kept = []
    for line in lines.text.split("\n"):
        marks = (found.start() for found in re.finditer(r"[#/<*;-]", line[:300]))
        kept.append(line[: next((at for at in marks if in_comment(line[: at + 4])), len(line))])
    return "\n".join(kept)


def _code_states(revision: Revision, quoted: Sequence[SourceLines], code: Code) -> bool:
    """Whether the quoted lines hold what a change brings in, where the code is about the same thing."""
    quoted = [lines for lines in quoted if is_code(lines.path)]
    brought = revision.brought
    if revision.flips or not quoted:  # no search for words shows whether code does a thing, or does not
        return False
    stated = "\n".join(f"{lines.path}\n{_running(lines)}" for lines in quoted)
    near = "\n".join(f"{lines.path}\n{lines.widened().text}" for lines in quoted)
    in_files = "\n".join(f"{lines.path}\n{_running(lines.whole())}" for lines in quoted).casefold()
    if not Values(brought.figures, frozenset(), brought.words).all_in(stated):
        return False
    if not all(has_name(in_files, name) for name in brought.names):
        return False
    succeeds = brought.names and revision.lost_names and any(map(code.lacks, revision.lost_names))
    # A heading is shared by all the claims under it, so it names the subject only of one that has no words of its own.
    return bool(succeeds or (revision.subject or revision.topic) & _words(near))


def _name_that_lives_on(revision: Revision, quoted: Sequence[SourceLines], code: Code) -> str:
    """A reason if the code still has a name that a change replaces, as the claim may be about that other place.

    There is none if the section says where it means: in a cited file, and in none that has the name.
    """
    text = revision.note.text[revision.section.start : revision.section.end]
    paths = [path.rstrip("/") for path in possible_paths(text) if "/" in path or "." in path]
    places = [place for path in paths for place in code.checkout.ending_in(path)]
    is_cited = any(f"{posixpath.normpath(lines.path)}/".startswith(f"{at}/") for lines in quoted for at in places)
    cited = {lines.path for lines in quoted}

    def lives_on(name: str) -> bool:
        if is_shaped(name):
            return not code.lacks(name)
        # The cited file may well use a plain word, such as a task's name, for something else.
        return any(code.lines_with([name], lambda path, line: path not in cited and mentions(line, name)))

    for name in filter(lives_on, revision.lost_names):
        if not is_cited or any(code.has(name, place) for place in places):
            return f"the code still has {one_line(name, 60)}"
    return ""


def _figure_that_lives_on(revision: Revision, quoted: Sequence[SourceLines], code: Code) -> str:
    """A reason if a line of code that is as much to the point as the quoted ones still gives the old figure."""
    if not revision.dropped.figures or revision.lost_names:
        return ""

    def fit(lines: SourceLines) -> int:
        return len(revision.topic & _words(f"{lines.path} {lines.text}"))

    for lines in bearing_lines(revision, code):
        is_old = revision.dropped.all_in(_running(lines)) and not revision.brought.any_in(lines.text)
        if is_old and not is_test(lines.path) and fit(lines) >= max(map(fit, quoted)):
            return f"{lines.path}:{lines.end} seems to say otherwise"
    return ""


def _only_changes_a_figure(revision: Revision) -> bool:
    """Whether all that changes is figures in prose, and none of them can be a command's argument or a version."""
    old, new = ([_without_figure(word) for word in TOKEN.finditer(text)] for text in (revision.old, revision.new))
    prose = re.sub(r"`[^`]*`", "", f"{revision.old} {revision.new}")
    is_argument = re.search(r"(?<!\S)--?[^\W\d]|[^\W\d]\d|[=@:/]\d|\d\.\d+\.\d", re.sub(r"\d:\d", "", prose))
    return old == new and not (revision.in_code or revision.brought.names or is_argument)


def _turn_states(revision: Revision, turn: Turn, turns: ProjectTurns, code: Code | None) -> bool:
    """Whether a turn, from someone who would know, states a change as a fact that was not declined."""
    earlier = turns.between(turn.session, turn.position - REACH, turn.position - 1)
    text = own_words(turn.text) if turn.role == "user" else turn.text
    lead_up = "\n".join([*(other.text for other in earlier[-8:]), text])
    asserting = [each for each in _sentences(text) if _asserts(each, revision)]
    stating = [each for each in asserting if _is_about(each, revision, lead_up, code)]
    if not stating:
        return False
    rest = _sentences(text.rpartition(stating[-1])[2]) if turn.spoken else []
    if any(_refusal_in(sentence) and _takes_back(sentence, revision) for sentence in rest):
        return False
    if turn.role == "assistant" and not (_DONE.match(text) or any(map(_REPORTS.search, stating))):
        return False
    return _would_know(turn, earlier, revision, turns) and not _is_declined(turn, revision, turns)


def _sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentences_by_line(text, 0, len(text))]


def _asserts(sentence: str, revision: Revision) -> bool:
    """Whether a sentence says what a change brings in, and does not ask, suggest or deny it."""
    if not revision.brought.all_in(sentence) or _UNSETTLED.search(re.sub(r"`[^`]*`", "", sentence)):
        return False
    clauses = [clause for clause in _CLAUSE_BREAK.split(sentence) if revision.brought.any_in(clause)] or [sentence]
    denies = any(NEGATION.search(clause.casefold()) for clause in clauses)
    is_denial = bool(NEGATION.search(revision.new.casefold()))
    return denies == is_denial if revision.flips else is_denial or not denies


def _is_about(sentence: str, revision: Revision, lead_up: str, code: Code | None) -> bool:
    """Whether a sentence has the claim's subject, and not a namesake of it.

    One shared word is enough if it is half of the subject, the old value was just spoken of, or the code gives that
    word the new value.
    """
    shared = revision.topic & _words(sentence)
    if _is_qualified_otherwise(sentence, revision, step=1):
        return False
    if len(shared) != 1:
        return bool(shared)
    is_half = len(revision.subject & shared) * 2 >= len(revision.subject)
    if _is_qualified_otherwise(sentence, revision, step=-1):
        return False
    if is_half or revision.dropped.any_in(lead_up):
        return True
    running = map(_running, bearing_lines(revision, code) if code else ())
    return any(shared <= revision.subject & _words(line) and revision.brought.all_in(line) for line in running)


def _is_qualified_otherwise(sentence: str, revision: Revision, step: int) -> bool:
    """Whether a word of the subject has another word before it, or with a `step` of -1 after it, than in the claim.

    "The preheat timer" is not "the cooldown timer".
    """
    words = _words(sentence)
    others = words - revision.topic - _words(f"{revision.old} {revision.new}")
    prose = stems(re.sub(r"`[^`]*`", " the ", revision.old))
    ours = {noun: word for word, noun in pairwise(prose[::step]) if {word, noun} <= revision.subject}
    theirs = pairwise(stems(sentence)[::step])
    return any(word in others and noun in ours and ours[noun] not in words for word, noun in theirs)


def _is_person(turn: Turn) -> bool:
    """Whether the person said this. A subagent's prompts are written by an agent."""
    return turn.role == "user" and SUBAGENT not in turn.session and not turn.parent


def _would_know(turn: Turn, earlier: list[Turn], revision: Revision, turns: ProjectTurns) -> bool:
    """Whether a turn is the person's, an agent's report of its own work, or the output of a command in the note."""
    if turn.role == "tool_result":
        commands = (command.words[:2] for command in simple_commands(turns.call_of(turn)))
        known = [words for words in commands if len(words) == 2 and words[0] != "cd" and words[1][:1] != "-"]
        return not turns.is_fetched(turn) and any(" ".join(words) in _code_of(revision.note) for words in known)
    if turn.role != "assistant":
        return _is_person(turn)
    asked = max((at for at, other in enumerate(earlier) if other.role == "user"), default=0)
    has_worked = any(other.role == "tool_call" for other in earlier[asked:])
    sources = [other for other in earlier if other.role == "tool_result" and revision.brought.all_in(other.text)]
    return has_worked and not any(map(turns.is_fetched, sources))


def _code_of(note: NoteFile) -> str:
    """A note's code blocks and inline code."""
    spans = [(block.start, block.end) for block in note.blocks if block.kind == "code"]
    spans += [span for block in note.blocks for span in note.code_spans(block)]
    return "\n".join(note.text[start:end] for start, end in spans)


def _is_declined(turn: Turn, revision: Revision, turns: ProjectTurns) -> bool:
    """Whether the person's answer turns a statement down, or they later give the old value again."""
    later = turns.between(turn.session, turn.position + 1, turn.position + REACH, spoken=True)
    answers = [other for other in later if other.role == "user" or (other.role == "tool_result" and other.is_error)]
    if answers and turn.role != "tool_result":
        opening = "".join(_sentences(own_words(answers[0].text))[:1]).casefold()
        is_bare = len(_words(opening) - revision.topic) <= 3  # with more words, it has a subject of its own
        refuses = _refusal_in(opening)
        # A bare "no" answers the last thing that the agent said, but "undo that" may reach further back.
        is_next = later.index(answers[0]) <= (turn.role == "user")
        if is_bare and refuses and (is_next or RETRACTION.search(opening)):
            return True
        if is_next and turn.role == "assistant" and refuses and refuses.start() < 10:
            return True
        if is_next and revision.dropped.any_in(opening) and not revision.brought.any_in(opening):
            return True
    return any(
        revision.topic & _words(sentence) and _takes_back(sentence, revision)
        for answer in answers
        for sentence in _sentences(own_words(answer.text))
    )


def _refusal_in(sentence: str) -> re.Match[str] | None:
    return NEGATION.search(sentence.casefold()) or _DECLINES.search(sentence) or RETRACTION.search(sentence)


def _takes_back(sentence: str, revision: Revision) -> bool:
    if revision.brought.any_in(sentence):
        return bool(NEGATION.search(sentence.casefold()) or RETRACTION.search(sentence))
    is_on_subject = len(revision.topic & _words(sentence)) > 1
    return revision.dropped.any_in(sentence) or bool(is_on_subject and RETRACTION.search(sentence))


def bearing_lines(revision: Revision, code: Code) -> list[SourceLines]:
    """The lines of code that give a claim's subject a value: the old one, the new one, or another figure."""
    spelt = keywords(revision.old)
    words = sorted({word for term in revision.subject for word in (term, spelt[term]) if len(word) > 2})

    def bears(path: str, line: str) -> bool:
        shared = len(revision.topic & _words(f"{line} {path}"))
        if revision.dropped.any_in(line) or revision.brought.any_in(line):
            return shared > 0
        return shared > 1 and bool(revision.dropped.figures and re.search(r"[=:]\s*[\"']?\d", line))

    found = islice(code.lines_with(words, bears), 200)
    return sorted(found, key=lambda lines: -len(revision.topic & _words(lines.text)))


def _contradicting(revision: Revision, code: Code) -> SourceLines | None:
    """A line that gives the subject another value than the new one, unless a line that is more to the point agrees."""

    def fit(lines: SourceLines) -> tuple[int, bool, bool]:
        agrees = revision.brought.any_in(_running(lines))
        return len(revision.topic & _words(lines.text)), revision.dropped.any_in(lines.text) and not agrees, agrees

    best = max(bearing_lines(revision, code), key=fit, default=None)
    return None if best is None or fit(best)[2] else best
