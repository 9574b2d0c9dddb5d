"""What never reaches the home, other users or the terminal."""

import random
import re
import stat

import secret_samples
from archives import found, holders, ingest, said
from histories import Claude, Codex

from hippo.agents.turn import MAX_TURN_CHARS


def test_secrets_are_nowhere_in_the_home(hippo):
    rng = random.Random(3)
    tails = [secret_samples.chars(rng, secret_samples.ALNUM, 36) for _ in range(8)]
    keys = [f"ghp_{tail}" for tail in tails]
    hippo.configure(redact=[r"ACME-\d+"])
    log = Claude(hippo).user(f"use {keys[0]} for ACME-4711").assistant("filler " * 200 + f"visibleword {keys[1]}")
    log.tool("Bash", {"command": f"curl https://app:{tails[2]}@db/x"}, f"ghp_\x1b[1m{tails[3]}")
    log.tool("mcp__db__connect", {"host": "db", "auth": {"password": tails[4]}}, "ok")
    log.append({"type": "ai-title", "aiTitle": f"Rotate {keys[5]}"})
    log.tool("Read", {}, "a " * (MAX_TURN_CHARS // 2 - 12) + keys[6])  # across the cap
    log.user("on another branch", gitBranch="fix/ACME-4711")
    Codex(hippo).tool("exec_command", {"cmd": "env"}, f"API_TOKEN={tails[7]}")
    ingest(hippo)
    assert "archive.sqlite" in holders(hippo.home, "visibleword")
    assert {secret: holders(hippo.home, secret[:16]) for secret in [*tails, "ACME-4711"]} == {
        secret: [] for secret in [*tails, "ACME-4711"]
    }
    assert re.fullmatch(r"use \[redacted:[\w-]+\] for \[redacted:custom\]", said(hippo)["s1:0"])


def test_the_home_is_private(hippo):
    hippo.home.mkdir(mode=0o755)
    Claude(hippo).user("hello")
    hippo.run("ingest", umask=0)
    assert [path for path in [hippo.home, *hippo.home.iterdir()] if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_exclude_keeps_whole_projects_out(hippo):
    hippo.configure(exclude=["/srv/bank/", "~/private/**", "client-*", "work/hr"])
    user = hippo.scratch / "user"
    for number, folder in enumerate(["/srv/bank", "/srv/bank/api", user / "private", "/x/client-a/y", "/x/work/hr"]):
        Claude(hippo, f"s{number}", cwd=folder).user("confidential").append(
            {"type": "ai-title", "aiTitle": "secretive"}
        )
    Codex(hippo, cwd="/srv/bank").user("confidential")
    Claude(hippo, "kept", cwd="/srv/banking").user("public")
    assert ingest(hippo)["excluded"] == 6
    assert holders(hippo.home, "confidential") == holders(hippo.home, "secretive") == []
    hippo.configure()
    ingest(hippo, "--full")
    assert len(found(hippo, "confidential")) == 6


def test_control_characters_never_reach_the_terminal(hippo):
    bad = "\x1b]0;title\x07\x1bc\x9b2J\x08\r\u202e\0"
    log = Claude(hippo, f"s{bad}", cwd=f"/srv/{bad}", name="a\x1bc.jsonl").user(f"needle {bad}", gitBranch=bad)
    log.tool(bad, {"a": f"needle {bad}"}, bad).append({"type": "ai-title", "aiTitle": f"t{bad}"}, {"type": bad})
    commands = ["ingest --no-vectors", "recall needle --words", "sessions", "show s --full", "show s --json", "export"]
    for command in [*commands, "forget --phrase needle --dry-run"]:
        result = hippo.run(*command.split())
        assert result.stdout and not re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\u202e]", result.stdout + result.stderr)
