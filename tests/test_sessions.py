"""`sessions` with its filters, and `show --digest`."""

import shutil
import sqlite3
from contextlib import closing

from histories import ROOT, Claude, Codex

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def listed(hippo, *args, **options):
    return {session["session"]: session for session in hippo.json("sessions", *args, **options)["sessions"]}


def touched(hippo, path, *args, **options):
    sessions = listed(hippo, "--file", path, *args, **options)
    return {name: (session["file"]["edits"], session["file"]["reads"]) for name, session in sessions.items()}


def worktree(main, tree):
    """The files by which git ties a worktree to its repository."""
    private = main / ".git" / "worktrees" / tree.name
    private.mkdir(parents=True)
    (private / "commondir").write_text("../..\n")
    tree.mkdir(parents=True)
    (tree / ".git").write_text(f"gitdir: {private}\n")
    return tree


def test_a_session_is_in_a_window_or_on_a_branch_if_any_turn_is(hippo):
    Claude(hippo, "long").user("start").user("go on", timestamp="2026-03-05T10:00:00Z", gitBranch="fix/tide")
    Codex(hippo, start="2026-03-03T09:00:00").user("between")
    for args, expected in {
        "--since 2026-03-04": ["long"],
        "--until 2026-03-01": ["long"],
        "--since 2026-03-02 --until 2026-03-04": ["codex-t1"],
        "--agent codex": ["codex-t1"],
        "--branch fix/tide": ["long"],
        "--branch fix/tide --until 2026-03-01": ["long"],
        "--branch fix": [],
        "--branch main --limit 1": ["long"],
    }.items():
        assert list(listed(hippo, *args.split())) == expected, args
    assert "No session matches" in hippo.run("sessions", "--branch", "none").stderr
    assert "No session matches" in hippo.run("sessions", "--commit", "").stderr
    assert "one number" in hippo.run("sessions", "--file", "README.md:3-9").stderr
    assert "not a clear date" in hippo.run("sessions", "--since", "soon", code=1).stderr


def test_a_file_is_known_across_worktrees_and_edits_are_told_from_reads(hippo):
    main, other = hippo.cwd, hippo.scratch / "other"
    tree, nested = worktree(main, hippo.scratch / "tree"), worktree(main, main / ".trees" / "a")
    (other / ".git").mkdir(parents=True)
    hippo.write("src/tide.py", "")
    Claude(hippo, "editor", cwd=tree).edit(tree / "src/tide.py").edit(tree / "src/tide.py")
    Claude(hippo, "nested", cwd=nested).edit(nested / "src/tide.py")
    Claude(hippo, "reader").tool("Read", {"file_path": f"{main}/src/tide.py"}, "1 pass")
    Claude(hippo, "shell", cwd=main / "src").run("cat tide.py", "pass")
    Claude(hippo, "refused").edit(main / "src/tide.py", output=REFUSED, error=True)
    Claude(hippo, "mention").user("see src/tide.py").edit(main / "NOTES.md", new=f"{main}/src/tide.py")
    Claude(hippo, "namesake").edit(main / "tests/src/tide.py")
    Claude(hippo, "stranger", cwd=other).edit(other / "src/tide.py")
    patch = "*** Begin Patch\n*** Update File: src/tide.py\n@@\n-a\n+b\n*** End Patch"
    Codex(hippo).tool("apply_patch", {"input": patch}, "Success.")
    expected = {"editor": (2, 0), "nested": (1, 0), "codex-t1": (1, 0), "reader": (0, 1), "shell": (0, 1)}
    assert touched(hippo, "src/tide.py") == expected
    assert touched(hippo, "tide.py", cwd=main / "src") == expected
    assert touched(hippo, tree / "src/tide.py", cwd=other) == expected
    assert set(touched(hippo, "tide.py")) == {*expected, "namesake"}
    text = hippo.run("sessions", "--file", "src/tide.py").stdout
    assert "edited 2 times, last at :2" in text and "read 1 time" in text
    for gone in (tree, nested, hippo.claude, hippo.codex):
        shutil.rmtree(gone)
    assert touched(hippo, "src/tide.py") == expected


def test_a_worktree_that_went_before_it_was_read_counts_unless_the_name_is_a_bare_one(hippo):
    (hippo.cwd / ".git").mkdir()
    Claude(hippo, "main").edit(hippo.write("src/tide.py", "")).edit(hippo.write("README.md", ""))
    Claude(hippo, "lost", cwd="/srv/trees/a/src").edit("/srv/trees/a/src/tide.py").edit("/srv/trees/a/README.md")
    assert set(touched(hippo, "src/tide.py")) == {"main", "lost"}
    assert set(touched(hippo, "src/tide.py", "--here")) == set(touched(hippo, "README.md")) == {"main"}


def test_a_file_of_a_project_that_is_not_on_this_machine(hippo):
    Claude(hippo, "far", cwd="/srv/app").edit("/srv/app/src/größe [1].py")
    for path in ("src/größe [1].py", "/srv/app/src/größe [1].py", "/srv/app/src"):
        assert touched(hippo, path) == {"far": (1, 0)}
    for path in ("rc/größe [1].py", "%", ""):
        assert touched(hippo, path) == {}


def test_a_subagents_work_is_its_parents(hippo):
    Claude(hippo, "abc").user("delegate")
    helper = Claude(hippo, "abc", name="agent-a.jsonl", isSidechain=True)
    helper.edit(hippo.cwd / "a.py").run("git commit -m Add", "[main 1a2b3c4] Add")
    assert touched(hippo, "a.py") == {"abc": (1, 0)}
    assert touched(hippo, "a.py", "--subagents") == {"abc-agent-a": (1, 0)}
    assert listed(hippo, "--commit", "1a2b3c4")["abc"]["commit"]["session"] == "abc-agent-a"
    assert hippo.json("show", "abc", "--digest")["files"] == [{"path": "a.py", "edits": 1}]


