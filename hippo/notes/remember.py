"""Adding one note, unless another already says the same."""

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from hippo.errors import HippoError
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.notes.places import AGENT_FILES, same_name
from hippo.notes.scope import split_globs
from hippo.settings import Workspace
from hippo.text.words import fold, keywords, printable, well_formed
from hippo.times import iso

MAX_TEXT_CHARS = 100_000
TITLE_CHARS = 70
SAME_WORDS, SAME_MEANING = 0.8, 0.86  # shared keywords (Dice's coefficient), and the sentences' cosine
_COMPARED_BY_MEANING = 24
_CLAUDE_RULES = ".claude/rules"


@dataclass(frozen=True)
class Remembered:
    path: str  # of the new note, or of the one that says it already
    title: str
    created: bool
    redacted: bool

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
    repo: str = "",
    force: bool = False,
) -> Remembered:
    if len(text) + len(title) > MAX_TEXT_CHARS:
        raise HippoError(
            f"the text is longer than the limit of {MAX_TEXT_CHARS:,} characters; keep a note to one topic"
        )
    given = [_clean(part) for part in (text, title, *scope)]
    text, title, *scope = safe = [redact(part) for part in given]
    heading = re.match(r"# +(.+)\n+(?=.)", text)
    if heading and not title:
        title, text = heading[1], text[heading.end() :]
    if not text:
        raise HippoError("there is nothing to remember; give the note's text")
    if not force:
        library.check_repo(repo)
        if twin := _near_duplicate(library, text, repo or library.workspace.repo):
            return Remembered(twin.path, twin.title, False, safe != given)
    title = " ".join(title.split()) or _title_of(text)
    folder = _folder(library.workspace)
    inside = os.path.relpath(folder, library.workspace.root)
    globs = [glob.removeprefix(f"{library.workspace.checkout}/") for item in scope for glob in split_globs(item)]
    # Claude Code reads its own folder by itself, and knows a scope only by this name.
    keys = {"paths" if inside.startswith(_CLAUDE_RULES) else "scope": globs, "repo": _clean(repo)}
    head = "".join(f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items() if value)
    file = _create(folder, title, library, f"---\n{head}updated: {iso(now)[:10]}\n---\n# {title}\n\n{text}\n")
    return Remembered(os.path.relpath(file, library.workspace.root), title, True, safe != given)


def _clean(text: str) -> str:
    return printable(well_formed(text)).strip()


def _title_of(text: str) -> str:
    sentence = " ".join(re.split(r"(?<=\w{3}[.!?])\s|[\n。]", text.lstrip("#->*` \n"))[0].split()).rstrip(".:")
    if len(sentence) > TITLE_CHARS:
        sentence = sentence[:TITLE_CHARS].rsplit(" ", 1)[0].rstrip(",;:") + "…"
    return sentence or "Note"


def _folder(workspace: Workspace) -> Path:
    """The first notes folder, and an agent's own rules folder only if there is no other."""
    if not workspace.notes_dir:
        raise HippoError(f"{workspace.state / 'hippo.toml'}: notes_dir is empty; name a folder for notes")
    names = [os.path.normpath(name.replace("\\", "/")) for name in workspace.notes_dir]
    name = min(names, key=lambda name: name.startswith((".claude/", ".cursor/", ".github/")))
    return workspace.root / Path(name).expanduser()


def _create(folder: Path, title: str, library: Library, content: str) -> Path:
    """The name has only letters, digits and hyphens, so no title leads out of the folder or onto another file."""
    stem = "-".join(re.findall(r"[^\W_]+", fold(title).lower())[:8])[:60].strip("-") or "note"
    taken = {same_name(os.path.basename(path)) for path in (*AGENT_FILES, *(note.path for note in library.notes))}
    folder.mkdir(parents=True, exist_ok=True)
    numbers = count(1)
    while True:
        file = folder / f"{stem}{f'-{number}' if (number := next(numbers)) > 1 else ''}.md"
        if same_name(file.name) in taken:
            continue
        try:
            with file.open("x", encoding="utf-8") as new:
                new.write(content)
        except FileExistsError:
            continue
        except OSError:
            file.unlink(missing_ok=True)  # half a note would be served
            raise
        return file


def _near_duplicate(library: Library, text: str, repo: str) -> Note | None:
    """The served note that has a passage with nearly the same words, or the same meaning."""
    terms, plain = set(keywords(text)), " ".join(text.casefold().split())
    alike: list[tuple[float, str, Note]] = []
    for note in library.notes:
        if not note.servable or note.repo.lower() not in ("", repo.lower()):
            continue
        if plain == " ".join(note.content.casefold().split()):
            return note
        if any(f"|{term}|" in note.terms for term in terms):
            for passage in _passages(note):
                theirs = set(keywords(passage))
                alike.append((2 * len(terms & theirs) / (len(terms) + len(theirs)), passage, note))
    alike = sorted(alike, key=lambda found: -found[0])[:_COMPARED_BY_MEANING]
    if alike and alike[0][0] >= SAME_WORDS:
        return alike[0][2]
    if not alike or (encoder := library.models.encoder) is None:
        return None
    ours, *others = encoder.encode_all([text, *(passage for _, passage, _ in alike)])
    cosines = [float(ours.sentence @ other.sentence) for other in others]
    return alike[cosines.index(max(cosines))][2] if max(cosines) >= SAME_MEANING else None


def _passages(note: Note) -> list[str]:
    """The whole text, each paragraph, and each sentence or list item."""
    blocks = [text for section in note.sections for text in note.paragraphs_of(section)]
    sentences = [part for text in blocks for part in re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n\s*[-*] ", text)]
    return list(dict.fromkeys([note.content, *blocks, *sentences]))
