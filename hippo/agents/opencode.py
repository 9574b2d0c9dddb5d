"""OpenCode: one SQLite file, whose tables changed in 2.0. Before 1.2, a file for each row. A plugin connects it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from hippo.agents.agent import Agent
from hippo.agents.conversation import Conversation
from hippo.agents.fields import Record, as_record, blocks, digest, flag, label, mapping, read_json, string, text_of
from hippo.agents.own_calls import Use
from hippo.agents.reader import GENERATED, Changed, Item
from hippo.agents.tools import Kind
from hippo.times import parse_time

if TYPE_CHECKING:
    from hippo.agents.database import Database

# Each layout's tables of sessions, messages and parts, and the order of the last two. An upgrade leaves the old ones.
_LAYOUTS = (
    ("session_v2", "session_message", "session_part", "seq", "ordinal"),
    ("session", "message", "part", "time_created, id", "id"),
)
_SILENT_MESSAGES = ("synthetic", "system", "skill", "compaction", "idle")
_UNNAMED = r"(?:New|Child) session - \d"


class Sessions(Conversation):
    tables = tuple(table for layout in _LAYOUTS for table in layout[:3])

    @staticmethod
    def recognises(record: Record) -> bool:
        return string(record.get("id")).startswith("ses") and bool(record.keys() & {"projectID", "directory"})

    def read(self, record: Record) -> Iterator[Item]:
        """A session's file from before the database. Its messages and their parts lie in folders near it."""
        storage, messages = Path(self.path).parent.parent.parent, []
        for file in (storage / "message" / Path(self.path).stem).glob("*.json"):
            parts = [read_json(part) for part in sorted((storage / "part" / file.stem).glob("*.json"))]
            messages.append({"id": file.stem, **read_json(file), "content": parts})
        messages.sort(key=lambda message: (_created(message) or 0, label(message["id"])))
        yield from self._session({**record, "parent_id": record.get("parentID")}, messages)

    def read_database(self, database: "Database", marks: Mapping[str, object]) -> Iterator[Changed]:
        for sessions, messages, parts, message_order, part_order in _LAYOUTS:
            if not {sessions, messages} <= database.tables:
                continue
            # A session's own time can lag. Parts are only counted, by their index, as they can fill gigabytes.
            counted = f"(SELECT count(*) FROM {parts} WHERE session_id = s.id)" if parts in database.tables else "0"
            latest = f"(SELECT count(*) || ' ' || max(time_updated) FROM {messages} WHERE session_id = s.id)"
            sql = f"SELECT *, {counted} AS parts, {latest} AS latest FROM {sessions} s ORDER BY time_created, id"
            for session in [dict(row) for row in database.rows(sql)]:
                name = digest(sessions, session["id"]).hex()[:16]
                mark = digest(session["parts"], session["latest"], session.get("title")).hex()[:8]
                if marks.get(name) == mark:
                    continue
                content = defaultdict(list)
                if session["parts"]:
                    sql = f"SELECT message_id, data FROM {parts} WHERE session_id = ? ORDER BY {part_order}"
                    for message_id, data in database.rows(sql, session["id"]):
                        content[message_id].append(as_record(data))
                sql = f"SELECT * FROM {messages} WHERE session_id = ? ORDER BY {message_order}"
                found = [_message(dict(row), content[row["id"]]) for row in database.rows(sql, session["id"])]
                items = list(self._session(session, found))
                yield Changed(name, None if self.state["unfinished"] else mark, items)

    def _session(self, session: Record, messages: list[Record]) -> Iterator[Item]:
        parent = label(session.get("parent_id"))
        self.state.update(session=label(session.get("id")), cwd=string(session.get("directory")), calls={})
        self.state.update(spawner=f"opencode-{parent}" if parent else "", unfinished=False, repeats={})
        for message in messages:
            role = string(message.get("role"))
            # Rows change in place while a reply streams.
            if role == "assistant" and message is messages[-1] and not mapping(message.get("time")).get("completed"):
                self.state["unfinished"] = True
            else:
                yield from self._turns(role, message)
        if not re.match(_UNNAMED, string(session.get("title"))):
            yield from self.titled(session.get("title"), GENERATED)

    def _turns(self, role: str, message: Record) -> Iterator[Item]:
        # A fork copies messages under new ids, with their old times. Subagents may start alike at the same moment.
        moment = (self.time(_created(message)), self.state["cwd"], self.state["spawner"] and self.session)
        if role == "shell":
            command, output = string(message.get("command")), message.get("output")
            yield from self.ran("shell", command, text_of(mapping(output).get("output", output)), (moment, command))
        elif role == "user" or (role == "assistant" and message.get("summary") is not True):
            parts = blocks(message.get("content") or string(message.get("text")))
            for part in parts:
                if part.get("type") == "tool":
                    yield from self._tool(part, moment)
                elif part.get("type") == "text" and not (flag(part.get("synthetic")) or flag(part.get("ignored"))):
                    text = text_of(part.get("text"))
                    text = self.agent.typed(text) if role == "user" else text
                    yield from self.said(role, text, self.nth(moment, role, text.strip()))
        elif role not in (*_SILENT_MESSAGES, "assistant") and not role.endswith("-switched"):
            self.unknown("message", role)

    def use_of(self, tool: str, given: object) -> Use:
        """In 2.x, MCP tools are called from scripts."""
        if tool != "execute":
            return super().use_of(tool, given)
        servers = set(re.findall(r"\btools(?:\.|\[.)(\w+)", string(mapping(given).get("code"))))
        return Use("hippo" in servers, servers == {"hippo"})

    def _tool(self, part: Record, moment: object) -> Iterator[Item]:
        state, call_id = mapping(part.get("state")), part.get("callID") or part.get("id")
        ended = state.get("status") in ("completed", "error")
        if ended or state.get("status") == "running":  # before that, its input is still arriving
            yield self.called(part.get("tool") or part.get("name"), call_id, state.get("input"), (moment, call_id))
        if not ended:
            self.state["unfinished"] = True
            return
        error = mapping(state.get("error")).get("message") or state.get("error")
        failed = state["status"] == "error" or bool(mapping(state.get("metadata")).get("exit"))
        text = text_of(error or state.get("output") or state.get("content"))
        yield from self.returned(call_id, text, (moment, call_id), failed=failed)


