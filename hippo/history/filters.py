"""Which turns a question is about. The commands and the MCP tools describe and read these filters alike."""

import re
from typing import NamedTuple

from hippo.agents.table import AGENTS
from hippo.agents.turn import ROLES
from hippo.system.errors import HippoError, one_of
from hippo.system.times import DAY, parse_time

FILTER_HELP = {
    "agent": f"One of {', '.join(AGENTS)}.",
    "role": f"One of {', '.join(ROLES)}.",
    "since": "A date or time (UTC), or an age: 12h, 3d, 2w.",
    "until": "Like since. A date includes its whole day.",
    "session": "The start of a session's id.",
    "file": "Read or edited this file, or one in this folder, in any worktree. PATH:LINE: wrote that line.",
    "branch": "Worked on this branch.",
    "commit": "Made this commit, even if since squashed or rebased: its hash, #PULL, or words of its subject.",
}
_UNITS = {"h": DAY // 24, "d": DAY, "w": 7 * DAY}


class Filters(NamedTuple):
    project: str | None = None
    agent: str | None = None
    role: str | None = None
    since: int | None = None  # inclusive
    until: int | None = None  # exclusive
    session: str | None = None  # the start of an id, so a session's subagents come with it
    after_id: int | None = None  # only turns archived later than this one

    @property
    def narrows_sessions(self) -> bool:
        return bool(self.agent or self.session or self.role == "user")


class Work(NamedTuple):
    """What a session must have done, at any time in its course."""

    file: str | None = None
    branch: str | None = None
    commit: str | None = None
    folder: str = ""  # where a relative `file` starts, and git is asked about `commit`


def read_filters(now: int, **typed: str | None) -> Filters:
    """Filters from the values that a person typed, which are given by the names of its fields."""
    agent = typed.get("agent")
    role = typed.get("role")
    return Filters(
        project=typed.get("project"),
        agent=None if agent is None else one_of("--agent", agent, AGENTS),
        role=None if role is None else one_of("--role", role, ROLES),
        since=_moment("--since", typed.get("since"), now),
        until=_moment("--until", typed.get("until"), now),
        session=typed.get("session"),
    )


def _moment(flag: str, value: str | None, now: int) -> int | None:
    if value is None:
        return None
    text = value.strip().lower()
    if age := re.fullmatch(r"([0-9]{1,5}) ?([hdw])(?:ours?|ays?|eeks?)?(?: ago)?", text):
        return now - int(age[1]) * _UNITS[age[2]]
    moment = {"today": now - now % DAY, "yesterday": now - now % DAY - DAY}.get(text) or parse_time(value)
    if moment is None:
        raise HippoError(f"{flag} {value!r} is not a clear date; write it like 2026-03-01, 2026-03-01T14:00 or 3d")
    if flag == "--until":
        return moment + (DAY if ":" not in text and moment % DAY == 0 else 1)
    return moment
