"""The table of agents. A row holds what every command needs; the agent's module is imported only when it is used."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from hippo.agents.agent import Agent


class Row(NamedTuple):
    folder: str  # the agent's own, written as in a shell: `${VARIABLE:-default}`
    history: tuple[str, ...]  # globs of where its transcripts lie: in that folder, or written in the same way
    prefix: str = ""  # hippo puts this before the agent's own id of a session
    files: str = ""  # a pattern for the paths of its transcripts that are not JSONL
    companion: tuple[str, str] | None = None  # a substitution that gives the path of another file that is read too


_OPENCODE_DATA = "${XDG_DATA_HOME:-~/.local/share}/opencode"
# Cursor and Copilot have no prefix: they run Claude Code's hooks too, which must name a session as their own do.
TABLE = {
    "claude-code": Row("${CLAUDE_CONFIG_DIR:-~/.claude}", ("projects",)),
    "codex": Row(
        "${CODEX_HOME:-~/.codex}",
        ("sessions", "archived_sessions", "session_index.jsonl"),
        prefix="codex-",
        files=r"/rollout-[^/]*\.json",
    ),
    "gemini-cli": Row(
        "${GEMINI_CLI_HOME:-~}/.gemini",
        ("tmp/*/chats", "${GEMINI_CLI_HOME:-~}/.cache/.gemini/tmp/*/chats"),
        prefix="gemini-",
        files=r"/(?:session-[^/]*|chats/[^/]+/[^/]+)\.json",
    ),
    "opencode": Row(
        "${XDG_CONFIG_HOME:-~/.config}/opencode",
        (f"{_OPENCODE_DATA}/opencode*.db", f"{_OPENCODE_DATA}/storage/session", "${OPENCODE_DB}"),
        prefix="opencode-",
        files=r"/opencode[^/]*\.db|/session/[^/]+/ses[^/]*\.json",
        companion=(r"/session/[^/]+/([^/]+)\.json$", r"/message/\1"),
    ),
    "cursor": Row(
        "~/.cursor",
        (
            "projects/*/agent-transcripts",
            "${CURSOR_CONFIG_DIR}/projects/*/agent-transcripts",
            "${XDG_CONFIG_HOME:-~/.config}/Cursor/User/globalStorage/state.vscdb",
            "~/Library/Application Support/Cursor/User/globalStorage/state.vscdb",
        ),
        files=r"/state\.vscdb|/agent-transcripts/.*\.txt",
    ),
    "copilot": Row(
        "${COPILOT_HOME:-~/.copilot}",
        ("session-state/*/events.jsonl", "session-state/*.jsonl", "history-session-state"),
        files=r"/history-session-state/[^/]*\.json",
        companion=(r"/events\.jsonl$", "/workspace.yaml"),
    ),
    "pi": Row("${PI_CODING_AGENT_DIR:-~/.pi/agent}", ("sessions", "${PI_CODING_AGENT_SESSION_DIR}"), prefix="pi-"),
}
AGENTS = tuple(TABLE)
READERS_VERSION = 2  # raise it when a reader makes more or better turns of the same bytes: all is then read again
_PREFIXES = tuple(row.prefix for row in TABLE.values() if row.prefix)


@cache
def agent_named(name: str) -> "Agent":
    agent: Agent = import_module(f"hippo.agents.{name.replace('-', '_')}").AGENT
    return agent


def spellings(session: str) -> tuple[str, ...]:
    """What hippo may call a session whose id was copied from an agent, which shows it without hippo's prefix."""
    return session, *(prefix + session for prefix in _PREFIXES)


def bare_id(session: str) -> str:
    """A session's id as its agent knows it."""
    return next((session.removeprefix(prefix) for prefix in _PREFIXES if session.startswith(prefix)), session)
