"""OpenCode: one SQLite file, whose tables changed in 2.0. Before 1.2, a file for each row. A plugin connects it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hippo.agents.agent import Agent, ToolKind
from hippo.agents.fields import Record, as_record, blocks, digest, flag, label, mapping, read_json, string, text_of
from hippo.agents.own_calls import HippoUse
from hippo.agents.reader import GENERATED, ChangedSession, Item, Keys, SessionReader
from hippo.agents.turn import Turn
from hippo.system.times import parse_time

if TYPE_CHECKING:
    from hippo.agents.database import Database

# Each layout's tables of sessions, messages and parts, and the order of the last two. An upgrade leaves the old ones.
_LAYOUTS = (
    ("session_v2", "session_message", "session_part", "seq", "ordinal"),
    ("session", "message", "part", "time_created, id", "id"),
)
_SILENT_MESSAGES = ("synthetic", "system", "skill", "compaction", "idle")
_ANSWER = r'(?s)"="(.*?)"(?:, "|\. You can now continue)'
# Plugins write to a session as the person does. Some sign what they write, and others wrap it in a tag like `<a-b>`.
_SIGNED = r"\[(?:SYSTEM (?:DIRECTIVE|REMINDER)|(?:ALL )?BACKGROUND TASK)|(?s:.*)<!-- OMO_INTERNAL_INITIATOR -->\Z"
_WRAPPED = r"(?s)(?:<(\w++-[\w-]++|[^\W_]++_[\w-]++)(?: [^<>]*)?>\n(?>.*?</\1>)\s*+)++"
_UNNAMED = r"(?:New|Child) session - \d"


class OpenCodeReader(SessionReader):
    tables = tuple(table for layout in _LAYOUTS for table in layout[:3])
    asking_tools = ("question",)

    @staticmethod
    def recognises(record: Record) -> bool:
        return string(record.get("id")).startswith("ses") and bool(record.keys() & {"projectID", "directory"})

    def read(self, record: Record) -> Iterator[Item]:
        """A session's file from before the database. Its messages and their parts lie in folders near it."""
        storage = Path(self.path).parent.parent.parent
        messages = []
        for file in (storage / "message" / Path(self.path).stem).glob("*.json"):
            files = sorted((storage / "part" / file.stem).glob("*.json"))
            parts = [{"id": part.stem, **read_json(part)} for part in files]
            messages.append({"id": file.stem, **read_json(file), "content": parts})
        messages.sort(key=lambda message: (_created(message) or 0, label(message["id"])))
        yield from self._session({**record, "parent_id": record.get("parentID")}, messages)

    def read_database(self, database: "Database", marks: Mapping[str, object]) -> Iterator[ChangedSession]:
        for sessions, messages, parts, message_order, part_order in _LAYOUTS:
            if not {sessions, messages} <= database.tables:
                continue
            # A session's own time can lag. Parts are only counted, by their index, as they can fill gigabytes.
            counted = f"(SELECT count(*) FROM {parts} WHERE session_id = s.id)" if parts in database.tables else "0"
            latest = f"(SELECT count(*) || ' ' || max(time_updated) FROM {messages} WHERE session_id = s.id)"
            sql = f"SELECT *, {counted} AS parts, {latest} AS latest FROM {sessions} s ORDER BY time_created, id"
            for session in [dict(row) for row in database.rows(sql)]:
                name = digest(sessions, session["id"]).hex()[:16]
                mark = digest(*(session.get(key) for key in ("parts", "latest", "title", "directory"))).hex()[:8]
                if marks.get(name) == mark:
                    continue
                content = defaultdict(list)
                if session["parts"]:
                    sql = f"SELECT * FROM {parts} WHERE session_id = ? ORDER BY {part_order}"
                    for part in map(dict, database.rows(sql, session["id"])):
                        content[part["message_id"]].append({"id": part.get("id"), **as_record(part["data"])})
                sql = f"SELECT * FROM {messages} WHERE session_id = ? ORDER BY {message_order}"
                found = [_message(dict(row), content[row["id"]]) for row in database.rows(sql, session["id"])]
                items = list(self._session(session, found, _forked_in(database, sessions, messages, session, found)))
                yield ChangedSession(name, None if self.state["unfinished"] else mark, items)

    def answers_in(self, result: str) -> Iterable[str]:
        return re.findall(_ANSWER, result)

    def _session(self, session: Record, messages: list[Record], forked_in: Sequence[str] = ()) -> Iterator[Item]:
        parent = label(session.get("parent_id"))
        self.state.update(session=label(session.get("id")), cwd=string(session.get("directory")), calls={})
        self.state.update(spawner=f"opencode-{parent}" if parent else "", unfinished=False, repeats={})
        earlier_folders = [string(mapping(message.get("path")).get("cwd")) for message in messages]
        self.state["folders"] = list(dict.fromkeys([self.state["cwd"], *filter(None, earlier_folders), *forked_in]))
        for number, message in enumerate(messages, 1):
            role = string(message.get("role"))
            # Rows change in place while a reply streams.
            if role == "assistant" and message is messages[-1] and not mapping(message.get("time")).get("completed"):
                self.state["unfinished"] = True
                continue
            turns = list(self._turns(role, message))
            if role == "user":
                later = (messages[at].get("role") for at in range(number, len(messages)))
                speaker = next((each for each in later if each in ("user", "assistant")), "")
                _drop_plugins_words(turns, is_answered=speaker == "assistant")
            yield from turns
        if not re.match(_UNNAMED, string(session.get("title"))):
            yield from self.titled(session.get("title"), GENERATED)

    def _turns(self, role: str, message: Record) -> Iterator[Turn]:
        self.time(_created(message))
        name = label(message.get("id"))
        if role == "shell":
            command = string(message.get("command"))
            output = message.get("output")
            key = self._keys(name, [(moment, command) for moment in self._moments()])
            failed = _ended_badly(message)
            yield from self.ran("shell", command, text_of(mapping(output).get("output", output)), key, failed=failed)
        elif role == "user" or (role == "assistant" and message.get("summary") is not True):
            for number, part in enumerate(blocks(message.get("content") or string(message.get("text")))):
                if part.get("type") == "tool":
                    yield from self._tool(part, name)
                elif part.get("type") == "text" and not (flag(part.get("synthetic")) or flag(part.get("ignored"))):
                    text = text_of(part.get("text"))
                    text = self.agent.typed(text) if role == "user" else text
                    copies = [self.nth(moment, role, text.strip()) for moment in self._moments()]
                    keys = self._keys((name, part.get("id") or number), copies)
                    if role == "user" and number == 0 and part.get("id"):
                        keys.append((self.session, (name, 0)))  # its key in 2.x, which joins a prompt's parts
                    for turn in self.said(role, text, keys):
                        turn.editable = role == "user" and not message.get("is_joined") and bool(part.get("id"))
                        yield turn
        elif role not in (*_SILENT_MESSAGES, "assistant") and not role.endswith("-switched"):
            self.unknown("message", role)

    def _moments(self) -> list[object]:
        """Keys that match copies of the current message: its time with its session, and with each possible folder."""
        subagent = self.state["spawner"] and self.session  # several may start alike at the same moment
        return [(self.time(None), place, subagent) for place in (self.session, *self.state["folders"])]

    def _keys(self, row: object, copies: Sequence[object]) -> Keys:
        """A turn's keys: `row` matches it after an edit or a move, and `copies` after a fork or an upgrade."""
        return Keys([(self.session, row), *copies])

    def use_of(self, tool: str, given: object) -> HippoUse:
        """How a call uses hippo. In 2.x, MCP tools are called from scripts."""
        if tool != "execute":
            return super().use_of(tool, given)
        servers = set(re.findall(r"\btools(?:\.|\[.)(\w+)", string(mapping(given).get("code"))))
        return HippoUse("hippo" in servers, servers == {"hippo"})

    def _tool(self, part: Record, message_id: str) -> Iterator[Turn]:
        state = mapping(part.get("state"))
        call_id = part.get("callID") or part.get("id")
        key = self._keys((message_id, call_id), [(moment, call_id) for moment in self._moments()])
        ended = state.get("status") in ("completed", "error")
        if ended or state.get("status") == "running":  # before that, its input is still arriving
            yield self.called(part.get("tool") or part.get("name"), call_id, state.get("input"), key)
        if not ended:
            self.state["unfinished"] = True
            return
        error = mapping(state.get("error")).get("message") or state.get("error")
        failed = state["status"] == "error" or _ended_badly(mapping(state.get("metadata")))
        text = text_of(error or state.get("output") or state.get("content"))
        yield from self.returned(call_id, text, key, failed=failed)


