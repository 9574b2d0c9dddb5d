"""Finding where a transcript says that its conversation was compacted."""

import re
from collections.abc import Iterator

from hippo.agents.fields import Record, as_record, flag
from hippo.system.times import parse_time

_TYPES = ("compacted", "compaction", "session.compaction_complete")  # Codex's, pi's and Copilot CLI's
# Quotes within a message are escaped, so few lines match, and only those are parsed.
_HINT = re.compile(rb'"(?:isCompactSummary|compacted|compaction|session\.compaction_complete)"')


def compaction_times(path: str, after: int) -> Iterator[int]:
    """When the main conversation of a JSONL file was compacted. Those not `after` its start were copied into a fork."""
    with open(path, "rb") as file:
        for line in filter(_HINT.search, file):
            record = as_record(line)
            if _is_compaction(record) and (time := parse_time(record.get("timestamp"))) and time > after:
                yield time


def _is_compaction(record: Record) -> bool:
    if flag(record.get("isSidechain")):
        return False
    return flag(record.get("isCompactSummary")) or record.get("type") in _TYPES
