"""The table of formats, and one file read through whichever of them its content shows."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

from hippo.agents.claude_code import ClaudeCode
from hippo.agents.codex import Codex
from hippo.agents.export import Export
from hippo.agents.lines import Lines, Record
from hippo.agents.reader import Item, Reader, label

FORMATS: dict[str, type[Reader]] = {reader.name: reader for reader in (Export, ClaudeCode, Codex)}


class Transcript:
    """Yields the items of each line in turn. Between lines, `lines.offset` and `state` are a point to resume."""

    def __init__(self, path: str, file: IO[bytes], offset: int, state: dict[str, Any], skipped: Counter[str]) -> None:
        self.lines = Lines(file, offset, skipped, document=path.lower().endswith(".json"))
        self.state = state
        self.skipped = skipped
        self._unclaimed: list[str] = []
        self._filename = label(os.path.basename(path))
        self._modified = max(1, os.fstat(file.fileno()).st_mtime_ns // 1_000_000)

    def __iter__(self) -> Iterator[list[Item]]:
        reader = self._reader()
        for records in self.lines:
            items: list[Item] = []
            while records:  # emptied on the way, so that a huge record is let go before the next is read
                if reader := reader or self._recognise(records[0]):
                    items += reader.read(records[0])
                del records[0]
            yield items

    def _recognise(self, record: Record) -> Reader | None:
        """Files open with bookkeeping, some of it unknown, so the first record that is known decides."""
        self.state["format"] = next((name for name, kind in FORMATS.items() if kind.recognises(record)), None)
        if reader := self._reader():
            for kind in self._unclaimed:
                reader.unknown("record", kind)
        elif "type" in record and len(self._unclaimed) < 1000:
            self._unclaimed.append(label(record["type"]))
        return reader

    def _reader(self) -> Reader | None:
        kind = FORMATS.get(self.state.get("format", ""))
        return kind(self._filename, self._modified, self.state, self.skipped) if kind else None
