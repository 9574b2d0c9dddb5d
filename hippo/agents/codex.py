"""Codex: one transcript ("rollout") a thread. It logs each message up to three times; the `response_item` is read."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from hippo.agents.agent import BEFORE_TOOL, SESSION_START, Agent, Ending, ToolKind
from hippo.agents.codex_tools import STILL_RUNNING, as_printed, calls_in, identity_text
from hippo.agents.failures import tells_of_failure
from hippo.agents.fields import (
    UUID_LENGTH,
    Record,
    as_record,
    blocks,
    digest,
    label,
    mapping,
    parse_json,
    string,
    text_of,
    values_of,
)
from hippo.agents.own_calls import HippoUse
from hippo.agents.reader import CHOSEN, Item, Reader, Title, beside
from hippo.agents.turn import UNKNOWN_PARENT, Turn
from hippo.agents.wrappers import inside
from hippo.system.projects import remote_name
from hippo.system.times import parse_time

_BOOKKEEPING = (
    *("compacted", "world_state", "token_usage_record", "security_risk_score", "realtime_item"),
    *("inter_agent_communication", "inter_agent_communication_metadata", "dynamic_tools_updated", "retained_context"),
)
_CALLS = ("function_call", "custom_tool_call", "local_shell_call", "web_search_call")
_RESULTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output")
_SILENT_ITEMS = (
    *("reasoning", "compaction", "context_compaction", "ghost_snapshot", "tool_search_", "image_generation_call"),
    *("additional_tools", "configuration_update"),
)
_INSTRUCTIONS = ("# AGENTS.md instructions", "<user_instructions>", "<skill>")
_INJECTED = (
    *(*_INSTRUCTIONS, "<environment_context>", "<turn_aborted>"),
    *("<subagent_notification>", "<user_shell_command>", "<recommended_plugins>", "<hook_prompt"),
    *("<codex_internal_context", "<goal_context>", "<agent_message_board_notification>", "<user_action>", "<external_"),
)
_REQUEST = "## My request for Codex:"
_SHELL_TOOLS = ("shell", "shell_command", "exec_command", "local_shell", "container.exec")
# What the Codex app puts above a prompt. It opens with a tag or an odd heading, unlike Markdown that a person pastes.
_APP_CONTEXT = r"(?ms)(?:(?:\s*<[\w-]+[ >]|\n# |# [^\n]*:$).*?^|\s*)## My request:"
_MACHINE_OPENINGS = (
    *("The following is the Codex agent history", "Another language model started to solve this problem"),
    *("PLEASE IMPLEMENT THIS PLAN:", "A previous agent produced the plan below"),
    *("Warning: apply_patch was requested via", "Warning: The maximum number of unified exec processes"),
)
# Codex gives these with no exit code.
_NOT_RUN = (
    r".{0,80}(?:rejected|aborted) by user|aborted$|(?:exec command|patch) rejected|command timed out"
    r"|(?:exec_command|write_stdin|unified exec|shell) failed|execution error:|failed in sandbox|approval policy is"
    r"|failed to parse function arguments|unsupported call|This action was rejected|`.{0,2000}` rejected: "
    r"|(?:Command|Tool call) blocked by"
)
_TAIL_BYTES = 4 << 20  # of a transcript; the record of a command holds up to a megabyte of its output
_USER_NOTE = r'"user_note: ((?:[^"\\]|\\.)*)"'
_IMAGE_FRAME = r"\s*</?image(?: name=[^>]{0,200})?>\s*"
_ENVELOPE_SINCE = 1_759_276_800_000  # October 2025
_FILENAME = r"rollout-(\d{4}-\d\d-\d\d)T(\d\d)-(\d\d)-(\d\d)-([^_.]+)(?:_([^.]+))?"
_UUID7 = r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}"


class _ThreadReader(Reader):
    """Gives each turn its thread and its identities. Forks and subagents copy their parents' lines."""

    def begin(self, meta: Record, stamp: object) -> None:
        """Take a thread's id, folder and parent from the header of a rollout."""
        thread = label(meta.get("id"))
        if "thread" in self.state:
            # The first header is this file's own. A later one is a parent's, and precedes the lines copied from it.
            if thread and thread != self.state["thread"]:
                self.state["copied_from"] = [*self.state.get("copied_from", []), thread][-20:]
            return
        named = re.match(_FILENAME, self.filename)
        self.state["thread"] = thread or (named[5] if named else self.filename.partition(".")[0])
        self.state["part"] = named[6] if named and named[6] else ""
        begun = self.time(stamp or (f"{named[1]}T{named[2]}:{named[3]}:{named[4]}" if named else None))
        self.state["early"] = min(begun, parse_time(meta.get("timestamp")) or begun) < _ENVELOPE_SINCE
        self.carry("cwd", meta.get("cwd"))
        self.carry("branch", mapping(meta.get("git")).get("branch"))
        self.carry("remote", remote_name(string(mapping(meta.get("git")).get("repository_url"))))
        spawn = mapping(mapping(mapping(meta.get("source")).get("subagent")).get("thread_spawn"))
        parent = meta.get("forked_from_id") or meta.get("parent_thread_id") or spawn.get("parent_thread_id")
        self.state["parent"] = label(parent)
        if "subagent" in mapping(meta.get("source")) or meta.get("thread_source") in ("subagent", "guardian_review"):
            root = meta.get("session_id") if meta.get("session_id") != thread else None
            spawner = root or spawn.get("parent_thread_id") or meta.get("parent_thread_id") or parent
            self.state["spawner"] = label(spawner) or UNKNOWN_PARENT
        if not meta.get("history_base") and meta.get("history_mode") != "paginated":
            self.state["replays"] = label(meta.get("forked_from_id"))
        if type(inherited := meta.get("subagent_history_start_ordinal")) is int:
            self.state["inherited"] = inherited

    def begin_task(self, context: Record) -> None:
        self.carry("cwd", context.get("cwd"))
        if (task := label(context.get("turn_id"))) and task != self.state.get("task"):
            self.state.update(task=task, repeats={}, over=False)

    def turn(self, role: str, text: str, record: Record, call_id: str = "") -> Turn:
        """Make a turn. It has no id, so identities are derived to recognise it in a fork or in a rewritten file."""
        state = self.state
        if "thread" not in state:
            self.begin({}, record.get("timestamp"))
        thread = state["thread"]
        task = state.get("task", "")
        time = self.time(record.get("timestamp"))
        origin = (state.get("copied_from") or [state.get("replays") or thread])[-1]
        content = digest(role, call_id, text).hex()
        names = []
        start = f"{origin} {state['part']}"
        if task:  # a fork's copy has fresh times but the same task id
            unique_task = task if len(task) >= UUID_LENGTH else f"{start} {task}"
            names.append(digest(unique_task, content, self.count(content)))
        # Without a task id, hash the chain of turns so far. Early rollouts always do, as they may gain ids later.
        if not task or (state.get("early") and origin == thread):
            names.append(digest(state.get("chain") or start, content))
            state["chain"] = names[-1].hex()
        turn = Turn(f"codex-{self._author(task)}", self.agent.name, role, text, time, names[0], call_id=call_id or None)
        turn.cwd = state.get("cwd", "")
        turn.branch = state.get("branch", "")
        turn.repository = state.get("remote", "")
        if state.get("spawner") and turn.session == f"codex-{thread}":
            turn.parent = f"codex-{state['spawner']}"
        if record.get("timestamp"):
            if state.get("moment") != time:
                state.update(moment=time, in_moment={})
            names.append(digest(thread, state["part"], time, content, self.count(content, "in_moment")))
        turn.aliases = tuple(names[1:])
        line = record.get("ordinal")
        if len(task) < UUID_LENGTH and state["parent"] and type(line) is int and line < state.get("inherited", 0):
            turn.maybe_from = f"codex-{state['parent']}"  # unsure, as Codex's migration can overstate `inherited`
        return turn

    def _author(self, task: str) -> str:
        """The thread that a task ran in: the first that is no newer than the task, by the time that starts a UUIDv7."""
        threads = [self.state["thread"], *self.state.get("copied_from", [])]
        if len(threads) == 1 and self.state["parent"]:
            threads.append(self.state["parent"])
        # A prompt can come before its own task's id, and so after the end of the last task that was copied.
        timed = re.fullmatch(_UUID7, task) and re.fullmatch(_UUID7, threads[0])
        if len(threads) == 1 or self.state.get("over") or not timed:
            return str(threads[0])
        return str(next((thread for thread in threads if thread[:13] <= task[:13]), threads[-1]))


