"""Whatever has become of hippo, the command in an agent's settings exits 0, reads its event and prints no noise."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from agent_events import eventually
from histories import put

FILES = {
    "claude-code": "claude/settings.json",
    "codex": "codex/hooks.json",
    "gemini-cli": "user/.gemini/settings.json",
    "cursor": "user/.cursor/hooks.json",
    "copilot": "user/.copilot/hooks/hippo.json",
}
BROKEN = {
    "its interpreter is gone": "#!/gone/python\n",
    "its package is gone": f"#!{sys.executable} -IS\nimport hippo\n",
    "a usage error": "#!/bin/sh\necho 'Usage: hippo'; echo 'No such command' >&2; exit 2\n",
    "another program of its name": "#!/bin/sh\necho 'Hello from the zoo'\n",
    "a crash after printing": "#!/bin/sh\necho '{}'; kill -9 $$\n",
    "half an answer": "#!/bin/sh\nprintf '{\"hookSpecific'\n",
}
LONG_EVENT = json.dumps({"prompt": "kiln " * 100_000}).encode()  # more than a pipe holds


@pytest.fixture
def program(hippo):
    program = put(hippo.scratch / "bin/hippo", f"#!{sys.executable}\nfrom hippo.cli.main import main\nmain()\n")
    program.chmod(0o755)
    hippo.argv = (str(program),)
    return program


def install(hippo, agent):
    """Each event's command."""
    hippo.run("hooks", "install", "--agent", agent)
    events = json.loads((hippo.scratch / FILES[agent]).read_text())["hooks"]
    handlers = {event: group.get("hooks", [group])[0] for event, (group,) in events.items()}
    return {event: handler.get("command") or handler["bash"] for event, handler in handlers.items()}


def outcome(command, shell="sh"):
    """The exit code, stdout and stderr. Like an agent, it fails if the event cannot be written."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([shell, "-c", command], **pipes) as hook:
        hook.stdin.write(LONG_EVENT)
        hook.stdin.flush()
        printed = hook.communicate(timeout=60)
    return hook.returncode, *printed


@pytest.mark.parametrize("agent", FILES)
def test_every_hook_is_silent_once_hippo_is_gone(hippo, program, agent):
    commands = install(hippo, agent)
    program.unlink()
    assert {outcome(command) for command in commands.values()} == {(0, b"", b"")}


def test_a_broken_hippo_is_silent_and_a_sound_one_is_heard_in_any_shell(hippo, program):
    command = install(hippo, "gemini-cli")["BeforeAgent"]
    for shell in filter(shutil.which, ("sh", "bash", "zsh", "fish")):
        for fault, script in BROKEN.items():
            program.write_text(script)
            assert outcome(command, shell) == (0, b"", b""), fault
        program.write_text("#!/bin/sh\necho 'A warning' >&2; printf '{\"read\": \"%s\\\\n\"}\\n' $(wc -c)\n")
        assert outcome(command, shell) == (0, b'{"read": "%d\\n"}' % len(LONG_EVENT), b"")


def test_a_hippo_that_hangs_is_ended_in_silence(hippo, program):
    command = install(hippo, "claude-code")["SessionEnd"]
    program.write_text(f"#!/bin/sh\necho $$ > {hippo.scratch}/pid; cat > /dev/null; exec sleep 600\n")
    assert outcome(command) == (0, b"", b"")
    status = Path("/proc", (hippo.scratch / "pid").read_text().strip(), "cmdline")
    if shutil.which("pkill"):
        eventually(lambda: not (os.path.exists(status) and status.read_bytes()), 20)
