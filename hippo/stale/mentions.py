"""The names in a note: of files, folders, identifiers, flags, settings and tasks."""

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hippo.checkout.source import declares, line_around
from hippo.notes.claims import claim_spans
from hippo.notes.note_files import NoteFile
from hippo.text.markdown import Block, Span, blocks

PATH, WORD, FLAG, TASK, LABEL = "path", "word", "flag", "task", "label"
SPAN, FENCE, PROSE = "code span", "code block", "prose"
MEANT = re.compile(r"<!--\s*hippo:\s*meant\b.*?-->", re.IGNORECASE)

_CODE_SPAN = re.compile(r"(`+)((?:(?!\1).){1,300})\1", re.DOTALL)
_URL = re.compile(r"\w{1,20}://\S+")
_TOKEN = re.compile(r"[\w@.~/<{$*-](?:[\w@./&<>{}*$-]|::?(?=[^\W\d]))*")
_PLACEHOLDER = re.compile(r"[<>{}*$]|\.\.\.")
_FILE = re.compile(r"[\w.-]*\.[a-z][a-z0-9]{0,5}")
_SHAPED = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[^\W_]_+[^\W_]")
_SHAPED_IN_PROSE = re.compile(r"[a-z]{2,}[A-Z][a-z]\w*|\w*[^\W_]_[^\W_]\w*")
_TASK = re.compile(
    r"(?:^|[&;|$]\s*)\s*(?P<runner>(?:npm|pnpm|yarn|bun|mise|composer|pdm|hatch) run|deno task|make|just|task|rake"
    r"|(?:pnpm|yarn)(?= [\w-]+:\w))\s+(?P<task>[a-z][\w:-]*\w)(?![\w./=*<:-])"
)
_LABEL = re.compile(r'["“]([A-Z][a-z]+(?: [A-Za-z]+){1,5})["”]')  # of a button, say, or a message
_REMARK = re.compile(r"(?:^|\s)(?:#|//)\s")
_BRANCH = re.compile(r"[\s│|]*[├└`+|][─-]{1,3}\s+")
_OPENS_ITEM = re.compile(r"\s*(?:[-*+|]|\d+\.)\s[\s*`]*")
_LOCAL = re.compile(r"\b(?:const|let|var)\s+([a-z]\w*)\s*[:=]")
_PAST = re.compile(
    r"(?i)\b(?:formerly|previously|originally|used to|no longer|renamed|replaced|deprecated|obsolete|superseded|retired"
    r"|moved (?:from|to)|migrated|was|were|(?:we|since|now|been|is|are) (?:removed|deleted|dropped|gone)"
    r"|(?:removed|deleted|dropped) (?:in|on|since)|(?:until|before) \S*\d)\b|\((?:removed|deleted)\)"
)
_AGAINST = re.compile(
    r"(?i)\b(?:instead of|rather than|replaces|there is no|(?:do(?:es)?(?: not|n't)|never) \w+|avoid"
    r"|(?:the|an|its) (?:old|former)|(?<=, )not)\b"
)
_PAST_HEADING = re.compile(r"(?i)\b(?:history|changelog|release notes|migrat\w+ from|upgrading|removed|alternatives)\b")
_EXAMPLE = re.compile(
    r"(?i)\b(?:e\.g\b|examples?\b|for instance|such as|like\b|say\b|suppose|your?\b|if\b|creat|add\b|new\b|will\b|would"
    r"|could|may\b|might|should|planned|future|todo|propos|optional|generat|naming|convention|wrong|bad\b|not\b|never)"
)
_DECISIONS = re.compile(r"(?i)(?:^|/)(?:adrs?|decisions?|decision-records|rfcs?|post-?mortems?|change(?:log|s))[/._-]")
_DECISION_MARKS = re.compile(r"(?im)^(?:kind|type):\s*[\"']?(?:decision|adr)\b|^#+ (?:consequences\s*$|ADR\b)")


@dataclass(frozen=True)
class Mention:
    name: str
    kind: str
    start: int  # in the note's text
    setting: str  # a code span, a code block or prose
    claim: Span
    phrase: str  # the code span or line of code that holds it
    owner: str = ""  # what it belongs to: the object before its dot, its task runner, or its folder in a drawn tree
    heading: str = ""
    past: bool = False  # the note tells of the past or warns against it, or the claim is marked as meant
    example: bool = False  # the claim sounds like an example or a plan, so the name need never have existed
    listed: bool = False  # it opens a list's item or a table's row, or stands in a series with commas

    @property
    def path(self) -> str:
        return posixpath.normpath(posixpath.join(self.owner, self.name)).lstrip("/")


def mentions_of(note: NoteFile) -> list[Mention]:
    text, tree, found = note.text, _Tree(), []
    is_record = bool(_DECISIONS.search(note.path) or _DECISION_MARKS.search(text))
    for block, lead in _with_leads(note):
        is_meant = MEANT.search(lead + text[block.start : block.end]) is not None
        is_history = is_record or _PAST_HEADING.search(block.heading) or _PAST.search(lead)
        for claim in claim_spans(text, block):
            words = _blanked(_CODE_SPAN, text[claim[0] : claim[1]])
            past = bool(is_meant or is_history or _PAST.search(words))
            warning = _AGAINST.search(words)
            example = _EXAMPLE.search(f"{block.heading} {lead} {words}") is not None
            for mention in _mentions_in(text, block, claim, tree):
                warned = warning is not None and claim[0] + warning.start() < mention.start
                mention = replace(mention, heading=block.heading, past=past or warned, example=example)
                found.append(replace(mention, listed=_is_listed(text, mention)))
    # A variable that a code sample declares for itself says nothing of the project.
    variables = {name for mention in found if mention.setting == FENCE for name in _LOCAL.findall(mention.phrase)}
    return [mention for mention in found if mention.setting != FENCE or mention.name not in variables]