class CodexReader(_ThreadReader):
    keys = """type timestamp payload ordinal id git instructions record_type role content name namespace arguments input
        output call_id action session items thread_name"""

    @staticmethod
    def recognises(record: Record) -> bool:
        kind = record.get("type")
        if kind is None:
            header = "id" in record and bool(record.keys() & {"instructions", "git", "timestamp", "thread_name"})
            return (header and "content" not in record) or "record_type" in record or "items" in record
        if "payload" in record:
            return kind in ("session_meta", "response_item", "event_msg", "turn_context", *_BOOKKEEPING)
        return kind == "message" and "role" in record and "content" in record

    def read(self, record: Record) -> Iterator[Item]:
        kind = record.get("type")
        payload = mapping(record.get("payload"))
        if kind == "session_meta":
            self.begin(payload, record.get("timestamp") or payload.get("timestamp"))
        elif kind == "response_item":
            yield from self._item(payload, record)
        elif kind == "turn_context":
            self.begin_task(payload)
        elif kind == "event_msg":
            yield from self._event(payload, record)
        elif "thread_name" in record:  # a line of session_index.jsonl, from /rename
            yield Title(string(record["thread_name"]), CHOSEN, f"codex-{label(record.get('id'))}")
        elif kind in _BOOKKEEPING or "record_type" in record:
            return
        elif kind is None and isinstance(record.get("items"), list):  # the oldest form: one document
            header = mapping(record.get("session"))
            self.begin(header, header.get("timestamp"))
            for item in record["items"]:
                yield from self._item({"type": "message", **mapping(item)}, {})
        elif kind is None and "id" in record:  # from before records had a `payload`: a header, then bare items
            self.begin(record, record.get("timestamp"))
        elif "payload" in record or kind is None:
            self.unknown("record", kind)
        else:
            yield from self._item(record, record)

    def _event(self, event: Record, record: Record) -> Iterator[Item]:
        kind = event.get("type")
        item = mapping(event.get("item"))
        if kind in ("task_started", "turn_started"):
            self.begin_task(event)
        elif kind == "item_completed" and item.get("type") == "Plan":
            yield from self._plan(string(item.get("text")).strip(), record)
        elif kind in ("task_complete", "turn_complete", "turn_aborted"):
            self.state["over"] = True
        elif kind == "thread_name_updated":
            yield Title(string(event.get("thread_name")), CHOSEN, f"codex-{self.state.get('thread')}")
        elif type(code := (item or event).get("exit_code")) is int and code:
            self.state["exit"] = code  # a script's result does not tell that a command in it failed

    def _item(self, item: Record, record: Record) -> Iterator[Turn]:
        kind = string(item.get("type"))
        call_id = label(item.get("call_id") or item.get("id"))
        if kind in ("message", "agent_message"):
            role = "assistant" if kind == "agent_message" else item.get("role")
            if role == "user":
                yield from self._typed(item, record)
            elif role == "assistant":
                yield from (self.turn("assistant", text, record) for text in self._said(item))
        elif kind in _CALLS:
            tool, given = _call(kind, item)
            yield from self._calls(self.turn("tool_call", values_of(given), record, call_id), tool, given)
        elif kind in _RESULTS:
            yield from self._result(item.get("output"), record, call_id)
        elif not kind.startswith(_SILENT_ITEMS):
            self.unknown("item", item.get("type"))

    def _calls(self, turn: Turn, tool: str, given: object) -> Iterator[Turn]:
        """The turns of one tool call. A script is archived as the calls that it makes, which share its one result."""
        call_id = turn.call_id or ""
        inner = calls_in(given) if tool == "exec" and isinstance(given, str) else []
        self.state["exit"] = 0
        if not inner:
            yield self.call(turn, tool, call_id, given)
            return
        for number, (tool, given) in enumerate(inner):
            part = beside(turn, "tool_call", "", number) if number else turn
            part.text = values_of(given)
            yield self.call(part, tool, call_id, given)
        uses = [(tool, self.use_of(tool, given)) for tool, given in inner]
        # The shared result goes under a web tool if any call used one: text from the web is never taken as evidence.
        tool, use = min(uses, key=lambda call: (not call[0].startswith("web"), call[1].output))
        self.expect(call_id, tool, use._replace(forgets=any(use.forgets for _, use in uses)))

    def use_of(self, tool: str, given: object) -> HippoUse:
        """How a call uses hippo. A call that polls a slow hippo command for its output counts as that command."""
        if self.agent.tools.get(tool) is ToolKind.POLL and self.state.get("own_process") in values_of(given).split(
            "\n"
        ):
            return HippoUse(call=True, output=True, forgets=self.state.get("process_forgets", False))
        return super().use_of(tool, given)

    def _result(self, output: object, record: Record, call_id: str) -> Iterator[Turn]:
        first = identity_text(output)
        turn = self.turn("tool_result", first.text, record, call_id)
        turn.text, failed, running = as_printed(first, output, self.state.pop("exit", 0))
        yield from self.result(turn, call_id, failed=failed)
        if turn.own and running:
            self.state.update(own_process=running, process_forgets=self.state["calls"][call_id][2])
        if "request_user_input" in (turn.tool or "") and (notes := re.findall(_USER_NOTE, first.text)):
            yield beside(turn, "user", "\n".join(string(parse_json(f'"{note}"')) for note in notes))

    def _typed(self, item: Record, record: Record) -> Iterator[Turn]:
        content = blocks(item.get("content"))
        kinds = mapping(item.get("internal_chat_message_metadata_passthrough")).get("content_item_kinds")
        if not isinstance(kinds, list) or len(kinds) != len(content):
            kinds = [None] * len(content)
        for block, kind in zip(content, kinds, strict=True):
            text = text_of(block.get("text"))
            if text.lstrip().startswith("<environment_context>") and "cwd" not in self.state:
                self.carry("cwd", inside(text, "cwd"))
            labelled_injected = isinstance(kind, str) and not kind.startswith(("user.", "unknown"))
            looks_injected = text.lstrip().startswith(_INJECTED)
            if _has_request(text):
                text = _request(text)
            elif labelled_injected or (looks_injected and kind != "user.text"):
                continue
            if text.strip() and not re.fullmatch(_IMAGE_FRAME, text):
                turn = self.turn("user", text, record)  # its identity is a digest of the uncut text
                if not text.lstrip().startswith(_INJECTED):
                    turn.text = self.agent.typed(text)
                yield turn

    def _said(self, item: Record) -> Iterator[str]:
        for block in blocks(item.get("content")):
            text = text_of(block.get("text"))
            if plan := inside(text, "proposed_plan"):
                if self.state.get("plan") == (name := digest(plan).hex()):  # its Plan item came first
                    text = text.replace(plan, "").replace("<proposed_plan>", "").replace("</proposed_plan>", "").strip()
                self.state["plan"] = name
            if text.strip():
                yield text

    def _plan(self, text: str, record: Record) -> Iterator[Turn]:
        if text and self.state.get("plan") != (name := digest(text).hex()):
            self.state["plan"] = name
            yield self.turn("assistant", text, record)


