"""The table of agents, and where each keeps its files on this machine.

A row holds what every command needs. An agent's own module is imported only when it is used, and never imports this.
"""

import glob
import os
import re
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from hippo.system.files import fingerprint

if TYPE_CHECKING:
    from hippo.agents.agent import Agent


class _Row(NamedTuple):
    folder: str  # the agent's own, written as in a shell: `${VARIABLE:-default}`
    history: tuple[str, ...]  # globs of where its transcripts lie: in that folder, or written in the same way
    prefix: str = ""  # hippo puts this before the agent's own id of a session
    files: str = ""  # a pattern for the paths of its transcripts that are not JSONL
    companion: tuple[str, str] | None = None  # `re.sub` arguments, from a transcript's path to a file read with it
    unread: tuple[str, ...] = ()  # globs, as `history`, of chats in a form that hippo may not be reading


_OPENCODE_DATA = "${XDG_DATA_HOME:-~/.local/share}/opencode"
_CURSOR_FOLDERS = ("~/.cursor", "${CURSOR_DATA_DIR}", "${CURSOR_CONFIG_DIR}", "${XDG_CONFIG_HOME:-~/.config}/cursor")
_EDITOR_FOLDERS = ("${XDG_CONFIG_HOME:-~/.config}", "~/Library/Application Support")
_COPILOT_FILES = ("session-state/*/events.jsonl", "session-state/*.jsonl", "history-session-state")
IN_PROJECT = "{project}/"  # starts a root of pi's that is looked for in each project
# Cursor and Copilot have no prefix: they also run Claude Code's hooks, and both sets must give a session the same id.
TABLE = {
    "claude-code": _Row("${CLAUDE_CONFIG_DIR:-~/.claude}", ("projects",)),
    "codex": _Row(
        "${CODEX_HOME:-~/.codex}",
        ("sessions", "archived_sessions", "session_index.jsonl"),
        prefix="codex-",
        files=r"/rollout-[^/]*\.json",
    ),
    "gemini-cli": _Row(
        "${GEMINI_CLI_HOME:-~}/.gemini",
        ("tmp/*/chats", "${GEMINI_CLI_HOME:-~}/.cache/.gemini/tmp/*/chats"),
        prefix="gemini-",
        files=r"/(?:session-[^/]*|chats/[^/]+/[^/]+)\.json",
    ),
    "opencode": _Row(
        "${XDG_CONFIG_HOME:-~/.config}/opencode",
        (f"{_OPENCODE_DATA}/opencode*.db", f"{_OPENCODE_DATA}/storage/session", "${OPENCODE_DB}"),
        prefix="opencode-",
        files=r"/opencode[^/]*\.db|/session/[^/]+/ses[^/]*\.json",
        companion=(r"/session/[^/]+/([^/]+)\.json$", r"/message/\1"),
        unread=(f"{_OPENCODE_DATA}/*.db", f"{_OPENCODE_DATA}/project/*/storage/session/info/*.json"),
    ),
    "cursor": _Row(
        "~/.cursor",
        (
            *(f"{folder}/projects/*/agent-transcripts" for folder in _CURSOR_FOLDERS),
            *(f"{folder}/Cursor/User/globalStorage/state.vscdb" for folder in _EDITOR_FOLDERS),
        ),
        files=r"/state\.vscdb|/agent-transcripts/.*\.txt",
        unread=tuple(f"{top}/{chats}/*/store.db" for top in _CURSOR_FOLDERS for chats in ("chats/*", "acp-sessions")),
    ),
    "copilot": _Row(
        "${COPILOT_HOME:-~/.copilot}",
        (*_COPILOT_FILES, *(f"${{XDG_STATE_HOME}}/.copilot/{files}" for files in _COPILOT_FILES)),
        files=r"/history-session-state/[^/]*\.json",
        companion=(r"/events\.jsonl$", "/workspace.yaml"),
        unread=tuple(f"{folder}/Code/User/workspaceStorage/*/chatSessions/*.json*" for folder in _EDITOR_FOLDERS),
    ),
    "pi": _Row("${PI_CODING_AGENT_DIR:-~/.pi/agent}", ("sessions", "${PI_CODING_AGENT_SESSION_DIR}"), prefix="pi-"),
}
AGENTS = tuple(TABLE)
READERS_VERSION = 3  # raise it when a reader makes more or better turns of the same bytes: all is then read again
_PREFIXES = tuple(row.prefix for row in TABLE.values() if row.prefix)
_PI_SESSIONS = "PI_CODING_AGENT_SESSION_DIR"
_DATABASES = (".db", ".vscdb", ".sqlite", ".sqlite3")
_NAMED_DEFAULTS = 3  # how many of the default roots a message spells out
_COMPANIONS = [row.companion for row in TABLE.values() if row.companion]
_OTHER_FILES = "|".join(f"(?:{row.files})$" for row in TABLE.values() if row.files)