def _ended_badly(command: Record) -> bool:
    """Whether a command failed or was stopped. One that is stopped has a null for its exit code, or none."""
    stopped = command.get("timeout") is True or command.get("signal") or command.get("status") in ("timeout", "killed")
    return bool(stopped) or command.get("exit", 0) != 0


def _drop_plugins_words(prompts: list[Turn], *, is_answered: bool) -> None:
    """Empty the turns of one message that a plugin wrote.

    People use tags too, so wrapped text is theirs if it is all that the model was given to answer.
    """
    wrapped = [bool(re.fullmatch(_WRAPPED, turn.text)) for turn in prompts]
    for turn, is_wrapped in zip(prompts, wrapped, strict=True):
        if re.match(_SIGNED, turn.text) or (is_wrapped and not (is_answered and all(wrapped))):
            turn.text = ""


def _message(row: Record, parts: list[Record]) -> Record:
    """A message, in one shape for both layouts: 1.x has the role in `data`, and 2.x may have the parts there."""
    message = {"id": row["id"], "role": row.get("type"), "created": row.get("time_created")}
    message |= as_record(row.get("data"))
    message["is_joined"] = "seq" in row  # 2.x has a prompt's parts as one text
    return {**message, "content": parts} if parts else message


def _forked_in(database: "Database", sessions: str, messages: str, session: Record, found: list[Record]) -> list[str]:
    """The folders that a session may have been forked in. Empty unless its first message is older than the session."""
    first = _created(found[0]) if found else None
    if not first or first >= (parse_time(session.get("time_created")) or 0):
        return []
    sql = f"""SELECT DISTINCT directory FROM {sessions} s
        WHERE EXISTS (SELECT 1 FROM {messages} WHERE session_id = s.id AND time_created = ?)"""
    return [string(folder) for (folder,) in database.rows(sql, first)]