def _call(kind: str, item: Record) -> tuple[str, object]:
    """A call's tool and its input."""
    action = mapping(item.get("action"))
    if kind == "local_shell_call":
        return "local_shell", action.get("command")
    if kind == "web_search_call":
        return "web_search", {key: value for key, value in action.items() if key != "type"}
    tool = "__".join(filter(None, (label(item.get("namespace")).rstrip("_"), label(item.get("name")))))
    given = item.get("arguments", item.get("input"))
    parsed = parse_json(given) if kind == "function_call" and isinstance(given, str) else None
    return tool, given if parsed is None else parsed


def _has_request(text: str) -> bool:
    """Whether an editor has put its context first, and the prompt under a heading."""
    return f"\n{_REQUEST}" in f"\n{text}" and not text.startswith(_INSTRUCTIONS)


def _request(text: str) -> str:
    return f"\n{text}".rpartition(f"\n{_REQUEST}")[2].strip()


def _exit_code(transcript: str, call: str) -> int | None:
    """The exit code of a command that has just ended, if the transcript has it."""
    with suppress(OSError, ValueError):
        if call and os.path.isfile(transcript):
            with open(transcript, "rb") as file:
                file.seek(max(0, os.path.getsize(transcript) - _TAIL_BYTES))
                tail = file.read()
            end = len(tail)
            while (at := tail.rfind(f'"{call}"'.encode(), 0, end)) >= 0:
                end = tail.rfind(b"\n", 0, at) + 1
                event = mapping(as_record(tail[end:].partition(b"\n")[0]).get("payload"))
                if type(code := (mapping(event.get("item")) or event).get("exit_code")) is int:
                    return code
    return None


