"""Adding one note, unless another already says the same."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from hippo.notes.agreement import compare
from hippo.notes.command_globs import GUARD_KEYS, fault_of, globs_in
from hippo.notes.library import Library
from hippo.notes.listing import AGENT_FILES, same_name
from hippo.notes.note import Note
from hippo.notes.rule_folders import holds_skills, rule_folder_of
from hippo.notes.scope import split_globs
from hippo.settings.config import Workspace
from hippo.system.errors import HippoError
from hippo.system.projects import WORKSPACE_FILE
from hippo.system.times import iso_date
from hippo.text.words import fold, one_line, printable, well_formed

MAX_TEXT_CHARS = 100_000
TITLE_CHARS = 70
GuardGlobs = Mapping[str, Sequence[str]]  # by `GUARD_KEYS`
_CLAUDE_RULES = ".claude/rules"


@dataclass(frozen=True)
class Remembered:
    path: str  # of the new note, or of the one that says it already
    title: str
    created: bool
    redacted: bool
    contradicts: str = ""  # the path of a note that says otherwise
    contradicted_text: str = ""
    hint: str = ""  # about a glob that may not mean what was meant

    @property
    def remarks(self) -> str:
        """Lines with the hint and the contradicted note, or "" if there is neither."""
        said = f"It contradicts {self.contradicts}; correct or retire one of them. That says: {self.contradicted_text}"
        return "\n".join(filter(None, [self.hint, self.contradicts and said]))

    def summary(self) -> dict[str, Any]:
        return dict(vars(self))


def remember(
    library: Library,
    text: str,
    redact: Callable[[str], str],
    now: int,
    *,
    title: str = "",
    scope: Sequence[str] = (),
    guard: Mapping[str, object] | None = None,
    repo: str = "",
    force: bool = False,
    personal: bool = False,
) -> Remembered:
    """Redact a text and write it as a new note, unless a note says the same already and `force` is not set."""
    if len(text) + len(title) > MAX_TEXT_CHARS:
        raise HippoError(
            f"the text is longer than the limit of {MAX_TEXT_CHARS:,} characters; keep a note to one topic"
        )
    given = [_clean(part) for part in (text, title, *scope)]
    safe = [redact(part) for part in given]
    redacted = safe != given
    text, title, *scope = safe
    globs = guard_globs(guard or {})
    if globs and "command" not in globs:
        raise HippoError("`unless` and `after` qualify a command; give the command that the rule guards too")
    if any(redact(glob) != glob for some in globs.values() for glob in some):
        raise HippoError("a command's glob holds a secret; put a * in its place")
    if fault := next(filter(None, (fault_of(key, glob) for key in globs for glob in globs[key])), ""):
        raise HippoError(f"nothing was written: the {fault}")
    heading = re.match(r"# +(.+)\n+(?=.)", text)
    if heading and not title:
        title = heading[1]
        text = text[heading.end() :]
    if not text:
        raise HippoError("there is nothing to remember; give the note's text")
    similar = []
    if not force:
        library.check_repo(repo)
        similar = compare(text, library.served_in(repo or library.workspace.repo), library.models)
    # Only a note of the same kind, personal or project, is a duplicate: the two kinds are served in different places.
    alike = (it.note for it in similar if not it.contradicts and it.note.personal == personal)
    if twin := next((note for note in alike if not globs or has_guard(note, globs)), None):
        return Remembered(twin.path, twin.title, created=False, redacted=redacted)
    title = " ".join(title.split()) or title_of(text)
    while True:
        path, content = new_note(
            library, title, text, now, scope=scope, guard=globs, repo=_clean(repo), personal=personal
        )
        if _create(Path(os.path.normpath(library.workspace.root / path)), content, private=personal):
            break
    result = Remembered(path, title, created=True, redacted=redacted)
    for kind, bare in ((key, glob) for key in globs for glob in globs[key] if "*" not in glob and glob[0] != "-"):
        wider = f"*{bare}*" if kind == "unless" else f"{bare}*"  # an exception often names only an argument
        result = replace(result, hint=f"`{bare}` matches only that, with no further arguments; `{wider}` allows any.")
    if other := next((it for it in similar if it.contradicts), None):
        return replace(result, contradicts=other.note.path, contradicted_text=one_line(other.passage, 200))
    return result


def guard_globs(given: Mapping[str, object]) -> dict[str, list[str]]:
    """The globs under the `GUARD_KEYS` of a mapping, each on one line. A key without any is left out."""
    found = {}
    for key in GUARD_KEYS:
        items = value if isinstance(value := given.get(key), list) else [value]
        found[key] = [glob for item in items if isinstance(item, str) for glob in globs_in(_clean(item))]
    return {key: globs for key, globs in found.items() if globs}


def has_guard(note: Note, globs: GuardGlobs) -> bool:
    """Whether a note guards these commands already."""
    return all(set(globs.get(key, ())) <= set(getattr(note, key)) for key in GUARD_KEYS)


def new_note(
    library: Library,
    title: str,
    text: str,
    now: int,
    *,
    scope: Sequence[str] = (),
    guard: GuardGlobs | None = None,
    repo: str = "",
    evidence: Sequence[str] = (),
    personal: bool,
) -> tuple[str, str]:
    """A new note's path, in the form of `Note.path`, and its content. The text must be redacted already."""
    workspace = library.workspace
    folder = library.personal_folder if personal else _folder(workspace)
    inside = str(folder) if personal else os.path.relpath(folder, workspace.root)
    globs = [glob.removeprefix(f"{workspace.checkout}/") for item in scope for glob in split_globs(item)]
    # Claude Code loads `.claude/rules` itself, and reads a rule's scope only from the key `paths`.
    keys = {"paths" if _CLAUDE_RULES in inside else "scope": globs, **(guard or {})}
    keys |= {"repo": repo, "evidence": evidence}
    head = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items() if value)
    others = [note.path for note in library.notes if note.personal == personal]
    path = os.path.normpath(os.path.join(inside, _free_name(folder, title, others)))
    return path, f"---\n{head}updated: {iso_date(now)}\n---\n# {title}\n\n{text}\n"


