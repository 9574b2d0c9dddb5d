"""Running a real agent beside the scripted model, with an empty environment and no network but loopback."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from typing import NamedTuple

import pytest
from agent_events import RELAY_PROMPT
from histories import ROOT

PORT = "8731"
API = f"http://127.0.0.1:{PORT}"
CLAUDE_ENVIRONMENT = {
    "ANTHROPIC_BASE_URL": API,
    "ANTHROPIC_API_KEY": "invented",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}


def program_in(variable):
    """The agent's program that a variable names. Without one, the test is skipped."""
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to the agent's program")
    return os.environ[variable]


def confined(program, environment, steps, log, inherit=()):
    """The command that runs a program beside the scripted model, with an empty environment and only loopback.

    The variables named in `inherit` are let through from whoever starts the command.
    """
    path = os.pathsep.join([str(Path(shutil.which("node") or program).parent), os.defpath, "/usr/sbin", "/sbin"])
    scratch = {name: os.environ[name] for name in ("HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "TMPDIR")}
    # This is not the test's HIPPO_HOME: the installed hooks and server must bring their own.
    variables = {"PATH": path, "PYTHONPATH": ROOT, "HIPPO_HOME": Path.home() / ".hippo", **scratch, **environment}
    inherited = " ".join(f'${{{name}+"{name}=${name}"}}' for name in inherit)
    bare = [
        "sh",
        "-c",
        f'exec env -i {inherited} "$@"',
        "sh",
        *(f"{name}={value}" for name, value in variables.items()),
    ]
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    model = [sys.executable, Path(__file__).with_name("scripted_api.py"), PORT, json.dumps(steps), log]
    return [*bare, *isolated, *map(str, model), program]


class Conversation(NamedTuple):
    requests: list[str]  # what the model got, each as a line of JSON
    events: list[dict]  # what Claude Code printed
    session: str


class LiveClaude:
    """The real Claude Code, in the test's project, with whatever hippo has installed into the scratch home."""

    def __init__(self, hippo):
        self.hippo = hippo
        self.program = program_in("HIPPO_TEST_CLAUDE")

    def install(self):
        self.hippo.run("hooks", "install", "--agent", "claude-code")
        return self

    def run(self, steps, *arguments, prompts=(RELAY_PROMPT,), permit=None, cwd=None, env=None):
        """Send each prompt once the one before is answered, as an SDK host does. The model follows `steps`.

        `permit` answers each request for permission, such as with `{"behavior": "deny", "message": "No"}`.
        Without it, a call that needs permission is denied, unless `--allowedTools` is among the arguments.
        """
        log = self.hippo.scratch / "requests.jsonl"
        log.write_text("")
        command = confined(self.program, {**CLAUDE_ENVIRONMENT, **(env or {})}, steps, log)
        command += ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        command += ["--permission-prompt-tool", "stdio"] if permit else []
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
        with subprocess.Popen([*command, *map(str, arguments)], cwd=cwd or self.hippo.cwd, **pipes) as child:
            watchdog = threading.Timer(120, os.killpg, (child.pid, 9))
            watchdog.start()
            try:
                events = [event for prompt in prompts for event in _exchange(child, prompt, permit)]
                child.communicate()
            finally:
                watchdog.cancel()
        assert not events[-1]["is_error"], events[-1]
        return Conversation(log.read_text().splitlines(), events, events[-1]["session_id"])


def _exchange(child, prompt, permit):
    """Send a prompt, and yield the events up to its result."""

    def send(**message):
        print(json.dumps(message), file=child.stdin, flush=True)

    send(type="user", message={"role": "user", "content": prompt})
    for event in map(json.loads, child.stdout):
        yield event
        if event["type"] == "control_request":
            response = {"subtype": "success", "request_id": event["request_id"], "response": permit(event["request"])}
            send(type="control_response", response=response)
        elif event["type"] == "result":
            return
    pytest.fail("Claude Code ended without a result")