class Codex(Agent):
    title = "Codex"
    reader = CodexReader
    resume = "codex resume {}"
    own_rules = (".agents/skills/", ".codex/skills/")
    tools = {**Agent.tools, **dict.fromkeys(_SHELL_TOOLS, ToolKind.RUN), "apply_patch": ToolKind.PATCH}
    tools |= {"write_stdin": ToolKind.POLL, "wait": ToolKind.POLL}
    injected = ("in-app-browser-context", "heartbeat", "codex_delegation", "appshot")
    machine_openings = (*_INJECTED, *_MACHINE_OPENINGS)
    no_outcome = rf"(?:Script error:\s|Wall time: .*\n)?(?:{STILL_RUNNING}|{_NOT_RUN})"
    max_tokens = 2_300  # it cuts a hook's text at about 2,500 tokens, counting four bytes as one
    hooks_file = "hooks.json"
    servers_file = trust_file = "config.toml"
    servers_key = "mcp_servers"
    server_defaults = {"startup_timeout_sec": 30}  # its own 10 are tight for importing the SDK on a busy machine
    watched_tools = "apply_patch|Bash"
    last_step = "Codex skips new hooks until you trust them: start it, and type /hooks."

    def typed(self, text: str) -> str:
        if _has_request(text):
            text = _request(text)
        elif context := re.match(_APP_CONTEXT, text):
            text = text[context.end() :].strip()
        return super().typed(text)

    def sent(self, payload: Record) -> bool:
        transcript = payload.get("transcript_path", "")
        model = string(payload.get("model"))
        if "conversation_id" in payload:  # Cursor too names a model, and may name no transcript
            return False
        if transcript is None or os.path.basename(string(transcript)).startswith("rollout-"):
            return True
        tool = string(payload.get("tool_name"))
        return "turn_id" in payload or tool in ("apply_patch", *_SHELL_TOOLS) or bool(model and "claude" not in model)

    def ending(self, payload: Record) -> Ending:
        """Its hooks get a command's output alone. The exit code is in the transcript by then, if one is kept."""
        response = payload.get("tool_response")
        if isinstance(response, dict) and "stdout" in response:
            return super().ending(payload)
        printed = identity_text(response)
        code = _exit_code(string(payload.get("transcript_path")), string(payload.get("tool_use_id")))
        failed = printed.failed or (tells_of_failure(printed.text) if code is None else code != 0)
        return Ending(printed.text, None if printed.running else failed)

    def skips(self, event: str, settings: Record) -> bool:
        """It skips a hook until the user trusts it. These two tell whether none runs yet, or all but the newest."""
        name = {SESSION_START: ":session_start:", BEFORE_TOOL: ":pre_tool_use:"}.get(event)
        return name is not None and not any(name in key for key in mapping(mapping(settings.get("hooks")).get("state")))

    def switched_off(self, settings: Record) -> str:
        return "features.hooks" if mapping(settings.get("features")).get("hooks") is False else ""


AGENT = Codex
