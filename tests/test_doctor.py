"""`hippo doctor` names each problem with its fix, and fails only for faults."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from agent_events import make_workspace
from histories import Claude


@pytest.fixture
def hippo(hippo):
    make_workspace(hippo).configure(token_encoding="")
    return hippo


def troubles(hippo, *flags, code=0, **options):
    """What is not in order, as `level check: message (fix)` lines."""
    report = hippo.json("doctor", *flags, code=code, **options)
    assert report["ok"] == (code == 0)
    found = [finding for finding in report["findings"] if finding["level"] != "ok"]
    assert all(finding["fix"] for finding in found)
    return "\n".join("{level} {check}: {message} ({fix})".format(**finding) for finding in found)


def test_following_its_advice_leads_to_a_clean_bill(hippo):
    log = Claude(hippo).user("why is the kiln cold")
    advice = troubles(hippo)
    assert "run `hippo ingest`" in advice and "run `hippo setup --agent claude-code`" in advice
    hippo.run("ingest", "--no-vectors")
    hippo.run("hooks", "install", "--agent", "claude-code")
    assert "no vector yet: 1" in troubles(hippo)
    hippo.run("ingest")
    assert troubles(hippo) == "" and hippo.run("doctor").stdout.endswith("No faults.\n")
    log.assistant("the relay is open")
    assert troubles(hippo) == "advice index: files with unread turns: 1 (run `hippo ingest`)"


def test_skipped_lines_and_a_lost_index_are_advice(hippo):
    log = Claude(hippo).user("why is the kiln cold").append({"type": "novelty", "text": "hm", "sessionId": "s1"})
    hippo.run("ingest", "--no-vectors")
    (hippo.home / "words/meta.json").unlink()
    found = troubles(hippo)
    assert "advice skipped: unknown record novelty (1)" in found and str(log.path) in found and "word index" in found


def test_stale_notes_are_advice(hippo):
    links = "[a](relay.md#top) [b](gone.md) [c](https://example.com/x) [d](START%20HERE.md) [[Kiln relay]] [[Lost|it]]"
    code = "`[e](inline.md)`\n\n```\n[f](fenced.md)\n\n[[ -f x ]]\n```\n"
    hippo.write("notes/links.md", f"{links}\n\n{code}")
    hippo.write("notes/due.md", "---\nreview_after: 2020-01-01\nscope: ['db/*.sql', 'lib/**', '!x']\n---\nText.\n")
    hippo.write("notes/later.md", "---\nreview_after: 2999-01-01\n---\nText.\n")
    hippo.write("notes/vague.md", "---\nreview_after: soon\n---\nText.\n")
    hippo.write("notes/old.md", "---\nstatus: retired\nscope: old/**\n---\n[x](gone.md)\n")
    assert [line.rpartition(" (")[0] for line in troubles(hippo).split("\n") if " notes:" in line] == [
        "advice notes: notes/links.md: its link to gone.md leads nowhere",
        "advice notes: notes/links.md: its link to Lost leads nowhere",
        "advice notes: notes/due.md: its review was due on 2020-01-01",
        "advice notes: notes/vague.md: its review_after 'soon' is not a date",
        "advice notes: notes/due.md: its scope lib/** matches no file",
    ]


def test_a_knowledge_bases_rules_are_not_held_against_its_own_files(hippo):
    hippo.write("notes/web.md", "---\nrepo: web\nscope: src/**\n---\nText.\n")
    assert "matches no file" not in troubles(hippo)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("project/notes/bad.md", "---\ntitle: [open\n---\nText.\n", "fault notes"),
        ("project/.hippo/hippo.toml", "budget_tokens = 'many'", "fault settings"),
        ("hippo-home/config.toml", "teams = [", "fault settings"),
        ("hippo-home/archive.sqlite", "not a database " * 50, "fault index"),
        ("codex/hooks.json", "{", "fault hooks"),
    ],
)
def test_a_broken_file_is_a_fault_and_is_left_alone(hippo, name, text, expected):
    path = hippo.scratch / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    assert f"{expected}: {path}" in troubles(hippo, code=1)
    assert path.read_text() == text


def test_hooks_that_point_nowhere_or_are_off(hippo):
    hippo.run("hooks", "install", "--agent", "claude-code")
    path = hippo.claude / "settings.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "disableAllHooks": True}))
    assert "remove disableAllHooks" in troubles(hippo)
    path.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [{"command": "/moved/bin/hippo hook"}]}]}}))
    assert "fault hooks: claude-code: its settings run /moved/bin/hippo" in troubles(hippo, code=1)


def test_tools_that_are_denied_or_not_allowed(hippo):
    assert "permission for its read-only tools" in hippo.run("hooks", "install", "--agent", "claude-code").stdout
    path = hippo.claude / "settings.json"
    settings = json.loads(path.read_text())
    path.write_text(json.dumps({**settings, "permissions": {"allow": ["mcp__hippo"], "deny": ["mcp__hippo__*"]}}))
    assert "the rule mcp__hippo__* keeps" in troubles(hippo)
    path.write_text(json.dumps({**settings, "permissions": {}}))
    assert "without permission for the read-only tools" in troubles(hippo)
    path.write_text(json.dumps({**settings, "permissions": {"allow": ["mcp__hippo"]}}))
    assert "claude-code" not in troubles(hippo)


def test_hooks_whose_interpreter_has_lost_hippo(hippo):
    python = hippo.write("../bin/python", "#!/bin/sh\necho 'No module named hippo' >&2; exit 1\n")
    python.chmod(0o755)
    settings = {"hooks": {"Stop": [{"hooks": [{"command": f"{python} -P -m hippo hook"}]}]}}
    hippo.write("../claude/settings.json", json.dumps(settings))
    assert "which does not start hippo" in troubles(hippo, code=1)


def test_hook_errors_a_failed_dream_and_a_misspelt_key_are_shown(hippo):
    hippo.run("hook", input="{")
    hippo.write(".hippo/dream/state.json", json.dumps({"version": 1, "failure": "the model timed out"}))
    hippo.write(".hippo/hippo.toml", "budget_token = 5\n")
    found = troubles(hippo)
    assert "not a JSON object" in found and "the model timed out" in found and "did you mean 'budget_tokens'" in found


def test_a_missing_encoder_is_a_fault_but_the_token_estimate_is_not(hippo):
    hippo.configure(token_encoding=str(hippo.scratch / "no-vocabulary"))
    assert "advice tokens" in troubles(hippo)
    hippo.configure(token_encoding="", encoder=str(hippo.scratch / "no-model"))
    result = hippo.run("doctor", code=1)
    assert "fault  encoder" in result.stdout and "fix: " in result.stdout and result.stderr.count("\n") == 1


def test_it_tries_a_failed_download_again(hippo):
    asked = []

    class EmptyHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        env = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        env |= {"HF_HOME": hippo.scratch / "hub", "XDG_CACHE_HOME": hippo.scratch / "cache", "HF_HUB_OFFLINE": ""}
        hippo.run("search", "kiln", env=env)
        once = len(asked)
        hippo.run("search", "kiln", env=env)
        assert len(asked) == once > 0
        assert "its download failed" in troubles(hippo, code=1, env=env) and len(asked) > once
        hub.shutdown()


def test_the_model_is_called_only_when_asked(hippo):
    calls = hippo.scratch / "calls"
    replies = [sys.executable, "-c", f"open({str(calls)!r}, 'a').write('x'); print('ready')"]
    hippo.configure(token_encoding="", model_command=replies)
    assert "model" not in troubles(hippo).replace(str(hippo.scratch), "") and not calls.exists()
    troubles(hippo, "--model")
    assert calls.read_text() == "x"
    fails = [sys.executable, "-c", "raise SystemExit('not logged in')"]
    hippo.configure(token_encoding="", model_command=replies, reviewer_command_override=fails)
    assert "not logged in (check reviewer_command_override in config.toml)" in troubles(hippo, "--model", code=1)
