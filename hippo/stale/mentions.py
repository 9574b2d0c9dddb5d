"""The names in a note: of files, folders, identifiers, flags and tasks."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

from hippo.notes.claims import claim_spans
from hippo.notes.note_files import NoteFile
from hippo.stale.tense import AGAINST, EXAMPLE, GOES_ON, MEANT, OLD, PAST, PAST_HEADING, is_record
from hippo.text.markdown import Block, Span

PATH, WORD, FLAG, TASK = "path", "word", "flag", "task"
SPAN, FENCE, LINK, PROSE = "code span", "code block", "link", "prose"

_URL = re.compile(r"\[[^\[\]]{1,200}\]\(\w{1,20}://[^\s)]+|\w{1,20}://\S+")  # with the words of a link to it
_TOKEN = re.compile(r"[\w@.~/<{$*-](?:[\w@./&<>{}*$-]|(?<!:):(?=[^\W\d]))*")
_WORD = re.compile(r"(?<![\w<{/-])[^\W\d]\w{2,}(?![\w/-])")
_PLACEHOLDER = re.compile(r"[<>{}*$]|\.\.\.")
_FILE = re.compile(r"[\w.-]*\.[a-z][a-z0-9]{0,5}")
_SPACED_PATH = re.compile(r"[\w.-]+/(?:[\w./-]+ )+[\w.-]+\.[a-z]{2,4}")
_COMPOUND = re.compile(r"[@.]?\w+(?:[/.:-]\w+)+")
_IMPORT = re.compile(r"\b(?:from |require\()[\"'](@[\w-]+/[\w-]+)[\"']")
_SHAPED = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[^\W_]_+[^\W_]")
_SHAPED_IN_PROSE = re.compile(r"[a-z]{2,}[A-Z][a-z]\w*|(?:[A-Z][a-z]{4,}){2,}|\w*[^\W_]_[^\W_]\w*")
_COMMAND = re.compile(
    r"(?:^|[&;|$])\s*(?:\w+=\S+ +)*(?P<runner>(?:npm|pnpm|yarn|bun|mise|composer|pdm|hatch) run|deno task"
    r"|make|just|task|rake|pnpm|yarn|npm(?= (?:test|start)\b))(?P<arguments> [^&;|>]+)"
)
_TASK = re.compile(r"(?<= )[a-z][\w:-]*\w(?!\S)")
_RUN_ELSEWHERE = re.compile(r" (?:-[Cfwr]|--(?:directory|dir|file|prefix|workspaces?|filter|cwd))\b")
_CD = re.compile(r"\b(?:cd|pushd) +[\"']?([^\s;&|`\"']+)")
_FOLDER = re.compile(r"`([\w./-]+/)`")
_REMARK = re.compile(r"(?:^|\s)(?:#|//)\s")
_BRANCH = re.compile(r"[\s│|]*[├└`+|][─-]{1,3}\s+")


@dataclass(frozen=True)
class Mention:
    name: str
    kind: str
    start: int  # in the note's text
    setting: str  # a code span, a code block, a link's target or prose
    claim: Span
    phrase: str  # the code span or line of code that holds it
    owner: str  # the object before its dot, its task runner, or its folder in a drawn tree
    folder: str  # where the passage is set: the folder that it has changed to, or that its heading names
    past: bool  # the note tells of the past or warns against it, or the claim is marked as meant
    example: bool  # the claim sounds like an example, a plan or the reader's own project

    @property
    def path(self) -> str:
        return posixpath.normpath(posixpath.join(self.owner, self.name))


class _Name(NamedTuple):
    name: str
    kind: str
    start: int
    owner: str = ""


def mentions_of(note: NoteFile) -> list[Mention]:
    """A note's names, in the order of its blocks."""
    text = note.text
    record = is_record(note)
    of_the_past = [(part.start, part.end) for part in note.sections if any(map(PAST_HEADING.search, part.path))]
    tree = _Tree()
    found = []
    changed_to = ""
    for block, lead in _with_leads(note):
        marked = [(span, SPAN) for span in note.code_spans(block)] + [(span, LINK) for span in note.links(block)]
        is_meant = bool(MEANT.search(lead) or MEANT.search(text, block.start, block.end))
        is_history = record or any(start <= block.start < end for start, end in of_the_past)
        all_past = is_meant or is_history or bool(PAST.search(lead) or OLD.search(lead))
        named = _FOLDER.search(block.heading)
        if block.kind == "heading":
            changed_to = ""
        for claim in claim_spans(text, block):
            stretches = list(_stretches(text, block, claim, marked))
            words_start, words, _ = stretches[-1]
            sequel = GOES_ON.match(text, claim[1]) if block.kind in ("paragraph", "item", "heading") else None
            past = all_past or bool(PAST.search(words) or (sequel and PAST.search(sequel[1])))
            warning = AGAINST.search(words)
            example = EXAMPLE.search(f"{block.heading} {lead} {words}") is not None
            branch_of = tree.folder_of(text[claim[0] : claim[1]]) if block.kind == "code" else ""
            for offset, phrase, setting in stretches:
                if setting in (SPAN, FENCE):
                    for target in _CD.findall(phrase):
                        changed_to = posixpath.normpath(posixpath.join(changed_to, target))
                folder = changed_to or (named[1] if named else "")
                for name, kind, at, owner in _names_in(phrase, setting, branch_of):
                    start = offset + at
                    warned = warning is not None and words_start + warning.start() < start
                    found.append(
                        Mention(name, kind, start, setting, claim, phrase, owner, folder, past or warned, example)
                    )
    return found


