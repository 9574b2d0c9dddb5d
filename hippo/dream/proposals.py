"""Parsing the proposing model's reply, which may be malformed in any way."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from hippo.dream.looks import Look, read_look
from hippo.llm.replies import last_with_list, text_of
from hippo.review.evidence import Citation, citations_in
from hippo.text.words import one_line, well_formed

MAX_LOOKS = 80  # of one reply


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


class ProposerReply(NamedTuple):
    proposals: list[Proposal]
    looks: list[Look]
    open: dict[str, list[str]]  # by note, the headings that the looks are for; empty if they may be for any
    findings: list[str]  # what later prompts should be told


def read_proposal(fields: object) -> Proposal:
    """The proposal in a JSON value. One of the wrong shape has a `flaw`."""
    if not isinstance(fields, dict):
        return Proposal(flaw="it is not a JSON object")
    missing = [key for key in ("note", "old", "new") if not isinstance(fields.get(key), str)]
    note, old, new, reason = (text_of(fields, key) for key in ("note", "old", "new", "reason"))
    flaw = f"`{missing[0]}` is missing, or is not text" if missing else ""
    return Proposal(note.strip().removeprefix("./"), old, new, citations_in(fields), reason, flaw)


def read_reply(reply: str) -> ProposerReply | None:
    """The parts of a reply, or None if it has neither proposals nor looks. Any other malformed part is left out."""
    answer = last_with_list(reply, "proposals") or last_with_list(reply, "look")
    if answer is None:
        return None
    looks = dict.fromkeys(filter(None, map(read_look, _listed(answer.get("look")))))
    opened = answer["open"] if isinstance(answer.get("open"), dict) else {}
    proposals: list[Proposal] = []
    for fields in _listed(answer.get("proposals")):
        if proposals and proposals[-1].note and isinstance(fields, dict):  # a note is named once for a run of them
            fields = {"note": proposals[-1].note} | fields
        proposals.append(read_proposal(fields))
    return ProposerReply(
        proposals=proposals,
        looks=list(looks)[:MAX_LOOKS],
        open={note: _texts(headings) for note, headings in opened.items()},
        findings=[one_line(finding, 600) for finding in _texts(answer.get("findings"))],
    )


def _listed(value: object) -> list[Any]:
    """A JSON value as a list, since a model may leave the brackets off a single item."""
    return value if isinstance(value, list) else [value] if value else []


def _texts(value: object) -> list[str]:
    return [well_formed(item) for item in _listed(value) if isinstance(item, str) and item.strip()]
