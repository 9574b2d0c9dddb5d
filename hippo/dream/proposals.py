"""Parsing the proposing model's reply, which may be malformed in any way."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from hippo.llm.replies import last_with_list, text_of
from hippo.review.evidence import Citation, citations_in

MAX_REQUESTS = 12


@dataclass(frozen=True)
class Proposal:
    """A change to a note, as the model proposed it."""

    note: str = ""
    old: str = ""
    new: str = ""
    evidence: tuple[Citation, ...] = ()
    reason: str = ""
    flaw: str = ""  # what is wrong with its shape

    def summary(self) -> dict[str, Any]:
        evidence = [cited._asdict() for cited in self.evidence]
        return {"note": self.note, "old": self.old, "new": self.new, "evidence": evidence, "reason": self.reason}


class CodeRequest(NamedTuple):
    """The proposer's request for more code on one claim."""

    note: str
    claim: str
    search: str


class ProposerReply(NamedTuple):
    proposals: list[Proposal]
    requests: list[CodeRequest]


def read_proposal(fields: object) -> Proposal:
    """The proposal in a JSON value. One of the wrong shape has a `flaw`."""
    if not isinstance(fields, dict):
        return Proposal(flaw="it is not a JSON object")
    missing = [key for key in ("note", "old", "new") if not isinstance(fields.get(key), str)]
    note, old, new, reason = (text_of(fields, key) for key in ("note", "old", "new", "reason"))
    flaw = f"`{missing[0]}` is missing, or is not text" if missing else ""
    return Proposal(note.strip().removeprefix("./"), old, new, citations_in(fields), reason, flaw)


def read_reply(reply: str) -> ProposerReply | None:
    """The proposals and requests in a reply, or None if it is malformed. A malformed request is left out."""
    answer = last_with_list(reply, "proposals")
    if answer is None:
        return None
    asked = answer.get("look_up")
    requests = [
        CodeRequest(*(text_of(fields, key).strip()[:300] for key in CodeRequest._fields))
        for fields in (asked[:MAX_REQUESTS] if isinstance(asked, list) else ())
    ]
    return ProposerReply([read_proposal(fields) for fields in answer["proposals"]], list(filter(all, requests)))
