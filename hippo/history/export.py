"""Writing the archive as JSONL, for backups and second machines."""

import json
from collections.abc import Iterator

from hippo.agents.export import VERSION
from hippo.history.store.archive import Archive


def export_lines(archive: Archive) -> Iterator[str]:
    """The whole archive as one snapshot, in an order that does not depend on how it was ingested."""
    db = archive.db
    db.execute("BEGIN")
    yield _line("export", version=VERSION)
    aliases: dict[int | None, list[str]] = {}
    for identity, turn_id in db.execute("SELECT identity, turn FROM aliases ORDER BY identity"):
        aliases.setdefault(turn_id, []).append(identity.hex())
    forgotten = aliases.get(None, [])
    for at in range(0, len(forgotten), 1000):
        yield _line("forgotten", identities=forgotten[at : at + 1000])
    sql = "SELECT id, name, agent, next_ordinal, title, title_rank, forgotten FROM sessions ORDER BY name"
    for row, name, agent, next_ordinal, title, rank, gone in db.execute(sql).fetchall():
        for turn in archive.select("t.session = ? ORDER BY t.ordinal", row):
            place = {"cwd": turn.cwd, "branch": turn.branch}
            call = {"call_id": turn.call_id, "is_error": turn.is_error, "own": turn.own}
            names = [turn.identity.hex(), *aliases.get(turn.id, [])]
            more = {"position": turn.position, "parent": turn.parent, "repository": turn.repository}
            yield _line("turn", **turn.summary(), **place, **call, **more, identities=names, text=turn.text)
        titled = {"title": title, "title_rank": rank}
        yield _line("session", session=name, agent=agent, next_ordinal=next_ordinal, forgotten=bool(gone), **titled)
    db.rollback()


def _line(kind: str, **fields: object) -> str:
    return json.dumps({"type": f"hippo-{kind}", "hippo": fields}) + "\n"
