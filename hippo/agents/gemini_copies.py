"""Find the messages that Gemini CLI wrote to its log a second time, under new ids and with new times.

It does so whenever it replaces the history, as in compressing a chat. A copy of a prompt looks like the person saying
the same again, and only the lines around it tell the two apart, so this reads the whole log.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from hippo.agents.fields import Record, blocks, digest, label, mapping, text_of
from hippo.agents.wrappers import cut_closed

_AFTER_SUMMARY = "Got it. Thanks for the additional context!"  # Gemini CLI puts this in the model's mouth
_SUMMARY_TAG = "<state_snapshot>"


class _Message(NamedTuple):
    id: str
    is_reply: bool
    words: bytes  # a digest of its type and text, which a copy shares


def text_in(message: Record) -> str:
    """A message's text, without the model's reasoning."""
    return "".join(text_of(part.get("text")) for part in blocks(message.get("content")) if not part.get("thought"))


def copies_in(path: str) -> set[str]:
    """The ids of a log's copies, and of the summaries and canned replies that come before them."""
    from hippo.agents.lines import Lines  # loads msgspec, which a hook can do without

    with open(path, "rb") as file:
        if not any(b"removeIds" in line or _AFTER_SUMMARY.encode() in line for line in file):
            return set()
        lines = Lines(file, 0, Counter(), "")
        lines.keys = "id type content $patch"
        return _Search().copies_among(record for records in lines for record in records)


class _Search:
    def __init__(self) -> None:
        self._copies: set[str] = set()
        self._messages: dict[str, _Message] = {}
        self._since_reply: list[_Message] = []  # those after the last reply that came from the model
        self._spoken: list[_Message] = []  # those with text
        self._next_copies: list[int] = []  # after a summary, the places in `_spoken` that the next message may copy
        self._after_summary = False

    def copies_among(self, records: Iterable[Record]) -> set[str]:
        for record in records:
            name = label(record.get("id"))
            if "$patch" in record:
                self._patched(mapping(record["$patch"]).get("removeIds"))
            elif record.get("type") in ("user", "gemini") and name and name not in self._messages:
                self._add(name, record)
        return self._copies

    def _add(self, name: str, record: Record) -> None:
        text = cut_closed(text_in(record), "hook_context").strip()
        message = _Message(name, record["type"] == "gemini", digest(record["type"], text))
        # A reply from the model is logged as a string, and one that Gemini CLI writes itself as a list of parts.
        from_model = message.is_reply and not isinstance(record.get("content"), list)
        is_canned = message.is_reply and text == _AFTER_SUMMARY and (self._after_summary or not from_model)
        if is_canned and self._since_reply and self._spoken[-1:] == self._since_reply[-1:]:
            self._copies |= {self._spoken.pop().id, name}
            self._next_copies = list(range(len(self._spoken)))
        elif text:
            self._follow(message)
        self._after_summary = _SUMMARY_TAG in text
        self._messages[name] = message
        if from_model:
            self._since_reply.clear()
        else:
            self._since_reply.append(message)

    def _follow(self, message: _Message) -> None:
        """After a summary, messages are copies for as long as they repeat an unbroken run of earlier ones."""
        spoken = self._spoken
        self._next_copies = [
            at + 1 for at in self._next_copies if at < len(spoken) and spoken[at].words == message.words
        ]
        if self._next_copies:
            self._copies.add(message.id)
        else:
            spoken.append(message)

    def _patched(self, removed_ids: object) -> None:
        """The line that follows the copies takes their originals out of the history. There need be no summary."""
        removed = set(map(label, removed_ids)) if isinstance(removed_ids, list) else set()
        gone = {self._messages[name].words for name in removed & self._messages.keys()}
        copies = [message for message in self._since_reply if message.id not in removed and message.words in gone]
        # With no reply among them, old messages were only dropped, and the person has said one of them again.
        if any(message.is_reply for message in copies):
            self._copies.update(message.id for message in copies)
        if removed:
            self._next_copies = []
            self._since_reply.clear()
