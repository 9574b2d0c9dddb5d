"""Hook payloads in the shapes that Claude Code and Codex document, and a small workspace to send them to."""

import json
import time

NOTES = {
    "START HERE.md": "# Start here\n\nThis service fires pottery kilns.\n\n## More\n\nNever part of the opening.\n",
    "commits.md": "---\nscope: '**'\n---\n# Commit subjects\n\nKeep commit subjects under fifty characters.\n",
    "migrations.md": "---\nscope: db/**\n---\n# Migrations\n\nNever edit a migration that has shipped.\n",
    "relay.md": "# Kiln relay\n\nAfter a power cut the kiln stays cold until the relay is reset with the red lever.\n",
    "invoices.md": "# Invoices\n\nInvoices are numbered per customer and sent on the first of the month.\n",
}
LINT_FIRST = "Run the linter before you commit."
LINT_GUARD = f"---\ncommand: git commit*\nunless: git commit*--amend*\nafter: make lint*\n---\n# Lint\n\n{LINT_FIRST}\n"
RELAY_PROMPT = "the kiln stays cold after a power cut"


def make_workspace(hippo):
    for name, text in NOTES.items():
        hippo.write(f"notes/{name}", text)
    hippo.write("db/001.sql", "create table kiln ();\n")
    hippo.write(".hippo/hippo.toml", 'notes_dir = "notes"\n')
    return hippo


class Session:
    """Each method sends one event to `hippo hook`, and returns the text that it adds."""

    def __init__(self, hippo, agent="claude-code", session="s1", *flags):
        self.hippo, self.flags = hippo, flags
        self.common = {"session_id": session, "cwd": str(hippo.cwd)}
        if agent == "codex":
            self.common |= {"transcript_path": None, "model": "gpt-5", "turn_id": "turn-1"}
        else:
            self.common["transcript_path"] = str(hippo.claude / "projects" / "-srv-app" / "s.jsonl")

    def payload(self, event, **fields):
        return json.dumps({**self.common, "hook_event_name": event, **fields})

    def send(self, event, env=None, **fields):
        # From another folder, because only the payload may say where the session is.
        result = self.hippo.run(
            "hook", *self.flags, input=self.payload(event, **fields), cwd=self.hippo.scratch, env=env
        )
        assert result.stderr == ""
        return added_text(result.stdout, event)

    def start(self, source="startup", **fields):
        return self.send("SessionStart", source=source, **fields)

    def prompt(self, text, **fields):
        return self.send("UserPromptSubmit", prompt=text, **fields)

    def tool(self, name, given, event="PostToolUse", **fields):
        return self.send(event, tool_name=name, tool_input=given, tool_use_id="call-1", **fields)

    def asks(self, command, **fields):
        """The reason for which a command is stopped, or nothing."""
        sent = self.payload("PreToolUse", tool_name="Bash", tool_input={"command": command}, **fields)
        if not (printed := self.hippo.run("hook", *self.flags, input=sent, cwd=self.hippo.scratch).stdout):
            return ""
        answer = json.loads(printed)["hookSpecificOutput"]
        reason = answer.pop("permissionDecisionReason")
        assert answer == {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
        return reason

    def ran(self, command, output="", **fields):
        return self.tool("Bash", {"command": command}, tool_response={"stdout": output}, **fields)

    def edit(self, path, **fields):
        return self.tool("Edit", {"file_path": str(self.hippo.cwd / path)}, **fields)

    def read(self, path, **fields):
        return self.tool("Read", {"file_path": str(self.hippo.cwd / path)}, **fields)


def added_text(stdout, event):
    if not stdout:
        return ""
    output = json.loads(stdout)
    text = output["hookSpecificOutput"]["additionalContext"]
    assert output == {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}
    assert text.startswith("<hippo-memory>\n") and text.endswith("\n</hippo-memory>")
    return text


def hook_log(hippo):
    log = hippo.home / "hooks.log"
    return log.read_text() if log.exists() else ""


def eventually(check, seconds=120):
    """For the detached ingest, which nothing can wait on."""
    deadline = time.monotonic() + seconds
    while not check():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
