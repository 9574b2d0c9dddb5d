"""The table of formats, and one file read through whichever of them its content shows."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

from hippo.transcripts.claude_code import ClaudeCode
from hippo.transcripts.codex import Codex
from hippo.transcripts.export import Export
from hippo.transcripts.lines import Lines, Record
from hippo.transcripts.reader import Item, Reader
from hippo.words import well_formed

FORMATS: dict[str, type[Reader]] = {reader.name: reader for reader in (Export, ClaudeCode, Codex)}


class Transcript:
    """Yields the items of each record in turn. Between records, `lines.offset` and `state` are a point to resume."""

    def __init__(self, path: str, file: IO[bytes], offset: int, state: dict[str, Any], skipped: Counter[str]) -> None:
        self.lines = Lines(file, offset, skipped, document=path.lower().endswith(".json"))
        self.state = state
        self.skipped = skipped
        self._filename = well_formed(os.path.basename(path))
        self._modified = max(1, os.fstat(file.fileno()).st_mtime_ns // 1_000_000)

    def __iter__(self) -> Iterator[list[Item]]:
        reader = self._reader()
        unclaimed: list[Record] = []
        for record in self.lines:
            if reader is None:
                # Files open with bookkeeping, some of it unknown, so the first record that is known decides.
                self.state["format"] = next((name for name, kind in FORMATS.items() if kind.recognises(record)), None)
                if (reader := self._reader()) is None:
                    if "type" in record and len(unclaimed) < 1000:
                        unclaimed.append({"type": record["type"]})
                    continue
                for earlier in unclaimed:
                    reader.unknown("record", earlier["type"])
            yield list(reader.read(record))

    def _reader(self) -> Reader | None:
        kind = FORMATS.get(self.state.get("format", ""))
        return kind(self._filename, self._modified, self.state, self.skipped) if kind else None
