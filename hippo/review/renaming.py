"""Putting a new name in the place of an old one, wherever the notes give it as the present one."""

import re
from collections.abc import Iterable, Iterator, Mapping

from hippo.checkout.source import NameSearch
from hippo.notes.note_files import NoteFile
from hippo.review.changes import Change, Splice
from hippo.stale.mentions import is_shaped, mentions_of

_COMPOUND = re.compile(r"(?:--?|[@./])?\w+(?:[-./:@]+\w+)*")
_WORD = re.compile(r"\w+")


def swaps(old: str, new: str) -> Iterator[tuple[str, str]]:
    """If two texts differ only in one name, that name and its successor: whole paths first, then their words."""
    for pattern in (_COMPOUND, _WORD):
        was, now = pattern.findall(old), pattern.findall(new)
        pairs = {pair for pair in zip(was, now, strict=False) if pair[0] != pair[1]}
        if len(was) == len(now) and len(pairs) == 1 and pattern.sub("", old).strip() == pattern.sub("", new).strip():
            name, successor = pairs.pop()
            if is_shaped(name) and any(map(str.isalpha, name)):
                yield name, successor


def is_bare(text: str, name: str) -> bool:
    return text.strip().strip("`").removesuffix("()").rstrip("/") == name


def renamed(text: str, old: str, new: str) -> str:
    for start in reversed(_starts(text, old)):
        text = text[:start] + new + text[start + len(old) :]
    return text


def renaming(notes: Iterable[NoteFile], old: str, new: str, spared: Mapping[str, list[str]]) -> list[Change]:
    """`spared` gives, by note, texts to leave as they are."""
    changes = []
    for note in (note for note in notes if old in note.text):
        kept = [mention.claim for mention in mentions_of(note) if mention.past and old in mention.phrase]
        kept += [found.span() for text in (new, *spared.get(note.path, ())) for found in _all(text, note.text, old)]
        starts = [start for start in _starts(note.text, old) if start >= note.body_start]
        splices = [Splice(at, at + len(old), new) for at in starts if not any(a <= at < b for a, b in kept)]
        if splices:
            changes.append(Change(note, tuple(splices)))
    return changes


def _all(text: str, note: str, name: str) -> Iterable[re.Match[str]]:
    return re.finditer(re.escape(text), note) if name in text else ()


def _starts(text: str, name: str) -> list[int]:
    return [start for _, start, _ in NameSearch([name]).find(text) if text[start - 1 : start] != "-"]