def _is_listed(text: str, mention: Mention) -> bool:
    before, after = line_around(text, mention.start, mention.start + len(mention.name))
    in_series = before.rstrip("` ").endswith(",") or after.lstrip("`()").startswith(",")
    in_series = in_series and "|" not in before  # a later column may hold anything, such as spellings to avoid
    return mention.setting != FENCE and (in_series or _OPENS_ITEM.fullmatch(before) is not None)


def _with_leads(note: NoteFile) -> Iterator[tuple[Block, str]]:
    """Each block with the text that speaks for it: the line that opens its list or example, or its table's head."""
    lead, kind = "", ""
    for block in blocks(note.text, note.body_start):
        written = note.text[block.start : block.end]
        follows_mark = kind == "paragraph" and MEANT.fullmatch(lead.strip())
        if block.kind == "heading" or (block.kind == "paragraph" and not follows_mark):
            lead = ""
        elif block.kind == "row" and kind != "row":
            lead += written
        yield block, lead
        if block.kind == "paragraph":
            lead = written if written.rstrip("*_ ").endswith(":") or MEANT.fullmatch(written.strip()) else ""
        kind = block.kind


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: " " * len(found[0]), text)


def line_numbers(text: str, offsets: list[int]) -> list[int]:
    """From 1."""
    starts = [0, *(found.end() for found in re.finditer("\n", text))]
    return [bisect_right(starts, offset) for offset in offsets]


class _Tree:
    """The folders that are open in a drawing of a tree, by the column of their names."""

    def __init__(self) -> None:
        self._open: dict[int, str] = {}

    def folder_of(self, line: str) -> str:
        branch = _BRANCH.match(line)
        column = branch.end() if branch else 0
        name = line[column:].strip().partition(" ")[0]
        if not any(map(str.isalnum, name)):
            return ""
        self._open = {at: folder for at, folder in self._open.items() if at < column}
        folder = "/".join(self._open.values())
        if branch or name.endswith("/"):
            self._open[column] = name.strip("/")
        return folder


def _mentions_in(text: str, block: Block, claim: Span, tree: _Tree) -> Iterator[Mention]:
    written = _blanked(_URL, text[claim[0] : claim[1]])
    if block.kind == "code":
        end = remark.start() if (remark := _REMARK.search(written)) else len(written)
        stretches, folder = [(0, written[:end], FENCE), (end, written[end:], PROSE)], tree.folder_of(written)
    else:
        stretches, folder = [(span.start(2), span[2], SPAN) for span in _CODE_SPAN.finditer(written)], ""
        stretches.append((0, _blanked(_CODE_SPAN, written), PROSE))
    for offset, phrase, setting in stretches:
        for label in _LABEL.finditer(phrase) if setting == PROSE else ():
            yield Mention(label[1], LABEL, claim[0] + offset + label.start(1), setting, claim, phrase)
        tasks = {} if setting == PROSE else {found.start("task"): found for found in _TASK.finditer(phrase)}
        leaf = branch.end() if folder and (branch := _BRANCH.match(phrase)) else None
        for token in _TOKEN.finditer(phrase):
            start = claim[0] + offset + token.start()
            if task := tasks.get(token.start()):
                yield Mention(task["task"], TASK, start, setting, claim, phrase, task["runner"])
            elif token.start() == leaf and not _PLACEHOLDER.search(folder + token[0]):
                yield Mention(token[0], PATH, start, setting, claim, phrase, folder)
            elif setting == FENCE and token[0].isalpha() and token[0].istitle() and declares(phrase[: token.start()]):
                yield Mention(token[0], WORD, start, setting, claim, phrase)
            else:
                for name, kind, at, owner in _read(token[0], setting, phrase.startswith("(", token.end())):
                    yield Mention(name, kind, start + at, setting, claim, phrase, owner)


def _read(token: str, setting: str, called: bool) -> Iterator[tuple[str, str, int, str]]:
    """The names in one run of characters, each with its kind, its offset and its owner."""
    token = token.rstrip(".-")
    if re.fullmatch(r"--[a-z][\w-]+", token):
        yield token, FLAG, 0, ""
        return
    if setting == PROSE and re.fullmatch(r"[A-Z][a-z]+\.js", token):  # a product, such as Node.js
        return
    is_file = not called and _FILE.fullmatch(token.rpartition("/")[2])
    is_path = is_file or ("/" in token and setting != PROSE)
    if is_path and not _PLACEHOLDER.search(token) and re.search(r"\w\w", token):
        yield token, PATH, 0, ""
    elif is_path and (folder := _PLACEHOLDER.split(token)[0].rpartition("/")[0]).count("/"):
        yield folder, PATH, 0, ""
    if setting != PROSE and re.fullmatch(r"[^\W\d]\w*(?:[-:]\w+)+", token):
        yield token, WORD, 0, ""
        return
    if "/" in token:
        return
    for word in re.finditer(r"(?<![\w<{-])[^\W\d]\w{2,}", token):
        shaped = _SHAPED_IN_PROSE.fullmatch(word[0]) if setting == PROSE else _SHAPED.search(word[0])
        if shaped or (setting == SPAN and not is_file):
            yield word[0], WORD, word.start(), token[: word.start()].strip(".:*$")


def is_shaped(name: str) -> bool:
    """Whether a word could be nothing but a name in code."""
    return bool(_SHAPED.search(name) or re.search(r"\w[-:/.]\w", name))
