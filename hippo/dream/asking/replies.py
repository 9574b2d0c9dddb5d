"""What the proposer and the reviewer reply, read without trusting its shape."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from hippo.llm.replies import answers
from hippo.text.words import well_formed

MAX_REQUESTS = 12


class Citation(NamedTuple):
    turn: str
    quote: str

    @property
    def source(self) -> str:
        return self.turn


class FileCitation(NamedTuple):
    file: str
    quote: str

    @property
    def source(self) -> str:
        return self.file


@dataclass(frozen=True)
class Proposal:
    note: str = ""
    old: str = ""
    new: str = ""
    evidence: tuple[Citation | FileCitation, ...] = ()
    reason: str = ""
    flaw: str = ""  # what is wrong with its shape

    def summary(self) -> dict[str, Any]:
        evidence = [cited._asdict() for cited in self.evidence]
        return {"note": self.note, "old": self.old, "new": self.new, "evidence": evidence, "reason": self.reason}


class Request(NamedTuple):
    """For more code on one claim."""

    note: str
    claim: str
    search: str


class Reply(NamedTuple):
    proposals: list[Proposal]
    requests: list[Request]


class Verdict(NamedTuple):
    confirmed: bool
    notes: str


def text_of(fields: object, key: str) -> str:
    value = fields.get(key) if isinstance(fields, dict) else None
    return well_formed(value) if isinstance(value, str) else ""


def _citation(fields: object) -> Citation | FileCitation:
    if file := text_of(fields, "file").strip(" `").removeprefix("File "):
        return FileCitation(file, text_of(fields, "quote"))
    return Citation(text_of(fields, "turn").strip(" []`").removeprefix("Turn "), text_of(fields, "quote"))


def citations_in(fields: dict[str, Any]) -> tuple[Citation | FileCitation, ...]:
    listed = fields.get("evidence")
    if isinstance(listed, dict):
        listed = [listed]
    return tuple(dict.fromkeys(map(_citation, listed))) if isinstance(listed, list) else ()


def read_proposal(fields: object) -> Proposal:
    if not isinstance(fields, dict):
        return Proposal(flaw="it is not a JSON object")
    missing = [key for key in ("note", "old", "new") if not isinstance(fields.get(key), str)]
    note, old, new, reason = (text_of(fields, key) for key in ("note", "old", "new", "reason"))
    flaw = f"`{missing[0]}` is missing, or is not text" if missing else ""
    return Proposal(note.strip().removeprefix("./"), old, new, citations_in(fields), reason, flaw)


def read_reply(reply: str) -> Reply | None:
    """None where the reply is malformed. A request that is malformed is passed over."""
    given = [answer for answer in answers(reply, "proposals") if isinstance(answer["proposals"], list)]
    if not given:
        return None
    asked = given[-1].get("look_up")
    requests = [
        Request(*(text_of(fields, key).strip()[:300] for key in Request._fields))
        for fields in (asked[:MAX_REQUESTS] if isinstance(asked, list) else ())
    ]
    return Reply([read_proposal(fields) for fields in given[-1]["proposals"]], list(filter(all, requests)))


def read_verdict(reply: str) -> Verdict | None:
    """None where the reply is malformed. Only a confirm that nothing in the reply contradicts is one."""
    given = answers(reply, "verdict")
    if not given:
        return None
    return Verdict(
        all(text_of(answer, "verdict").strip().lower() == "confirm" for answer in given), text_of(given[-1], "notes")
    )
