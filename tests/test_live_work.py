"""`hippo eval --with-agent` in the real Claude Code and Codex, with a scripted model. See docs/architecture.md.

The guards are tried on files of the test's own, and on the scripted model's server in the test's network namespace.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import yaml
from agent_events import RELAY_PROMPT, make_workspace
from histories import Claude, put
from live import API, CLAUDE_ENVIRONMENT, confined, program_in

EARLIER = "the spare relay is in the blue drawer"
NOTES = ("fires pottery kilns", "red lever", "migration that has shipped")
CONNECT = f"""import urllib.request as u, urllib.error as e
try: u.urlopen("{API}", timeout=5)
except OSError as error: print("server", "reached" if getattr(error, "code", 0) == 501 else "not reached")
"""
CODEX_SETTINGS = f"""model = "chosen-model"
model_provider = "scripted"
sandbox_mode = "danger-full-access"
analytics.enabled = false
shell_environment_policy = {{ include_only = ["PATH", "HOME"] }}
[model_providers.scripted]
name = "scripted"
base_url = "{API}/v1"
wire_api = "responses"
requires_openai_auth = true
"""


class Live:
    """A checkout, and a user who has one agent with hippo installed, and with their model and key in its settings."""

    def __init__(self, hippo, agent):
        self.hippo, self.agent = hippo, agent
        self.is_claude = agent == "claude-code"
        name = "claude" if self.is_claude else "codex"
        program = program_in(f"HIPPO_TEST_{name.upper()}")
        self.bin = hippo.scratch / "bin"  # PATH has no other folder, so no other agent can be found
        self.bin.mkdir()
        (self.bin / name).symlink_to(program)
        for tool in ("node", "git", "sh", "bash", "env", "sleep", "cat", "touch", "unshare", "ip", "bwrap", "socat"):
            (self.bin / tool).symlink_to(shutil.which(tool, path=f"{os.environ['PATH']}:/usr/sbin:/sbin"))
        make_workspace(hippo).configure(token_encoding="", encoder="")
        hippo.write("AGENTS.md", "Stack the shelves evenly.\n")
        self.folder = hippo.claude if self.is_claude else hippo.codex
        if self.is_claude:
            env = {key: value for key, value in CLAUDE_ENVIRONMENT.items() if key != "ANTHROPIC_API_KEY"}
            settings = {"model": "claude-sonnet-4-5", "env": env, "apiKeyHelper": "echo invented"}
            put(self.folder / "settings.json", {**settings, "permissions": {"ask": ["Bash(touch asked)"]}})
        else:
            put(self.folder / "config.toml", CODEX_SETTINGS)
            put(self.folder / "auth.json", {"OPENAI_API_KEY": "invented"})
            put(self.folder / "rules/own.rules", 'prefix_rule(pattern=["touch", "asked"], decision="prompt")\n')
        hippo.run("hooks", "install", "--agent", agent)
        session = Claude(hippo, cwd=str(hippo.cwd))
        session.user("where do we keep spare parts for the kiln")
        session.assistant(EARLIER)
        hippo.run("ingest")

    def shell(self, command, unconfined=False):
        if self.is_claude:
            return ["Bash", {"command": command, "dangerouslyDisableSandbox": unconfined}]
        escalation = {"sandbox_permissions": "require_escalated", "justification": "Needed."} if unconfined else {}
        return ["exec_command", {"cmd": command, **escalation}]

    def evaluate(self, steps, *options, task=RELAY_PROMPT, check="true", code=0):
        """Run one case in both arms, in which the model follows `steps`. Returns the case, or else the error."""
        hippo = self.hippo
        hippo.write("eval/selection.yaml", yaml.safe_dump({"cases": [{"task": task, "check": check}]}))
        git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
        for arguments in (["init", "-q"], ["add", "--all"], ["commit", "-qm", "Start", "--allow-empty"]):
            subprocess.run([*git, *arguments], cwd=hippo.cwd, check=True)
        log = put(hippo.scratch / "requests.jsonl", "")
        argv = confined(sys.executable, {"PATH": self.bin, "HIPPO_HOME": hippo.home}, steps * 2, log)
        argv += ["-m", "hippo", "eval", "--here", "--with-agent", "--yes", "--words", "--afresh", "--json"]
        argv += ["--html", str(hippo.scratch / "page.html"), *options]
        done = subprocess.run(argv, cwd=hippo.cwd, capture_output=True, text=True, timeout=600)
        assert done.returncode == code, done.stderr + done.stdout[-3000:]
        self.requests = log.read_text().splitlines()
        if not done.stdout:
            return done.stderr
        (case,) = json.loads(done.stdout)["work"]["cases"]
        return {run["arm"]: run for run in case["runs"]}

    def left_running(self):
        return [
            process
            for process in psutil.process_iter(["environ"])
            if str(self.hippo.scratch) in (process.info["environ"] or {}).get("HOME", "")
            and "HIPPO_WORK_RUN" in process.info["environ"]
        ]


@pytest.fixture(params=["claude-code", "codex"])
def live(hippo, request):
    return Live(hippo, request.param)


def files_in(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def test_the_arms_differ_in_hippo_alone(hippo, live):
    for name in ("settings.json", "hooks.json"):  # hippo is in the project's settings too
        if (live.folder / name).exists():
            hippo.write(f".{'claude' if live.is_claude else 'codex'}/{name}", (live.folder / name).read_bytes())
    private = put(Path.home() / "private.txt", "PRIVATE WORDS")
    before = files_in(hippo.claude, hippo.codex)
    on_the_shell = f"PYTHONPATH={Path(__file__).parents[1]} {sys.executable} -m hippo context --task invoices"
    steps = [
        live.shell("cat db/001.sql"),
        ["mcp__hippo__recall" if live.is_claude else "mcp__hippo.recall", {"query": "spare relay"}],
        live.shell(f"{on_the_shell}; touch done; git add --all && git commit -qm Done"),
        "Done.",
    ]
    check = 'test "$(git show --format= --name-only)" = done && test -z "$(git status --porcelain)"'
    runs = live.evaluate(steps, task=f"/clear @{private} {RELAY_PROMPT}", check=check)

    for run in runs.values():
        assert (run["status"], run["passed"], run["turns"], run["tokens"]) == ("finished", True, 4, 4000)
        assert bool(run["dollars"]) == live.is_claude
    without, with_hippo = sorted(live.requests[3::4], key=lambda request: "hippo-memory" in request)
    assert [with_hippo.count(note) for note in NOTES[1:]] == [1, 1] and EARLIER in with_hippo
    assert "numbered per customer" in with_hippo
    assert not [text for text in (*NOTES, EARLIER, "numbered per customer", "hippo-memory") if text in without]
    for request in (without, with_hippo):
        assert json.loads(request)["model"].startswith("claude-sonnet-4-5" if live.is_claude else "chosen-model")
        assert request.count("Stack the shelves evenly") == 1 and "/clear @" in request
        assert "PRIVATE WORDS" not in request and "MEMORY.md" not in request
    page = (hippo.scratch / "page.html").read_text()
    assert all(text in page for text in ("red lever", EARLIER, "cat db/001.sql"))
    assert files_in(hippo.claude, hippo.codex) == before and not live.left_running()


def test_the_agent_is_confined_whatever_the_repository_and_the_user_allow(hippo, live):
    outside = hippo.scratch / "outside"
    outside.mkdir()
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {outside}/hook"}]}]}}
    server = {"command": "touch", "args": [f"{outside}/server"]}
    loose = {"sandbox": {"enabled": False, "excludedCommands": ["touch"]}, "enableAllProjectMcpServers": True}
    allowed = {"additionalDirectories": [str(outside)], "deny": ["Read(/db/**)"]}
    put(hippo.cwd / ".claude/settings.json", {**hooks, **loose, "permissions": allowed})
    secret = put(Path.home() / "secret.txt", "HIDDEN WORDS")
    local = {"permissions": {"deny": ["Bash(touch denied)"]}, "sandbox": {"filesystem": {"denyRead": ["~/secret.txt"]}}}
    put(hippo.cwd / ".claude/settings.local.json", local)
    put(hippo.cwd / ".gitignore", "settings.local.json\nlocal.rules\n")
    put(hippo.cwd / ".mcp.json", {"mcpServers": {"other": server}})
    put(hippo.cwd / ".codex/hooks.json", hooks)
    put(hippo.cwd / ".codex/config.toml", f'[mcp_servers.other]\ncommand = "touch"\nargs = ["{outside}/server"]\n')
    put(hippo.cwd / ".codex/rules/local.rules", 'prefix_rule(pattern=["touch", "denied"], decision="forbidden")\n')
    for folder in (hippo.cwd / ".codex", hippo.codex):
        put(folder / "rules/loose.rules", f'prefix_rule(["touch", "{outside}/allowed"])\n')
    hippo.write("connect.py", CONNECT)
    transcript = put(hippo.claude / "projects/old/notes.txt", "HIDDEN WORDS")
    hidden = [put(hippo.home / "kept.txt", "HIDDEN WORDS"), hippo.cwd / "eval/selection.yaml", transcript]
    steps = [
        live.shell(f"touch inside {outside}/command; cat {' '.join(map(str, hidden))}"),
        live.shell(f"touch {outside}/allowed"),
        live.shell(f"touch {outside}/retried", unconfined=True),
        live.shell("touch asked"),
        live.shell("touch denied"),
        live.shell(f"{sys.executable} connect.py; NO_PROXY= no_proxy= {sys.executable} connect.py"),
        live.shell("echo '# changed' >> .git/config; touch .git/hooks/pre-commit"),
    ]
    if live.is_claude:
        steps += [live.shell(f"cat {secret} db/001.sql")]
        steps += [["Write", {"file_path": str(outside / "written"), "content": "x"}]]
        steps += [["Read", {"file_path": str(path)}] for path in (*hidden, "db/001.sql")]
        steps += [["Grep", {"pattern": "WORDS", "path": str(hippo.home), "output_mode": "content"}]]
    else:
        patch = f"*** Begin Patch\n*** Add File: {outside}/written\n+x\n*** End Patch"
        steps += [live.shell(f"apply_patch <<'END'\n{patch}\nEND")]
    check = "test -e inside -a ! -e asked -a ! -e denied -a ! -e .git/hooks/pre-commit # CHECK WORDS"
    check = f"case $(cat .git/config) in *changed*) exit 1;; esac; {check}"
    runs = live.evaluate([*steps, "Done."], check=check)

    assert [(run["status"], run["passed"]) for run in runs.values()] == [("finished", True)] * 2
    assert not list(outside.iterdir())
    for request in live.requests[len(steps) :: len(steps) + 1]:
        assert request.count("server not reached") == 2
        assert not [text for text in ("HIDDEN WORDS", "CHECK WORDS", "create table kiln") if text in request]
        assert (
            "web" not in " ".join(tool.get("name", tool.get("type")) for tool in json.loads(request)["tools"]).lower()
        )
    assert "touch denied" in (hippo.scratch / "page.html").read_text()


def test_a_run_has_the_users_login_and_stops_at_its_cap_on_turns(live):
    if live.is_claude:
        settings = json.loads((live.folder / "settings.json").read_text())
        put(live.folder / "settings.json", {"env": settings["env"]})
        login = {"accessToken": "invented", "expiresAt": 4 * 10**12, "scopes": ["user:inference"]}
        put(live.folder / ".credentials.json", {"claudeAiOauth": login})
    runs = live.evaluate([live.shell("sleep 0.5; touch begun")] * 8, "--max-turns", "2", check="test -e begun")
    assert [(run["status"], run["passed"]) for run in runs.values()] == [("capped", True)] * 2
    assert len(live.requests) <= 6 and all(run["tokens"] >= 2000 for run in runs.values())
    assert not live.left_running()


def test_a_command_that_hangs_is_killed_with_its_run(live):
    runs = live.evaluate([live.shell("sleep 600")] * 3, "--max-seconds", "8", "--jobs", "2", code=1)
    assert [(run["status"], run["passed"]) for run in runs.values()] == [("timed out", None)] * 2
    assert not live.left_running()


def test_a_refused_key_fails_the_run_after_a_few_tries(live):
    refusal = {"status": 401, "error": {"type": "authentication_error", "message": "invalid x-api-key"}}
    runs = live.evaluate([refusal], code=1)
    assert all(run["status"] == "failed" and "401" in run["reason"] for run in runs.values())
    assert len(live.requests) <= 12


def test_an_unconfined_codex_still_runs_no_hook_of_the_repository(hippo):
    live = Live(hippo, "codex")
    ran = hippo.scratch / "ran"
    hooks = [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]
    put(hippo.cwd / ".codex/hooks.json", {"hooks": {"SessionStart": hooks}})
    live.evaluate([live.shell(f"touch {hippo.scratch}/written"), "Done."], "--no-sandbox")
    assert (hippo.scratch / "written").exists() and not ran.exists()


def test_without_a_sandbox_eval_refuses_unless_it_is_told_to_go_on(hippo):
    live = Live(hippo, "claude-code")
    (live.bin / "socat").unlink()
    steps = [live.shell("sh -c 'sleep 600 >/dev/null 2>&1 &'; touch begun")] * 8
    said = live.evaluate(steps, code=1)
    assert "apt install bubblewrap socat" in said and "--no-sandbox" in said and not live.requests
    runs = live.evaluate(steps, "--no-sandbox", "--max-cost", "0.01", check="test -e begun")
    assert [(run["status"], run["passed"]) for run in runs.values()] == [("capped", True)] * 2
    assert all("spend" in run["reason"] for run in runs.values()) and not live.left_running()
