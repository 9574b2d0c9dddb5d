"""Reading the agent's last reply from the end of its transcript, where no Stop event has reported it."""

import os
from contextlib import suppress

from hippo.agents.fields import blocks, mapping, parse_json, string

_TAIL_BYTES = 1 << 16


def written_reply(transcript: str) -> str:
    """The text of the last message, if that is the agent's. Only Claude Code's and Cursor's lines are understood."""
    with suppress(OSError):
        if not os.path.isfile(transcript):  # a pipe would hold the hook up
            return ""
        with open(transcript, "rb") as file:
            file.seek(max(os.path.getsize(transcript) - _TAIL_BYTES, 0))
            lines = file.read(_TAIL_BYTES).decode(errors="replace").split("\n")
        for record in map(mapping, map(parse_json, reversed(lines))):
            role = record.get("type") or record.get("role")
            if role in ("user", "assistant"):
                parts = blocks(mapping(record.get("message")).get("content")) if role == "assistant" else []
                return "".join(string(part.get("text")) for part in parts[-1:])
    return ""
