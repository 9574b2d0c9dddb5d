"""Which stored turns must be redacted as they are read.

A turn is redacted before it is stored, by the rules of that day. When the rules change, the stored text stays, as it
may be the only copy, and every earlier turn is redacted on its way out. An ingest then notes the few that the new
rules really change, so that the rest are read at full speed again.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from hippo.redact import VERSION
from hippo.settings.home import Home
from hippo.system.files import fingerprint

if TYPE_CHECKING:
    from hippo.redact.home_redactor import HomeRedactor

LABELS = 0  # a reserved turn id that stands for all titles and branch names


class Screen:
    """Knows which stored turns today's redaction may change, and holds the redactor for them."""

    def __init__(self, db: sqlite3.Connection, home: Home) -> None:
        self._db = db
        self._home = home
        rules, through = db.execute("SELECT redaction, screened FROM archive").fetchone()
        self.through: int = through if rules == self._rules() else -1  # the last turn judged by today's rules
        rows = db.execute("SELECT turn FROM unredacted WHERE turn <= ?", (self.through,))
        self.unredacted: set[int] = {turn_id for (turn_id,) in rows}  # those of them that the rules change

    @cached_property
    def redactor(self) -> "HomeRedactor":
        return self._home.redactor()

    def covers(self, turn_id: int) -> bool:
        """Whether today's rules may change a turn."""
        return turn_id > self.through or turn_id in self.unredacted

    def count(self) -> int:
        """How many turns are known to hold what today's rules redact."""
        sql = "SELECT count(*) FROM unredacted CROSS JOIN turns ON id = turn"  # a plain JOIN would scan all turns
        return int(self._db.execute(sql).fetchone()[0])

    def label(self, text: str) -> str:
        """A title or a branch's name, as it may be shown."""
        return self.redactor.secrets.redact(text) if text and self.covers(LABELS) else text

    def record(self, through: int, unredacted: Iterable[int]) -> None:
        """Note that the turns up to an id are judged by the rules as they are now. The caller commits."""
        self.through = through
        self.unredacted.update(unredacted)
        self._db.execute("DELETE FROM unredacted")
        self._db.executemany("INSERT INTO unredacted VALUES (?)", zip(self.unredacted))
        self._db.execute("UPDATE archive SET redaction = ?, screened = ?", (self._rules(), through))

    def _rules(self) -> str:
        """A stamp that changes with the redactor, the user's patterns and the known secrets."""
        patterns = zlib.crc32(json.dumps(self._home.config.redact).encode())
        return json.dumps([VERSION, patterns, fingerprint(self._home.known_secrets)])
