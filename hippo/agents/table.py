"""The table of agents. A row holds what every command needs; the agent's module is imported only when it is used."""

import os
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from hippo.agents.agent import Agent


class Row(NamedTuple):
    folder: str  # the agent's own, written as in a shell: `${VARIABLE:-default}`
    history: tuple[str, ...]  # where its transcripts lie, in that folder
    prefix: str = ""  # hippo puts this before the agent's own id of a session


TABLE = {
    "claude-code": Row("${CLAUDE_CONFIG_DIR:-~/.claude}", ("projects",)),
    "codex": Row("${CODEX_HOME:-~/.codex}", ("sessions", "archived_sessions", "session_index.jsonl"), "codex-"),
}
AGENTS = tuple(TABLE)
READERS_VERSION = 1  # raise it when a reader makes more or better turns of the same bytes: all is then read again
_PREFIXES = tuple(row.prefix for row in TABLE.values() if row.prefix)


@cache
def agent_named(name: str) -> "Agent":
    agent: Agent = import_module(f"hippo.agents.{name.replace('-', '_')}").AGENT
    return agent


def locate(name: str, place: str, variables: Mapping[str, str]) -> str:
    """The absolute path of a place in an agent's folder, or of one that starts with a variable of its own."""
    if not place.startswith(("$", "~")):
        place = f"{TABLE[name].folder}/{place}"
    if place.startswith("$"):
        choice, _, rest = place.removeprefix("${").partition("}")
        variable, _, default = choice.partition(":-")
        place = (variables.get(variable) or default) + rest
    return os.path.abspath(os.path.expanduser(place))


def folder_variables() -> list[str]:
    """The variables that move some agent's folder."""
    return [row.folder.removeprefix("${").partition(":-")[0] for row in TABLE.values()]


def default_roots(variables: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(locate(name, place, variables) for name, row in TABLE.items() for place in row.history)


def spellings(session: str) -> tuple[str, ...]:
    """What hippo may call a session whose id was copied from an agent, which shows it without hippo's prefix."""
    return session, *(prefix + session for prefix in _PREFIXES)


def bare_id(session: str) -> str:
    """A session's id as its agent knows it."""
    return next((session.removeprefix(prefix) for prefix in _PREFIXES if session.startswith(prefix)), session)