def _message(row: Record, parts: list[Record]) -> Record:
    """One shape for both layouts: 1.x has the role in `data`, and 2.x may have the parts there."""
    message = {"role": row.get("type"), "created": row.get("time_created"), **as_record(row.get("data"))}
    return {**message, "content": parts} if parts else message


def _created(message: Record) -> int | None:
    return parse_time(mapping(message.get("time")).get("created") or message.get("created"))


class OpenCode(Agent):
    name, title = "opencode", "OpenCode"
    reader = Sessions
    resume = "opencode --session {}"
    tools = {"bash": Kind.RUN, "shell": Kind.RUN, "read": Kind.READ, "edit": Kind.EDIT, "write": Kind.EDIT}
    tools |= {"multiedit": Kind.EDIT, "patch": Kind.PATCH, "apply_patch": Kind.PATCH}
    injected = ("file name",)
    refusal = (
        r"(?P<refusal>(?:Error: )?The user rejected permission .{0,100}?) with the following feedback:(?P<words>.*)"
    )
    no_outcome = r"(?:Error: )?The user rejected permission|Tool execution (?:aborted|interrupted)"
    plugin = "opencode.js"
    hooks_file, servers_file = "plugins/hippo.js", "opencode.json"
    other_servers_file = "opencode.jsonc"
    servers_key, variables_key = "mcp", "environment"
    allows_comments = True
    server_defaults = {"type": "local"}

    def typed(self, text: str) -> str:
        text = super().typed(text)
        quoted = re.fullmatch(r'"((?:[^"\\]|\\.)*+)"', text.strip(), re.DOTALL)  # as `opencode run` stores a prompt
        return quoted[1].replace('\\"', '"') if quoted and " " in quoted[1] else text

    def server_command(self, argv: list[str]) -> Record:
        return {"command": argv}

    def servers_table(self, settings: Record) -> tuple[str, ...]:
        """2.x reads both forms, and writes the deeper one."""
        deeper = mapping(settings.get("mcp")).get("servers")
        return ("mcp", "servers") if isinstance(deeper, dict) and "type" not in deeper else ("mcp",)


AGENT = OpenCode()
