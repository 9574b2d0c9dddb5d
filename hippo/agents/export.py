"""hippo's own JSONL export, read back like any transcript."""

from collections.abc import Iterator
from typing import Any

from hippo.agents.agent import Agent
from hippo.agents.fields import Record, label, mapping, string
from hippo.agents.reader import ExportedSession, ForgottenIdentities, Item, Reader, Title
from hippo.agents.table import AGENTS
from hippo.agents.turn import ROLES, Turn

VERSION = 1


class ExportReader(Reader):
    @staticmethod
    def recognises(record: Record) -> bool:
        return string(record.get("type")).startswith("hippo-") and "hippo" in record

    def read(self, record: Record) -> Iterator[Item]:
        kind = record.get("type")
        fields = mapping(record.get("hippo"))
        if kind == "hippo-export":
            self.state["newer"] = fields.get("version") != VERSION
        if self.state.get("newer"):
            self.skipped["line of an export from a newer hippo"] += 1
            return
        try:
            if kind == "hippo-turn":
                yield self._turn(fields)
            elif kind == "hippo-session":
                session = label(fields["session"])
                yield ExportedSession(
                    session, _agent(fields), _count(fields["next_ordinal"]), fields["forgotten"] is True
                )
                yield Title(string(fields["title"]), _count(fields["title_rank"]), session)
            elif kind == "hippo-forgotten":
                yield ForgottenIdentities([bytes.fromhex(name) for name in fields["identities"]])
            elif kind != "hippo-export":
                self.unknown("record", kind)
        except (KeyError, TypeError, ValueError):
            self.skipped["broken export record"] += 1

    def _turn(self, fields: Record) -> Turn:
        identity, *aliases = map(bytes.fromhex, fields["identities"])
        if fields["role"] not in ROLES or not label(fields["session"]):
            raise ValueError
        return Turn(
            session=label(fields["session"]),
            agent=_agent(fields),
            role=fields["role"],
            text=string(fields["text"]),
            time=self.time(fields["time"]),
            identity=identity,
            cwd=string(fields["cwd"]),
            branch=string(fields["branch"]),
            tool=None if fields["tool"] is None else label(fields["tool"]),
            call_id=None if fields["call_id"] is None else label(fields["call_id"]),
            is_error=fields["is_error"] is True,
            own=fields["own"] is True,
            project=string(fields["project"]),
            ordinal=_count(fields["ordinal"]),
            position=_position(fields.get("position", fields["ordinal"])),
            parent=label(fields.get("parent")),
            repository=string(fields.get("repository")),
            aliases=tuple(aliases),
        )


def _agent(fields: Record) -> str:
    return AGENTS[AGENTS.index(fields["agent"])]


def _count(value: object) -> int:
    if type(value) is not int or not 0 <= value < 1 << 40:
        raise ValueError
    return value


def _position(value: Any) -> float:
    if not abs(value) < 1 << 40:
        raise ValueError
    return float(value)


class Export(Agent):
    """Only a format: the turns in it name their own agents."""

    reader = ExportReader


EXPORT = Export("hippo")
