"""`sessions`, `show`, and recall's filters."""

import os
import subprocess

from archives import found
from histories import Claude, Codex


def test_sessions_lists_the_latest_first_with_subagents_folded_in(hippo):
    assert "No sessions" in hippo.run("sessions").stderr
    Claude(hippo, "old", start="2026-01-01T09:00:00").user("first\nprompt").user("resumed", timestamp="2026-05-01")
    Claude(hippo, "old", name="agent-a.jsonl").user("helper", isSidechain=True)
    Claude(hippo, "gone", name="agent-b.jsonl", start="2026-02-01T09:00:00").user("orphan", isSidechain=True)
    Codex(hippo, cwd="/srv/else where").user("by Codex")

    def listed(*args):
        return {session["session"]: session for session in hippo.json("sessions", *args)["sessions"]}

    sessions = listed()
    assert list(sessions) == ["old", "codex-t1", "gone-agent-b"]
    assert sessions["codex-t1"]["resume"] == "cd '/srv/else where' && codex resume t1"
    assert list(listed("--here", "--subagents", "--limit", 2)) == ["old", "old-agent-a"]
    text = hippo.run("sessions", "--limit", 1).stdout
    assert text == "old  2026-05-01 00:00  claude-code  project (main)  2 turns\n    first prompt\n"


def test_show_gives_neighbours_pages_and_whole_turns(hippo):
    log = Claude(hippo, "abc123")
    for number in range(45):
        log.user(f"turn {number}")
    log.user("x" * 20_000 + " the end")

    def ordinals(*args):
        return [turn["ordinal"] for turn in hippo.json("show", *args)["turns"]]

    assert ordinals("ab:1") == [0, 1, 2, 3, 4]
    assert ordinals("ABC", "--page", 2) == list(range(20, 40))
    assert ordinals("abc", "--page", 3) == list(range(40, 46))
    assert ordinals("abc", "--last") == list(range(26, 46))
    assert hippo.json("show", "abc", "--last")["page"] == 3
    assert "Page 1 of 3; next: hippo show abc123 --page 2" in hippo.run("show", "abc").stdout
    cut = hippo.run("show", "abc:45").stdout
    assert "the end" not in cut and "hippo show abc123:45 --full" in cut and "\n> abc123:45" in cut
    assert "x" * 20_000 + " the end" in hippo.run("show", "abc123:45", "--full").stdout


def test_show_explains_a_wrong_address(hippo):
    Claude(hippo, "ab1").user("x")
    Claude(hippo, "ab2").user("x")
    causes = {"ab": "(ab1, ab2)", "%": "no session starts", "ab1:1": "its last is 0", "ab1:-1": "is no address"}
    for address, cause in {**causes, "ab1 --page 2": "no page 2", "\udcff": "no session starts"}.items():
        assert cause in hippo.run("show", *address.split(), code=1).stderr


def test_a_subagent_resumes_as_its_parent(hippo):
    Claude(hippo, "abc", cwd="/srv/app").user("main")
    Claude(hippo, "abc", cwd="/srv/app/deep", name="agent-a.jsonl").user("helper", isSidechain=True)
    assert hippo.json("show", "a")["session"] == "abc"
    assert hippo.run("show", "abc-a").stdout.endswith("Resume: cd /srv/app && claude --resume abc\n")


def test_every_filter(hippo):
    Claude(hippo, "abc", start="2026-03-01T23:00:00").user("the needle").tool("Bash", {"command": "needle"}, "ok")
    Claude(hippo, "abc", name="agent-a.jsonl", start="2026-03-02T09:00:00").assistant("needle", isSidechain=True)
    Codex(hippo, start="2026-03-03T09:00:00").user("a needle")
    for args, expected in {
        "--agent codex": ["codex-t1:0"],
        "--role tool_call": ["abc:1"],
        "--session ab": ["abc-agent-a:0", "abc:0", "abc:1"],
        "--session t1": ["codex-t1:0"],
        "--since 2026-03-02 --until 2026-03-02": ["abc-agent-a:0"],
        "--until 2026-03-02T01:00:01+02:00": ["abc:0"],
        "--since 9999d --agent Claude_Code --role user": ["abc:0"],
    }.items():
        assert found(hippo, "needle", *args.split()) == expected, args
    assert "not a clear date" in hippo.run("recall", "needle", "--since", "01/02/2026", code=1).stderr
    assert "did you mean 'user'" in hippo.run("recall", "needle", "--role", "usr", code=1).stderr


def test_here_joins_worktrees_and_parts_namesakes(hippo):
    main, namesake, tree = hippo.scratch / "a" / "app", hippo.scratch / "b" / "app", hippo.scratch / "tree"
    identity = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}

    def git(*args):
        subprocess.run(["git", *args], check=True, capture_output=True, env={**os.environ, **identity})

    git("init", main)
    git("init", namesake)
    git("-C", main, "commit", "--allow-empty", "-m", "Start")
    git("-C", main, "worktree", "add", tree)
    (main / "src").mkdir()
    for name, folder in {"main": main / "src", "namesake": namesake, "tree": tree}.items():
        Claude(hippo, name, cwd=folder).user("needle")
    assert found(hippo, "needle", "--here", cwd=tree) == ["main:0", "tree:0"]
    assert found(hippo, "needle", "--here", cwd=namesake) == ["namesake:0"]
    assert hippo.json("forget", "--project", tree, "--dry-run")["addresses"] == ["main:0", "tree:0"]
    git("-C", main, "worktree", "remove", tree)
    assert found(hippo, "needle", "--here", cwd=main / "src") == ["main:0", "tree:0"]


def test_other_scripts_accents_and_parts_of_names_are_searchable(hippo):
    queries = {
        "数据库连接池已经耗尽了": "连接池",
        "キャッシュを削除してください": "キャッシュ",
        "배포가 실패했습니다": "실패",
        "la cre\u0300me bru\u0302le\u0301e": "creme brûlée",
        "call parseHttpHeader first": "header",
        "set max_retry_count in src/billing/invoice.py": "retry billing",
    }
    log = Claude(hippo)
    for words in queries:
        log.user(words)
    for ordinal, query in enumerate(queries.values()):
        assert [hit["ordinal"] for hit in hippo.hits(query, "--words")] == [ordinal], query
