"""Writing the archive as JSONL, for backups and other machines, and one conversation as Markdown, for a person."""

import json
import re
from collections.abc import Iterator, Sequence

from hippo.agents.export import VERSION
from hippo.agents.turn import Turn
from hippo.history.store.archive import IN_LIST, IN_SESSION, Archive
from hippo.system.times import minute
from hippo.text.markdown import fenced
from hippo.text.words import one_line, printable

_IDENTITIES_A_LINE = 1000


def export_lines(archive: Archive, sessions: Sequence[str] | None = None) -> Iterator[str]:
    """The lines of an export of some sessions, or of all, in an order that does not depend on the ingests."""
    archive.db.execute("BEGIN")
    yield export_line("export", version=VERSION)
    if sessions is None:
        yield from _forgotten_lines(archive)
        sessions = archive.column("SELECT name FROM sessions")
    for row in archive.column(f"SELECT id FROM sessions WHERE name {IN_LIST} ORDER BY name", json.dumps(sessions)):
        yield from (turn_line(archive, turn) for turn in archive.select("t.session = ? ORDER BY t.ordinal", row))
        yield session_line(archive, row)
    archive.db.rollback()


def _forgotten_lines(archive: Archive) -> Iterator[str]:
    identities = archive.column("SELECT lower(hex(identity)) FROM aliases WHERE turn IS NULL ORDER BY identity")
    for at in range(0, len(identities), _IDENTITIES_A_LINE):
        yield export_line("forgotten", identities=identities[at : at + _IDENTITIES_A_LINE])


def turn_line(archive: Archive, turn: Turn) -> str:
    aliases = archive.column("SELECT lower(hex(identity)) FROM aliases WHERE turn = ? ORDER BY identity", turn.id)
    place = {"cwd": turn.cwd, "branch": turn.branch, "repository": turn.repository}
    call = {"call_id": turn.call_id, "is_error": turn.is_error, "own": turn.own}
    order = {"position": turn.position, "parent": turn.parent}
    identities = [turn.identity.hex(), *aliases]
    return export_line("turn", **turn.summary(), **place, **call, **order, identities=identities, text=turn.text)


def session_line(archive: Archive, row: int) -> str:
    sql = "SELECT name, agent, next_ordinal, title, title_rank, forgotten FROM sessions WHERE id = ?"
    name, agent, next_ordinal, title, rank, forgotten = archive.db.execute(sql, (row,)).fetchone()
    state = {"next_ordinal": next_ordinal, "forgotten": bool(forgotten)}
    return export_line(
        "session", session=name, agent=agent, **state, title=title and archive.label(title), title_rank=rank
    )


def export_line(kind: str, **fields: object) -> str:
    return json.dumps({"type": f"hippo-{kind}", "hippo": fields}) + "\n"


def markdown_lines(archive: Archive, prefix: str) -> Iterator[str]:
    """A session as Markdown. Each turn is quoted or fenced, so none can pass for a heading or swallow the rest."""
    session = archive.find_session(prefix)
    about = [session.id, session.agent, session.project, session.branch]
    yield f"# {_as_text(one_line(session.title))}\n\n"
    yield f"{_as_text(one_line(', '.join(filter(None, about)), 1000))}, "
    yield f"{minute(session.started)} to {minute(session.ended)} UTC\n"
    for turn in archive.select(f"{IN_SESSION} ORDER BY t.position", session.id):
        yield _spoken(turn) if turn.role in ("user", "assistant") else _folded(turn)


def _spoken(turn: Turn) -> str:
    lines = []
    in_code = False
    for line in printable(turn.text).strip("\n").split("\n"):
        if line.lstrip().startswith("```"):
            in_code = not in_code
        # Outside code, a viewer would take `<word>` for HTML and hide it.
        lines.append(line if in_code else re.sub(r"(`[^`]*`)|<", lambda found: found[1] or "&lt;", line))
    quoted = "\n".join(f"> {line}".rstrip() for line in lines)
    return f"\n## {turn.role.capitalize()}, {minute(turn.time)} (turn {turn.ordinal})\n\n{quoted}\n"


def _folded(turn: Turn) -> str:
    outcome = "Error" if turn.is_error else "Result"
    kind = "Call" if turn.role == "tool_call" else outcome
    summary = _as_html(f"{kind}: {one_line(turn.tool or 'tool')} (turn {turn.ordinal})")
    return f"\n<details><summary>{summary}</summary>\n\n{fenced(printable(turn.text).rstrip())}\n\n</details>\n"


def _as_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>&]", r"\\\g<0>", text)


def _as_html(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;")
