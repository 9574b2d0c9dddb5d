"""The whole loop with the real Codex CLI and a scripted model. Opt-in, and Linux only:

    npm install --prefix /tmp/codex-cli @openai/codex
    HIPPO_TEST_CODEX=/tmp/codex-cli/node_modules/.bin/codex pytest tests/test_codex_live.py

Codex needs no account. It runs with an empty environment, in a network namespace that has only loopback.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from agent_events import RELAY_PROMPT, eventually, hook_log, make_workspace
from histories import Claude

from hippo.files import locked

CODEX = os.environ.get("HIPPO_TEST_CODEX")
CONFIG = """model = "scripted"
model_provider = "scripted"

[model_providers.scripted]
name = "scripted"
base_url = "http://127.0.0.1:8731/v1"
wire_api = "responses"
"""
EARLIER = "the spare relay is in the blue drawer"
ANSWER = "Reset done, and the pyrometer reads normally again."
SCRIPT = [
    {
        "type": "function_call",
        "name": "exec_command",
        "call_id": "c1",
        "arguments": json.dumps({"cmd": "cat db/001.sql"}),
    },
    {
        "type": "function_call",
        "namespace": "mcp__hippo",
        "name": "recall",
        "call_id": "c2",
        "arguments": json.dumps({"query": "spare relay"}),
    },
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]},
]


def run_codex(hippo):
    """The requests that the model got."""
    log = hippo.scratch / "requests.jsonl"
    path = os.pathsep.join([str(Path(shutil.which("node") or CODEX).parent), os.defpath, "/usr/sbin", "/sbin"])
    # No HIPPO_HOME and no model cache: the installed hooks and server must bring their own.
    bare = ["env", "-i", f"PATH={path}", f"HOME={os.environ['HOME']}", f"CODEX_HOME={hippo.codex}"]
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    model = [sys.executable, str(Path(__file__).with_name("scripted_api.py")), "8731", json.dumps(SCRIPT), str(log)]
    # Trust is bypassed for this scratch home only. Users grant it in /hooks.
    codex = [CODEX, "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
    # A scripted model would be done before any server had started, unless Codex is told to wait.
    codex += ["-c", "mcp_servers.hippo.required=true", "-"]
    result = subprocess.run(
        bare + isolated + model + codex, input=RELAY_PROMPT, cwd=hippo.cwd, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0 and ANSWER in result.stdout, result.stderr
    return [json.loads(line) for line in log.read_text().splitlines()]


def answer_is_archived(hippo):
    with closing(sqlite3.connect(hippo.home / "archive.sqlite")) as db:
        found = db.execute("SELECT 1 FROM texts WHERE body = ?", (ANSWER,)).fetchone()
    if not found:
        return False
    with locked(hippo.home / "upkeep.lock", wait=False) as free:
        return free


@pytest.mark.skipif(not CODEX, reason="set HIPPO_TEST_CODEX to the Codex CLI")
def test_the_whole_loop_in_the_real_codex(hippo):
    make_workspace(hippo).configure(token_encoding="")
    Claude(hippo).assistant(EARLIER)
    hippo.run("ingest")
    hippo.codex.mkdir()
    (hippo.codex / "config.toml").write_text(CONFIG)
    hippo.run("hooks", "install", "--agent", "codex")

    first, second, third = (json.dumps(request["input"]) for request in run_codex(hippo))
    assert "fires pottery kilns" in first and "red lever" in first and "migration that has shipped" not in first
    assert "migration that has shipped" in second and EARLIER not in second
    assert EARLIER in third and third.count("red lever") == 1

    eventually(lambda: answer_is_archived(hippo))  # by the hook's own ingest
    (hit,) = hippo.hits(ANSWER, "--words", "--agent", "codex")
    assert hit["role"] == "assistant" and hit["session"] == hippo.json("served")["id"]
    assert sum(RELAY_PROMPT in hit["text"] for hit in hippo.hits(RELAY_PROMPT, "--words")) == 1
    assert [hit["session"] for hit in hippo.hits("blue drawer", "--words")] == ["s1"]
    (rollout,) = hippo.codex.rglob("rollout-*.jsonl")
    archived = hippo.run("export").stdout
    for injected in ("fires pottery kilns", "red lever", "migration that has shipped", "hippo-memory"):
        assert injected in rollout.read_text() and injected not in archived
    assert hook_log(hippo) == ""
