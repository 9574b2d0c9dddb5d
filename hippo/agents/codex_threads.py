"""The thread and identity of each turn in a Codex rollout. Forks and subagents copy their parents' lines."""

import re

from hippo.agents.fields import UUID_LENGTH, Record, digest, label, mapping, string
from hippo.agents.reader import Reader
from hippo.agents.turn import UNKNOWN_PARENT, Turn
from hippo.projects import remote_name
from hippo.times import parse_time

_ENVELOPE_SINCE = 1_759_276_800_000  # October 2025
_FILENAME = r"rollout-(\d{4}-\d\d-\d\d)T(\d\d)-(\d\d)-(\d\d)-([^_.]+)(?:_([^.]+))?"
_UUID7 = r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}"


class ThreadReader(Reader):
    def begin(self, meta: Record, stamp: object) -> None:
        thread = label(meta.get("id"))
        if "thread" in self.state:
            # The first meta names the file. A later one is the parent's, at the head of its copied lines.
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
        """Rollouts give turns no ids, so a turn gets several: for a fork's copy of it, and for a rewritten file."""
        state = self.state
        if "thread" not in state:
            self.begin({}, record.get("timestamp"))
        thread, task, time = state["thread"], state.get("task", ""), self.time(record.get("timestamp"))
        origin = (state.get("copied_from") or [state.get("replays") or thread])[-1]
        content = digest(role, call_id, text).hex()
        names, start = [], f"{origin} {state['part']}"
        if task:  # a fork's copy has fresh times but the same task id
            unique_task = task if len(task) >= UUID_LENGTH else f"{start} {task}"
            names.append(digest(unique_task, content, self.count(content)))
        # With no task ids, a copy is the same run of turns from the same start. An early rollout may gain them later.
        if not task or (state.get("early") and origin == thread):
            names.append(digest(state.get("chain") or start, content))
            state["chain"] = names[-1].hex()
        turn = Turn(f"codex-{self._author(task)}", self.agent.name, role, text, time, names[0], call_id=call_id or None)
        turn.cwd, turn.branch = state.get("cwd", ""), state.get("branch", "")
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
            turn.maybe_from = f"codex-{state['parent']}"  # not sure: Codex's migration can set the bound too high
        return turn

    def _author(self, task: str) -> str:
        """The thread that a task ran in. Version 7 ids begin with their time, and no task is older than its thread."""
        threads = [self.state["thread"], *self.state.get("copied_from", [])]
        if len(threads) == 1 and self.state["parent"]:
            threads.append(self.state["parent"])
        # A prompt can come before its own task's id, and so after the end of the last task that was copied.
        timed = re.fullmatch(_UUID7, task) and re.fullmatch(_UUID7, threads[0])
        if len(threads) == 1 or self.state.get("over") or not timed:
            return str(threads[0])
        return str(next((thread for thread in threads if thread[:13] <= task[:13]), threads[-1]))
