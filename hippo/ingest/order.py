"""The order in which new files are read. It decides which session a copied turn belongs to: the earliest."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from hippo.ingest.sources import Source
from hippo.store.turn import Turn
from hippo.transcripts.formats import Transcript


def originals_first(sources: list[Source]) -> list[Source]:
    """Exports, since they carry addresses; files under way; then new files by the time of their first turn."""
    if len(sources) < 2:
        return sources
    openings: dict[tuple[int, int, bytes], list[Source]] = defaultdict(list)
    for source in sources:
        first = None if source.offset else next(_turns(source), None)
        if first is None:
            openings[1, 0, b""].append(source)
        else:
            openings[0 if first.ordinal >= 0 else 2, first.time, first.identity].append(source)
    ordered = []
    for (_, _, identity), group in sorted(openings.items()):
        ordered += sorted(group, key=_course) if identity and len(group) > 1 else sorted(group)
    return ordered


def _course(source: Source) -> tuple[bool, list[int], str]:
    """Among files that open with the same turn, the original is unmarked, and ends or goes its own way first."""
    turns = [(turn.time, bool(turn.aliases)) for turn in islice(_turns(source), 100_000)]
    return bool(turns) and turns[0][1], [time for time, _ in turns], source.path


def _turns(source: Source) -> Iterator[Turn]:
    with suppress(OSError), open(source.path, "rb") as file:  # reading it in earnest reports the error
        for items in Transcript(source.path, file, 0, {}, Counter()):
            yield from (item for item in items if isinstance(item, Turn))
