"""The record that every reader yields and the archive keeps."""

from typing import Any

from hippo.system.times import iso
from hippo.text.words import one_line

ROLES = ("user", "assistant", "tool_call", "tool_result")
MAX_TURN_CHARS = 2_000_000
_PERSONAL_TOOLS = ("ExitPlanMode", "AskUserQuestion", "request_user_input")
STOPPED = "[Not run: hippo stopped it for a rule.]"  # the text of such a call's result
SUBAGENT = "-agent-"  # joins a subagent's id to its parent's
UNKNOWN_PARENT = "unknown"  # stands for the id of a parent that a subagent does not name


def parent_of(session: str) -> str:
    """The session that a subagent ran in; any other is its own parent."""
    return session.partition(SUBAGENT)[0]


class Turn:
    is_preview = False  # a reader found only the start of its text, so a longer one in the archive must stay

    def __init__(
        self,
        session: str,
        agent: str,
        role: str,
        text: str,
        time: int,
        identity: bytes,  # the same in every copy of the turn
        cwd: str = "",
        branch: str = "",
        tool: str | None = None,
        call_id: str | None = None,
        is_error: bool = False,
        own: bool = False,  # a call to hippo, or its result: left out of searches, and never cited as evidence
        project: str = "",
        ordinal: int = -1,
        id: int = 0,  # the order of archiving, on this machine only
        position: float = -1,  # its place in the conversation: the ordinal, unless it was found late
        parent: str = "",  # the session that started this one, for a subagent or a review
        repository: str = "",  # the remotes and first commits of its project
        aliases: tuple[bytes, ...] = (),  # other identities that copies may carry
        maybe_from: str = "",  # a session that this may be an unmarked copy from
        editable: bool = False,  # a prompt that keeps its identity when the person edits it
    ) -> None:
        self.session = session
        self.agent = agent
        self.role = role
        self.text = text
        self.time = time
        self.identity = identity
        self.aliases = aliases
        self.maybe_from = maybe_from
        self.editable = editable
        self.cwd = cwd
        self.branch = branch
        self.project = project
        self.tool = tool
        self.call_id = call_id
        self.is_error = is_error
        self.own = own
        self.ordinal = ordinal
        self.id = id
        self.position = position
        self.parent = parent
        self.repository = repository

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Turn) and vars(self) == vars(other)

    @property
    def address(self) -> str:
        return f"{self.session}:{self.ordinal}"

    @property
    def speaker(self) -> str:
        return f"{self.role} ({one_line(self.tool)})" if self.tool else self.role

    @property
    def spoken(self) -> bool:
        """Whether a person or an agent said this, as opposed to tool traffic. Only such turns get vectors."""
        if self.own or not self.text:
            return False
        if self.role in ("user", "assistant") or self.tool in _PERSONAL_TOOLS:
            return True
        return self.is_error and "the user said:" in self.text[:1000]

    def summary(self) -> dict[str, Any]:
        """The keys that every JSON form of a turn shares."""
        return {
            "session": self.session,
            "ordinal": self.ordinal,
            "agent": self.agent,
            "role": self.role,
            "tool": self.tool,
            "time": iso(self.time),
            "project": self.project,
        }
