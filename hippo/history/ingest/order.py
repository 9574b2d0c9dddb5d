"""The order in which new files are read. It decides which session a copied turn belongs to: the earliest."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from hippo.agents.export import EXPORT
from hippo.agents.table import is_database
from hippo.agents.transcripts import open_transcript
from hippo.agents.turn import Turn, parent_of
from hippo.history.ingest.sources import Source

_EXPORT, _UNDER_WAY, _NEW, _HOMELESS = range(4)
_COMPARED_TURNS = 100_000


class _Opening(NamedTuple):
    """A file's first turn, without its text."""

    time: int
    identity: bytes
    aliases: tuple[bytes, ...]
    is_subagent: bool
    is_fork: bool  # the file names a parent, or its bookkeeping shows that it was begun well after that turn


def originals_first(sources: list[Source]) -> list[Source]:
    """The files in the order to read them: exports, then files under way, then new ones by their first turn."""
    if len(sources) < 2:
        return sources
    groups: dict[tuple[int, int, bytes], list[Source]] = defaultdict(list)
    openings: dict[Source, _Opening] = {}
    for source in sources:
        state: dict[str, Any] = {}
        first = None if source.offset or is_database(source.path) else next(_turns(source, state), None)
        if state.get("format") == EXPORT.name:
            groups[_EXPORT, -source.mtime, b""].append(source)  # the latest knows the most about what was forgotten
        elif first is None:
            groups[_UNDER_WAY, source.unread, b""].append(source)
        elif "cwd" in state and not first.cwd:
            groups[_HOMELESS, first.time, b""].append(source)  # the others may name its folder
        else:
            fork = state.get("begun", 0) > first.time + 60_000 or bool(state.get("parent") or state.get("copied_from"))
            is_subagent = parent_of(first.session) != first.session
            openings[source] = _Opening(first.time, first.identity, first.aliases, is_subagent, fork)
    copied_from = {alias: opening.identity for opening in openings.values() for alias in opening.aliases}
    lineages = {source: _lineage(opening.identity, copied_from) for source, opening in openings.items()}
    for source, opening in openings.items():
        groups[_NEW, opening.time, lineages[source][-1]].append(source)

    def seniority(source: Source) -> tuple[object, ...]:
        """A sort key for files that open with the same turn. The original names no parent, and diverges first."""
        opening = openings[source]
        course = [turn.time for turn in islice(_turns(source, {}), _COMPARED_TURNS)]
        return len(lineages[source]), bool(opening.aliases), opening.is_subagent, opening.is_fork, course, source.path

    ordered = []
    for (kind, _, _), group in sorted(groups.items()):
        ordered += sorted(group, key=seniority) if kind == _NEW and len(group) > 1 else sorted(group)
    return ordered


def _lineage(identity: bytes, copied_from: dict[bytes, bytes]) -> list[bytes]:
    """An identity and those that it was copied from, back to the original. A fork names only its parent's."""
    chain = [identity]
    while (identity := copied_from.get(identity, identity)) not in chain:
        chain.append(identity)
    return chain


def _turns(source: Source, state: dict[str, Any]) -> Iterator[Turn]:
    with suppress(OSError), open_transcript(source.path) as transcript:  # the ingest itself reports the error
        for items in transcript:
            state.update(transcript.state)
            yield from (item for item in items if isinstance(item, Turn))