def _clean(text: str) -> str:
    return printable(well_formed(text)).strip()


def title_of(text: str) -> str:
    """A text's first sentence, shortened to serve as its title."""
    sentence = " ".join(re.split(r"(?<=\w{3}[.!?])\s|[\n。]", text.lstrip("#->*` \n"))[0].split()).rstrip(".:")
    if len(sentence) > TITLE_CHARS:
        sentence = sentence[:TITLE_CHARS].rsplit(" ", 1)[0].rstrip(",;:") + "…"
    return sentence or "Note"


def _folder(workspace: Workspace) -> Path:
    """The first notes folder, and an agent's own folder of rules or skills only if there is no other."""
    if not workspace.notes_dir:
        raise HippoError(f"{workspace.root / WORKSPACE_FILE}: notes_dir is empty; name a folder for notes")
    folders = [workspace.path_of(name) for name in workspace.notes_dir]
    folder = min(
        folders, key=lambda it: (not workspace.allows(it), holds_skills(str(it)), rule_folder_of(f"{it}/") is not None)
    )
    workspace.resolve(folder)
    return folder


def _free_name(folder: Path, title: str, others: list[str]) -> str:
    """An unused file name for a title. It has only letters, digits and hyphens, so it stays in the folder."""
    stem = "-".join(re.findall(r"[^\W_]+", fold(title).lower())[:8])[:60].strip("-") or "note"
    taken = {same_name(os.path.basename(path)) for path in (*AGENT_FILES, *others)}
    names = chain([f"{stem}.md"], (f"{stem}-{number}.md" for number in count(2)))
    return next(name for name in names if same_name(name) not in taken and not os.path.lexists(folder / name))


def _create(file: Path, content: str, *, private: bool) -> bool:
    """Write a new file. Returns False if another process has taken the name."""
    file.parent.mkdir(mode=0o700 if private else 0o777, parents=True, exist_ok=True)
    try:
        with file.open("x", encoding="utf-8") as new:
            new.write(content)
    except FileExistsError:
        return False
    except OSError as error:
        file.unlink(missing_ok=True)  # half a note would be served
        raise HippoError(f"{file}: {error.strerror}") from None
    return True