def is_shaped(name: str) -> bool:
    """Whether a word could be nothing but a name in code."""
    return bool(_SHAPED.search(name) or re.search(r"\w[-:/.]\w", name))


def _with_leads(note: NoteFile) -> Iterator[tuple[Block, str]]:
    """Each block with the text that speaks for it.

    That is what opens its list or example, its table's head, the items that it is listed under, and a mark above it.
    """
    text = note.text
    lead = ""
    items: dict[int, str] = {}  # by indent
    last = Block("", 0, note.body_start, "")
    for block in note.blocks:
        written = text[block.start : block.end]
        if MEANT.match(written.strip()) and "\n" not in written:
            continue
        indent = len(written) - len(written.lstrip())
        items = {outer: item for outer, item in items.items() if outer < indent}
        if mark := MEANT.search(text, last.end, block.start):
            lead = mark[0]
        elif block.kind in ("heading", "paragraph"):
            lead = ""
        elif block.kind == "row" and last.kind != "row":
            lead += written
        yield block, " ".join([lead, *items.values()])
        if block.kind == "paragraph":
            last_sentence = text[slice(*max(claim_spans(text, block), default=(0, 0)))]
            lead = MEANT.sub("", written if written.rstrip("*_ ").endswith(":") else last_sentence)
        elif block.kind == "item":
            items[indent] = MEANT.sub("", written)
        last = block


def _stretches(text: str, block: Block, claim: Span, marked: list[tuple[Span, str]]) -> Iterator[tuple[int, str, str]]:
    """A claim's parts, each with its offset and setting. The last is its prose, with the other parts blanked."""
    first, last = claim
    written = _URL.sub(lambda url: " " * len(url[0]), text[first:last])
    if block.kind == "code":
        end = remark.start() if (remark := _REMARK.search(written)) else len(written)
        yield first, written[:end], FENCE
        yield first + end, written[end:], PROSE
        return
    for (start, end), setting in marked:
        if first <= start < last:
            phrase = written[start - first : end - first]
            yield start, phrase, setting
            written = written[: start - first] + " " * len(phrase) + written[end - first :]
    yield first, written, PROSE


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


def _names_in(phrase: str, setting: str, branch_of: str) -> Iterator[_Name]:
    if setting == LINK:
        target = unquote(re.split("[#?]", phrase)[0])
        if target.strip("./ ") and ":" not in target and "\0" not in target:
            yield _Name(target, PATH, 0)
        return
    if setting == SPAN and _SPACED_PATH.fullmatch(phrase):
        yield _Name(phrase, PATH, 0)
    if setting == SPAN and _COMPOUND.fullmatch(phrase):  # a branch, a package, a header or a file made at run time
        yield _Name(phrase, WORD, 0)
    if setting == FENCE and (imported := _IMPORT.search(phrase)):
        yield _Name(imported[1], WORD, imported.start(1))
    tasks = {} if setting == PROSE else {task.start: task for task in _tasks_in(phrase)}
    leaf = branch.end() if branch_of and (branch := _BRANCH.match(phrase)) else None
    for token in _TOKEN.finditer(phrase):
        if task := tasks.get(token.start()):
            yield task
        elif token.start() == leaf and not phrase.startswith((":", "("), token.end()):
            if not _PLACEHOLDER.search(branch_of + token[0]):
                yield _Name(token[0], PATH, token.start(), branch_of)
        elif setting != PROSE or not (token[0].isalpha() and token[0][1:].islower()):
            yield from _read(token, setting)


def _tasks_in(line: str) -> Iterator[_Name]:
    for command in _COMMAND.finditer(line):
        if not _RUN_ELSEWHERE.search(command["arguments"]):
            tasks = list(_TASK.finditer(line, *command.span("arguments")))
            # Only make takes several. For the others, what follows is the task's own arguments.
            for task in tasks if command["runner"] == "make" else tasks[:1]:
                if command["runner"] == "make" or task.start() == command.start("arguments") + 1:
                    yield _Name(task[0], TASK, task.start(), command["runner"])


def _read(found: re.Match[str], setting: str) -> Iterator[_Name]:
    """The names in one run of characters."""
    token = found[0].rstrip(".-")
    start = found.start()
    if re.fullmatch(r"--[a-z][\w-]+", token):
        yield _Name(token, FLAG, start)
        return
    if setting == PROSE and re.fullmatch(r"[A-Z][a-z]+\.js", token):  # a product, such as Node.js
        return
    called = found.string.startswith("(", found.end())
    path = token.partition(":")[0]  # a line or a member may follow
    is_file = not called and _FILE.fullmatch(path.rpartition("/")[2])
    is_path = (is_file or ("/" in path and setting != PROSE)) and not path.startswith(("/", "~"))
    if is_path and not _PLACEHOLDER.search(path) and re.search(r"\w\w", path):
        yield _Name(path, PATH, start)
    elif is_path and (folder := _PLACEHOLDER.split(path)[0].rpartition("/")[0]).count("/"):
        yield _Name(folder, PATH, start)
    skipped = len(path) if "/" in path else 0
    for word in _WORD.finditer(token, skipped):
        shaped = _SHAPED_IN_PROSE.fullmatch(word[0]) if setting == PROSE else _SHAPED.search(word[0])
        declared = found.string.endswith(("class ", "type ", "interface ", "struct ", "enum "), 0, start)
        if shaped or (setting == SPAN and (called or word[0][0].isupper())) or (setting == FENCE and declared):
            yield _Name(word[0], WORD, start + word.start(), token[skipped : word.start()].strip(".:*$"))
