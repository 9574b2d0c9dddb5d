"""Small transcripts, written the way the agents write them."""

import json
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def put(path, content):
    """Write bytes, text, or anything else as JSON."""
    if not isinstance(content, bytes):
        content = (content if isinstance(content, str) else json.dumps(content)).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


class Log:
    def __init__(self, path, start="2026-03-01T09:00:00"):
        self.path = path
        self.time = datetime.fromisoformat(start).replace(tzinfo=UTC)
        self.records = []
        path.parent.mkdir(parents=True, exist_ok=True)

    def stamp(self):
        self.time += timedelta(seconds=1)
        return self.time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def append(self, *records):
        self.records += records
        with self.path.open("ab") as file:
            file.write(jsonl(records))
        return self


class Claude(Log):
    """Each method appends to the file at once, and returns the log."""

    def __init__(self, hippo, session="s1", *, cwd=None, start="2026-03-01T09:00:00", name=None, **fields):
        super().__init__(hippo.claude / "projects" / "-srv-app" / (name or f"{session}.jsonl"), start)
        self.session = session
        self.fields = fields  # of every record
        self.cwd = str(cwd or hippo.cwd)

    def record(self, kind, content, **fields):
        name = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{self.path.name} {self.session} {len(self.records)}"))
        envelope = {"type": kind, "uuid": name, "sessionId": self.session, "timestamp": self.stamp(), "cwd": self.cwd}
        fields = self.fields | fields
        return self.append({**envelope, "gitBranch": "main", "message": {"role": kind, "content": content}, **fields})

    def user(self, content, **fields):
        return self.record("user", content, **fields)

    def assistant(self, text, **fields):
        return self.record("assistant", [{"type": "text", "text": text}], **fields)

    def tool(self, name, given, output, *, error=False):
        call = f"toolu_{len(self.records)}"
        self.record("assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}])
        return self.user([{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": error}])

    def run(self, command, output, *, error=False):
        return self.tool(
            "Bash", {"command": command, "description": f"Run step {len(self.records)}"}, output, error=error
        )

    def edit(self, path, *, new="new", output="The file has been updated.", error=False):
        given = {"replace_all": False, "file_path": str(path), "old_string": "old", "new_string": new}
        return self.tool("Edit", given, output, error=error)


class Codex(Log):
    def __init__(self, hippo, thread="t1", *, cwd=None, start="2026-03-01T09:00:00", name=None, **meta):
        super().__init__(hippo.codex / "sessions" / (name or f"rollout-2026-03-01T09-00-00-{thread}.jsonl"), start)
        self.line("session_meta", id=thread, cwd=str(cwd or hippo.cwd), git={"branch": "main"}, **meta)

    def line(self, kind, /, **payload):
        return self.append({"timestamp": self.stamp(), "type": kind, "payload": payload})

    def task(self, turn_id):
        return self.line("event_msg", type="task_started", turn_id=turn_id)

    def message(self, role, *texts):
        kind = "output_text" if role == "assistant" else "input_text"
        content = [{"type": kind, "text": text} for text in texts]
        return self.line("response_item", type="message", role=role, content=content)

    def user(self, text):
        return self.message("user", text).line("event_msg", type="user_message", message=text)

    def assistant(self, text):
        return self.line("event_msg", type="agent_message", message=text).message("assistant", text)

    def tool(self, name, given, output):
        call = f"call_{len(self.records)}"
        self.line("response_item", type="function_call", name=name, call_id=call, arguments=json.dumps(given))
        return self.line("response_item", type="function_call_output", call_id=call, output=output)
