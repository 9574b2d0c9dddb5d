"""A reader that keeps the session, folder and time in its state, and makes turns from them."""

from collections.abc import Iterator

from hippo.agents.fields import digest, label, values_of
from hippo.agents.reader import Reader, Title
from hippo.agents.table import TABLE
from hippo.agents.turn import SUBAGENT, Turn


class Keys(list[object]):
    """Several keys for one turn, where no single one is the same in all of its copies."""


class Conversation(Reader):
    """A turn's identity is a digest of its `key`, which must be the same in every copy of it, and in no other turn."""

    @property
    def session(self) -> str:
        """As the archive names it."""
        name = TABLE[self.agent.name].prefix + self.own_id
        return f"{name}{SUBAGENT}{self.state['subagent']}" if self.state.get("subagent") else name

    @property
    def own_id(self) -> str:
        return str(self.state.get("session") or self.filename.partition(".")[0])

    def turn(self, role: str, text: str, key: object) -> Turn:
        state = self.state
        identity, *aliases = (digest(self.agent.name, role, each) for each in (key if isinstance(key, Keys) else [key]))
        turn = Turn(self.session, self.agent.name, role, text, self.time(None), identity, aliases=tuple(aliases))
        turn.cwd, turn.branch = state.get("cwd", ""), state.get("branch", "")
        turn.repository, turn.parent = state.get("repository", ""), state.get("spawner", "")
        return turn

    def said(self, role: str, text: str, key: object) -> Iterator[Turn]:
        if text := (self.agent.typed(text) if role == "user" else text).strip():
            yield self.turn(role, text, key)

    def called(self, tool: object, call_id: object, given: object, key: object) -> Turn:
        return self.call(self.turn("tool_call", values_of(given), key), label(tool), label(call_id), given)

    def returned(self, call_id: object, text: str, key: object, *, failed: bool = False) -> Iterator[Turn]:
        return self.result(self.turn("tool_result", text, key), label(call_id), failed=failed)

    def ran(self, tool: str, command: str, output: str, key: object, *, failed: bool = False) -> Iterator[Turn]:
        """A command that the person ran themselves."""
        yield self.called(tool, "", command, key)
        yield from self.returned("", output, key, failed=failed)

    def titled(self, text: object, rank: int) -> Iterator[Title]:
        if isinstance(text, str) and text.strip():
            yield Title(text, rank, self.session)

    def nth(self, *content: object) -> str:
        """A key for a turn that has no id: its content, and how often that came before. People repeat themselves."""
        name = digest(*content).hex()
        return f"{name} {self.count(name)}"