@cache
def agent_named(name: str) -> "Agent":
    """The agent of a row. Its class is the `AGENT` of the module that has its name."""
    kind: type[Agent] = import_module(f"hippo.agents.{name.replace('-', '_')}").AGENT
    return kind(name, TABLE[name].prefix)


def spellings(session: str) -> tuple[str, ...]:
    """What hippo may call a session whose id was copied from an agent, which shows it without hippo's prefix."""
    return session, *(prefix + session for prefix in _PREFIXES)


def bare_id(session: str) -> str:
    """A session's id as its agent knows it."""
    return next((session.removeprefix(prefix) for prefix in _PREFIXES if session.startswith(prefix)), session)


def locate(name: str, place: str, variables: Mapping[str, str]) -> str:
    """The absolute path of `place`, which is in the agent's folder unless it starts with `~` or `${VARIABLE}`.

    Empty if that variable is unset and has no default.
    """
    if not place.startswith(("$", "~")):
        place = f"{TABLE[name].folder}/{place}"
    start, _, rest = place.partition("}" if place.startswith("$") else "/")
    if start.startswith("$"):
        variable, _, default = start.removeprefix("${").partition(":-")
        start = variables.get(variable) or default
    if not start:
        return ""
    start = os.path.abspath(os.path.expanduser(start))
    return os.path.normpath(f"{glob.escape(start) if '*' in rest else start}/{rest}")


def folder_variables() -> list[str]:
    """The variables that move some agent's folder or history."""
    places = " ".join(place for row in TABLE.values() for place in (row.folder, *row.history))
    return list(dict.fromkeys(re.findall(r"\$\{(\w+)", places)))


def history_of(name: str, variables: Mapping[str, str]) -> list[str]:
    """Where an agent's transcripts lie on this machine, as globs."""
    moved = []
    if name == "opencode" and (database := variables.get("OPENCODE_DB")):
        data = locate(name, _OPENCODE_DATA, variables)
        variables = {**variables, "OPENCODE_DB": os.path.join(data, os.path.expanduser(database))}
    elif name == "pi":
        named = [variables.get(_PI_SESSIONS, ""), session_folder_in(locate(name, "settings.json", variables))]
        # pi takes a relative folder from wherever it is started.
        for folder in map(os.path.expanduser, filter(None, [*named, ".pi/sessions"])):
            moved.append(os.path.normpath(folder) if os.path.isabs(folder) else IN_PROJECT + folder)
        variables = {**variables, _PI_SESSIONS: ""}
    return [root for place in TABLE[name].history if (root := locate(name, place, variables))] + moved


def session_folder_in(settings: str) -> str:
    """The folder of sessions that a file of pi's settings names, if any."""
    if not os.path.isfile(settings):
        return ""
    from pathlib import Path

    from hippo.agents.fields import read_json, string

    return string(read_json(Path(settings)).get("sessionDir")).replace("\0", "")


def default_roots(variables: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(root for name in AGENTS for root in history_of(name, variables)))


def listed(roots: tuple[str, ...], defaults: tuple[str, ...]) -> str:
    """The roots in a few words for a message, as all the default ones would fill the screen."""
    if not {*defaults} <= {*roots}:
        return ", ".join(roots)
    named = [root for root in roots if root not in defaults[_NAMED_DEFAULTS:]]
    return f"{', '.join(named)} or the other agents' folders"


def is_transcript(path: str) -> bool:
    """Whether a file that is found in a folder is worth opening. Its content then tells its format."""
    path = path.lower()
    if path.endswith((".jsonl", ".jsonl.zst", ".ndjson")):
        return not path.endswith("/history.jsonl")  # the prompts that the input box recalls
    return ".jsonl.superseded-" in os.path.basename(path) or bool(re.search(_OTHER_FILES, path))


def is_database(path: str) -> bool:
    """Whether a history file is a database, going by its name. `OPENCODE_DB` may name one with no suffix."""
    return path.endswith(_DATABASES) or "." not in os.path.basename(path)


def last_changed(path: str, status: os.stat_result) -> int:
    """When a transcript, or any file that is read with it, last changed, in nanoseconds."""
    companions = [re.sub(pattern, other, path) for pattern, other in _COMPANIONS]
    if is_database(path):
        companions.append(f"{path}-wal")
    times = [status.st_mtime_ns]
    for companion in companions:
        # Merely reading a database can leave an empty log beside it.
        if companion != path and (found := fingerprint(companion)) and found[0]:
            times.append(found[1])
    return max(times)