def test_a_commit_comes_from_the_session_that_made_it(hippo):
    Claude(hippo, "maker").run("git commit -am 'Round tides'", "[fix/tide (root-commit) 9f8e7d6c] Round tides\n 1 file")
    Claude(hippo, "looker").run("git log --oneline", "9f8e7d6c Round tides").run("cat log", "[main 9f8e7d6c] Round")
    Claude(hippo, "quiet").run("git commit -qm Hush && git log --oneline -2", "0a1b2c3 Hush\n9f8e7d6 Round tides")
    for wanted in ("9f8e", "9F8E7D6C", "9f8e7d6c" + "0" * 32, "round tides"):
        assert list(listed(hippo, "--commit", wanted)) == ["maker"], wanted
    assert list(listed(hippo, "--commit", "0a1b2c3")) == ["quiet"]
    assert listed(hippo, "--commit", "9f8e7d60") == listed(hippo, "--commit", "") == {}
    assert "committed 9f8e7d6c Round tides" in hippo.run("sessions", "--commit", "9f8e").stdout


def test_a_digest_says_what_was_asked_done_and_left(hippo):
    log = Claude(hippo, "abc").user("Round the tide tables")
    log.run("make lint", "tide.py:3:1: unused import", error=True).edit(hippo.cwd / "src/tide.py").run("make lint", "")
    log.edit(hippo.cwd / "missed.py", output="String to replace not found", error=True)
    log.run("git commit -m Rond", "[main 1111aaa] Rond").run("git commit --amend -m Round", "[main 2222bbb] Round")
    log.run("grep moon src/tide.py", "", error=True).run("make deploy", REFUSED, error=True)
    log.user("Now the tests").run("make test 2>&1 | tail", "FAILED tests/t.py::test_neap - KeyError: 'neap'")
    log.assistant("One test still fails.")
    digest = hippo.json("show", "abc", "--digest")
    assert [turn["text"] for turn in digest["asked"]] == ["Round the tide tables", "Now the tests"]
    assert digest["files"] == [{"path": "src/tide.py", "edits": 1}]
    assert [commit["hash"] for commit in digest["commits"]] == ["2222bbb"]
    assert [failing["command"] for failing in digest["failing"]] == ["make test 2>&1 | tail"]
    assert digest["last_reply"]["text"] == "One test still fails."
    text = hippo.run("show", "abc", "--digest").stdout
    for part in ("Now the tests", "src/tide.py", "2222bbb Round", "KeyError: 'neap'", "One test still", "--resume abc"):
        assert part in text


def test_a_digest_of_a_long_session_fits_one_screen(hippo):
    log = Claude(hippo, "abc")
    for number in range(60):
        log.user(f"request {number}\n\x1b[2J" + "word " * 300).edit(hippo.cwd / f"src/{'deep/' * 30}{number}.py")
        log.run("git commit", f"[main {number:07}] {'subject ' * 30}").run(f"make t{number}", "error: no", error=True)
        log.assistant("line\n" * 300)
    log.user("unanswered")
    lines = hippo.run("show", "abc", "--digest").stdout.splitlines()
    assert len(lines) <= 30 and max(map(len, lines[2:-1])) <= 100 and "\x1b" not in "".join(lines)
    assert "got no reply" in lines[-3] and any("request 0" in line for line in lines[3:])


def test_an_archive_of_the_first_release_answers_without_its_transcripts(hippo):
    calls = [
        ("Bash", "make\nBuild it\n120000", "Exit code 2\nrelay.c:4:1: error: unknown type name 'coil'", True),
        ("Edit", f"false\n{hippo.cwd}/relay.c\ncoil\nint", "The file has been updated.", False),
        ("Bash", "make && git commit -am Mend\nBuild and commit", "[main 1a2b3c4] Mend", False),
    ]
    turns = [
        (role, tool, f"call{at}", failed and role == "tool_result", text)
        for at, (tool, given, output, failed) in enumerate(calls)
        for role, text in (("tool_call", given), ("tool_result", output))
    ]
    hippo.home.mkdir()
    with closing(sqlite3.connect(hippo.home / "archive.sqlite")) as db, db:
        db.executescript(
            (ROOT / "tests/released/f00d349/archive.sql").read_text().replace("@ROOT@", str(hippo.scratch))
        )
        for ordinal, (role, tool, call, failed, text) in enumerate(turns, 4):
            row = (ordinal, bytes([ordinal]), role, 1772355605000 + ordinal, tool, call, failed, len(text))
            added = db.execute("INSERT INTO turns VALUES (NULL, 1, ?, ?, ?, ?, 1, ?, ?, ?, 0, 0, ?)", row)
            db.execute("INSERT INTO texts VALUES (?, ?)", (added.lastrowid, text))
    assert list(listed(hippo, "--file", "relay.c", "--commit", "1a2b3c4", "--branch", "main")) == ["s0"]
    digest = hippo.json("show", "s0", "--digest")
    assert (digest["files"], digest["failing"]) == ([{"path": "relay.c", "edits": 1}], [])
    (fix,) = hippo.json("fix", "src/other.c:90:2: error: unknown type name 'coil'")["fixes"]
    assert (fix["ordinal"], [step["ordinal"] for step in fix["steps"]]) == (5, [6, 8])
