"""How likely a section must be to help before it is served."""

from collections.abc import Sequence
from typing import NamedTuple

from hippo.settings import EAGERNESS

# By the workspace's `prompt_hook`. Nothing reaches the first.
FLOORS = dict(zip(EAGERNESS, (1.01, 0.75, 0.5, 0.3), strict=True))
ASKED_FLOOR = 0.55  # for `hippo context` and the MCP tools


class Unasked(NamedTuple):
    """What a hook brings to a ranking. Nobody asked it, so it needs more evidence."""

    floor: float
    session: str = ""  # left out of what was learned from the history
    earlier: str = ""  # the conversation's prompt before this one
    edited: Sequence[str] = ()  # the files that may lead to a section; one that is only read does not


def too_unlikely(chance: float, floor: float) -> str:
    needed = f"{floor:.0%} is needed" if floor <= 1 else "prompt_hook is silent"
    return f"it is {chance:.0%} likely to help, and {needed}"
