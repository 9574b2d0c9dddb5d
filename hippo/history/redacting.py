"""Applying today's redaction to what was archived under earlier rules. The caller holds the ingest lock."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from hippo.agents.turn import Turn
from hippo.history.store.archive import IN_LIST, Archive
from hippo.history.store.archiver import Archiver, mark_verified
from hippo.history.store.screen import LABELS, Screen
from hippo.redact import MARK

_CONTEXT_CHARS = 40


class Unredacted(NamedTuple):
    """The stored text that today's rules would change."""

    turns: list[Turn]  # as they would be
    labels: dict[str, str]  # titles and branches, by their stored text
    kinds: Counter[str]  # how many more marks there would be
    samples: dict[str, str]  # by address: the words around its first new mark

    @property
    def is_empty(self) -> bool:
        return not (self.turns or self.labels)

    def summary(self) -> dict[str, object]:
        counts = {"turns": len(self.turns), "labels": len(self.labels), "kinds": dict(self.kinds)}
        return {**counts, "addresses": [turn.address for turn in self.turns]}


def screen_turns(archive: Archive, screen: Screen, max_chars: int | None = None) -> None:
    """Check the unchecked turns, and record those that today's redaction would change. No text is rewritten."""
    redactor = screen.redactor
    through = archive.last_id
    spent = 0
    changed = []
    for turn in archive.after(screen.through):
        if redactor.learn_from(turn.text, archive.call_text(turn)) != turn.text:
            changed.append(turn.id)
        spent += len(turn.text)
        if max_chars is not None and spent > max_chars:
            through = turn.id
            break
    changed += [turn.id for turn in holders_of_learnt(archive, screen, archive.last_id)]
    with archive.db as db:
        db.execute("BEGIN IMMEDIATE")
        record_screening(archive, screen, through, changed)
    mark_verified(archive)


def finder_of(values: Iterable[str]) -> Callable[[bytes], object]:
    """A quick test of whether a text, given as UTF-8, holds any of the values."""
    from ahocorasick_rs import BytesAhoCorasick, Implementation

    finder = BytesAhoCorasick([value.encode() for value in values], implementation=Implementation.DFA)
    return finder.find_matches_as_indexes


def holders_of_learnt(archive: Archive, screen: Screen, through: int) -> Iterator[Turn]:
    """The stored turns up to an id from which the redactor would take a secret that it has just learnt."""
    if screen.redactor.learnt:
        holds_one = finder_of(screen.redactor.learnt)
        ids = [turn_id for turn_id, text in archive.encoded_texts(through) if holds_one(text)]
        turns = archive.turns(ids).values()
        yield from (turn for turn in turns if screen.redactor.secrets.redact(turn.text) != turn.text)


def record_screening(archive: Archive, screen: Screen, through: int, unredacted: list[int]) -> None:
    """Save the secrets that were learnt, and how far the turns are judged with them. The caller commits."""
    rules_are_new = screen.through < LABELS or screen.redactor.learnt
    if rules_are_new and _labels(archive, screen):
        unredacted = [*unredacted, LABELS]
    screen.redactor.known.save()
    screen.redactor.learnt.clear()
    screen.record(max(through, LABELS), unredacted)


def find_unredacted(archive: Archive, screen: Screen) -> Unredacted:
    if screen.through < archive.last_id:
        screen_turns(archive, screen)
    found = Unredacted([], _labels(archive, screen), Counter(), {})
    for turn in archive.select(f"t.id {IN_LIST} ORDER BY s.name, t.ordinal", json.dumps(list(screen.unredacted))):
        stored = turn.text
        turn.text = screen.redactor.secrets.redact(stored, archive.call_text(turn))
        if turn.text != stored:
            found.turns.append(turn)
            found.kinds.update(_kinds(turn.text) - _kinds(stored))
            found.samples[turn.address] = _around_first_change(stored, turn.text)
    return found


def rewrite(archive: Archive, turns: Iterable[Turn], labels: dict[str, str]) -> None:
    """Replace the stored text of these turns, titles and branches. The old bytes stay until the file is vacuumed."""
    archiver = Archiver(archive)
    archiver.begin()
    for turn in turns:
        archiver.replace(turn)
    archiver.write()
    renamed = [(new, old) for old, new in labels.items()]
    archive.db.executemany("UPDATE sessions SET title = ? WHERE title = ?", renamed)
    archive.db.executemany("UPDATE places SET branch = ? WHERE branch = ?", renamed)
    archiver.commit()


def _labels(archive: Archive, screen: Screen) -> dict[str, str]:
    stored = archive.column("SELECT title FROM sessions WHERE title NOT NULL UNION SELECT branch FROM places")
    return {label: redacted for label in stored if (redacted := screen.redactor.secrets.redact(label)) != label}


def _kinds(text: str) -> Counter[str]:
    return Counter(re.findall(MARK, text))


def _around_first_change(stored: str, redacted: str) -> str:
    at = next((at for at, (old, new) in enumerate(zip(stored, redacted, strict=False)) if old != new), 0)
    return redacted[max(0, at - _CONTEXT_CHARS) : at + 2 * _CONTEXT_CHARS]
