"""Keeping a model's command from attaching local files that a prompt happens to name.

Claude Code and others put the file in place of `@path`, Codex adds the skill that `$name` names, and Ollama attaches
the image or sound at a path. A wrapper can hide which program runs, and can drop its environment. So in every prompt
the signs that they look for are swapped for look-alikes, and in the reply they are swapped back.
"""

import os
import re
from collections.abc import Callable
from itertools import chain

_PRIVATE_USE = range(0xE000, 0xF900)


def _without_mentions(text: str, stand_in: str) -> str:
    """Only the `@` of an e-mail address or a version stays."""
    return re.sub(r"(?<![A-Za-z0-9])@|@(?=[\w.~-]*+[/\\\"'])", stand_in, text)


def _without_skills(text: str, stand_in: str) -> str:
    """A name in capitals stays: it is a variable, and no skill's."""
    return re.sub(r"\$(?=[A-Z0-9_:-]*+[a-z])", stand_in, text)


def _without_media(text: str, stand_in: str) -> str:
    def swap(path: re.Match[str]) -> str:
        return f"{path[1]}{stand_in}{path[2]}" if ".." in path[0] or os.path.isfile(path[0]) else path[0]

    media = r"\.((?i:jpe?g|png|webp|wav))\b"
    return re.sub(rf"(\.?/.{{1,300}}?){media}", swap, text) if re.search(media, text) else text


# Each sign, what takes it out of a text, and the characters that a model reads as the same.
_SIGNS: tuple[tuple[str, Callable[[str, str], str], str], ...] = (
    ("@", _without_mentions, "＠﹫"),
    ("$", _without_skills, "＄﹩"),
    (".", _without_media, "․﹒"),
)


class InertPrompt:
    """A system and a user prompt that name no file in a way that a command acts on."""

    def __init__(self, system: str, user: str) -> None:
        self.system, self.user = system, user
        self._signs: dict[str, str] = {}  # by stand-in
        for sign, without, lookalikes in _SIGNS:
            # A character that the prompt holds already could not be told from the sign in the reply.
            unused = (each for each in chain(lookalikes, map(chr, _PRIVATE_USE)) if each not in system + user)
            stand_in = next(unused, lookalikes[0])
            self.system = without(self.system, stand_in)
            self.user = without(self.user, stand_in)
            self._signs[stand_in] = sign

    def restore(self, reply: str) -> str:
        """The reply with the real signs, whether it has a stand-in as it is or as JSON escapes it."""
        for stand_in, sign in self._signs.items():
            reply = re.sub(rf"{stand_in}|\\u(?i:{ord(stand_in):04x})", sign, reply)
        return reply