def _created(message: Record) -> int | None:
    return parse_time(mapping(message.get("time")).get("created") or message.get("created"))


class OpenCode(Agent):
    title = "OpenCode"
    reader = OpenCodeReader
    resume = "opencode --session {}"
    own_rules = (".agents/skills/", ".opencode/skills/", ".claude/skills/")
    tools = {
        "bash": ToolKind.RUN,
        "shell": ToolKind.RUN,
        "read": ToolKind.READ,
        "edit": ToolKind.EDIT,
        "write": ToolKind.EDIT,
    }
    tools |= {"multiedit": ToolKind.EDIT, "patch": ToolKind.PATCH, "apply_patch": ToolKind.PATCH}
    injected = ("file name",)
    refusal = (
        r"(?P<refusal>(?:Error: )?The user rejected permission .{0,100}?) with the following feedback:(?P<words>.*)"
    )
    no_outcome = (
        r"(?:Error: )?The user (?:rejected permission|dismissed|has specified a rule)|Command moved to the background"
        r"|Tool execution (?:aborted|interrupted)|(?s:.*\n)?(?:Command exceeded timeout of|User aborted the command"
        r"|(?:bash|shell) tool terminated command|\(Command (?:timed out after|was aborted))"
    )
    plugin = "opencode.js"
    hooks_file = "plugins/hippo.js"
    servers_file = "opencode.json"
    other_servers_file = "opencode.jsonc"
    servers_key = "mcp"
    variables_key = "environment"
    allows_comments = True
    server_defaults = {"type": "local"}

    def typed(self, text: str) -> str:
        text = super().typed(text)
        quoted = re.fullmatch(r'"((?:[^"\\]|\\.)*+)"', text.strip(), re.DOTALL)  # as `opencode run` stores a prompt
        return quoted[1].replace('\\"', '"') if quoted and " " in quoted[1] else text

    def server_command(self, argv: list[str]) -> Record:
        return {"command": argv}

    def servers_table(self, settings: Record) -> tuple[str, ...]:
        """The keys that lead to its MCP servers. 2.x reads both forms, and writes the deeper one."""
        deeper = mapping(settings.get("mcp")).get("servers")
        return ("mcp", "servers") if isinstance(deeper, dict) and "type" not in deeper else ("mcp",)


AGENT = OpenCode
