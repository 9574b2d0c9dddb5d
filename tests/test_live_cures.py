"""What got past an error in one conversation of a real agent reaches its model in the next. See test_live.py."""

import json
import subprocess

import pytest
from agent_events import eventually, hook_log
from test_cures import lived
from test_live import ANSWER, RUNS, answer_is_archived, run, script, set_up
from test_live_work import Live

SHELLS = {
    "claude-code": lambda command: ["Bash", {"command": command}],
    "codex": lambda command: ["exec_command", {"cmd": command}],
    "codex in code mode": lambda command: script(f"exec_command({json.dumps({'cmd': command})})"),
}
COLD = "error: the kiln is cold"
FIRE = f"test -e warm || {{ echo '{COLD}' >&2; exit 3; }}\n"
CURE = "> then ran: sh warm.sh"


@pytest.mark.parametrize("name", SHELLS)
def test_a_cure_is_told_once_in_the_next_conversation(hippo, monkeypatch, name):
    live, shell = RUNS[name], SHELLS[name]
    set_up(hippo, monkeypatch, live)
    hippo.write("fire.sh", FIRE)
    hippo.write("warm.sh", "touch warm\n")
    hippo.run("hooks", "install", "--agent", live.agent)
    hippo.run("ingest")
    fire = shell("sh fire.sh")

    def told(*steps):
        (hippo.scratch / "requests.jsonl").write_text("")
        return [request.count(CURE) for request in run(hippo, live, [*steps, ANSWER])]

    assert told(fire, shell("sh warm.sh"), fire) == [0, 0, 0, 0]
    eventually(lambda: answer_is_archived(hippo), 60)  # by the hook's own ingest
    (hippo.cwd / "warm").unlink()

    assert told(fire, fire) == [0, 1, 1]
    assert told(shell("sh fire.sh 2>&1 | tail -3")) == [0, 1]
    assert hook_log(hippo) == ""


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_an_agent_that_eval_runs_is_told_only_with_hippo(hippo, agent):
    hippo.write("fire.sh", FIRE)
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for arguments in (
        ["init"],
        ["remote", "add", "origin", "git@example.org:a/kiln"],
        ["commit", "--allow-empty", "-ma"],
    ):
        subprocess.run([*git, *arguments], cwd=hippo.cwd, check=True)  # the run's clone must count as this project
    lived(hippo, "sh fire.sh", COLD, "sh warm.sh", "sh fire.sh")
    live = Live(hippo, agent)
    live.evaluate([live.shell("sh fire.sh"), "Done."])
    assert sorted(CURE in request for request in live.requests if COLD in request) == [False, True]
