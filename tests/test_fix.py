"""`hippo fix`."""

import random

import pytest
from histories import Claude, Codex

from hippo.history.work.fixes import complaints

TRACEBACK = """Exit code 1
Traceback (most recent call last):
  File "{folder}/tides.py", line {line}, in <module>
    import {name}
ModuleNotFoundError: No module named '{name}'"""
MISSING = TRACEBACK.format(folder="/srv/app", line=3, name="yaml")


def fixes(hippo, *args, **options):
    return hippo.json("fix", *args, **options)["fixes"]


def outcomes(hippo, error):
    return [(fix["session"], fix["ordinal"], fix["succeeded"]) for fix in fixes(hippo, error)]


def test_it_shows_the_edits_and_commands_up_to_the_same_commands_success(hippo):
    log = Claude(hippo).user("run it").run("python tides.py", MISSING, error=True).assistant("PyYAML is missing.")
    log.tool("Read", {"file_path": "/srv/app/requirements.txt"}, "flask").edit("/srv/app/no.txt", error=True)
    log.edit(hippo.cwd / "requirements.txt", new="old\npyyaml==6").run("pip install -r requirements.txt", "done")
    log.run("timeout 60 python tides.py 2>&1 | tail -3", "high water").run("make later", "")
    again = TRACEBACK.format(folder="/home/b/other", line=71, name="yaml")
    (fix,) = fixes(hippo, again)
    assert (fix["session"], fix["ordinal"], fix["succeeded"]) == ("s1", 2, True)
    assert fix["steps"] == [hippo.json("show", f"s1:{at}", "--around", 0)["turns"][0] for at in (8, 10, 12)]
    coloured = again.replace("ModuleNotFoundError", "\x1b[1;35mModuleNotFoundError\x1b[0m").replace("\n", "\r\n")
    assert fixes(hippo, input=coloured) == fixes(hippo, "No", "module", "named", "yaml") == [fix]
    text = hippo.run("fix", again).stdout
    for part in (
        "s1:2",
        "$ python tides.py",
        "PyYAML is missing",
        "edit requirements.txt",
        "+ pyyaml==6",
        "pip install",
    ):
        assert part in text
    assert fixes(hippo, TRACEBACK.format(folder="/srv/app", line=3, name="numpy")) == []


@pytest.mark.parametrize(
    ("command", "output", "error"),
    [
        ("make lint", "ok", False),
        ("make lint && make test", "Exit code 2\nerror: no rule", True),
        ("make lint && make test | tail", "1 failed, 3 passed", False),
        ("make lint && make test", "Command running in background with ID: b1", False),
        ("make lint && make test --dry-run", "ok", False),
        ("cd ../other && make lint && make test", "ok", False),
    ],
)
def test_it_says_when_the_command_never_succeeded(hippo, command, output, error):
    Claude(hippo).run("cd app && make lint && make test", MISSING, error=True).run(command, output, error=error)
    (fix,) = fixes(hippo, MISSING)
    assert (fix["succeeded"], fix["steps"]) == (False, [])
    assert "never succeeded" in hippo.run("fix", MISSING).stdout


def test_of_a_chain_only_the_part_that_failed_must_succeed(hippo):
    log = Claude(hippo).run("make fmt && make lint && make test", "tests/a.py:1:1: bad name\nlint failed", error=True)
    log.run("make test", "ok").run("make lint", "ok")
    assert [step["ordinal"] for step in fixes(hippo, "b.py:7:2: bad name")[0]["steps"]] == [2, 4]


def test_a_flag_more_is_the_same_command_but_another_argument_is_not(hippo):
    log = Claude(hippo).run("npm install", "npm ERR! unable to resolve dependency tree", error=True)
    log.run("npm install left-pad", "added 1").run("npm install --legacy-peer-deps", "added 90")
    (fix,) = fixes(hippo, "unable to resolve dependency tree")
    assert [step["ordinal"] for step in fix["steps"]] == [2, 4]


def test_a_failure_that_was_got_past_comes_first_and_its_repeats_are_one(hippo):
    old = Claude(hippo, "old").run("pytest tests/t.py", MISSING, error=True).run("pip install yml", "ok")
    old.run("pytest tests/t.py", MISSING, error=True).run("pip install pyyaml", "ok").run("python -m pytest -q", "ok")
    Claude(hippo, "now", start="2026-04-01T09:00:00").run("pytest tests/t.py", MISSING, error=True)
    assert outcomes(hippo, MISSING) == [("old", 1, True), ("now", 1, False)]
    assert len(fixes(hippo, MISSING, "--limit", 1)) == 1
    assert fixes(hippo, MISSING, "--here", cwd=hippo.scratch / "user") == []
    hippo.run("forget", "--session", "old", "--yes")
    assert outcomes(hippo, MISSING) == [("now", 1, False)]


def test_only_failures_count_and_a_pipe_does_not_hide_one(hippo):
    log = Claude(hippo).assistant(MISSING).tool("Read", {"file_path": "/srv/a.log"}, MISSING)
    log.run("cat a.log | tail", MISSING)
    log.run("python tides.py 2>&1 | hippo fix", MISSING, error=True)
    assert outcomes(hippo, MISSING) == []
    assert "No earlier failure" in hippo.run("fix", MISSING).stderr
    log.run("python tides.py 2>&1 | tail", MISSING)
    assert outcomes(hippo, MISSING) == [("s1", 8, False)]


def test_a_slow_codex_command_ends_in_its_poll(hippo):
    log = Codex(hippo)
    for code, output in ((1, "error[E0432]: unresolved import `tokio`"), (0, "Finished")):
        log.tool("exec_command", {"cmd": "cargo build"}, "Process running with session ID 7\nOutput:\nCompiling")
        log.tool("write_stdin", {"session_id": 7}, f"Process exited with code {code}\nOutput:\n{output}")
        log.tool("exec_command", {"cmd": "cargo add tokio"}, "Process exited with code 0\nOutput:\nAdding")
    (fix,) = fixes(hippo, "E0432")
    assert [step["text"] for step in fix["steps"]] == ["cargo add tokio", "cargo build"]


def test_other_errors_of_one_tool_are_not_alike(hippo):
    frame = 'Exit code 1\n> app@1.0 build\n{}\nFound 1 error.\nerror: script "build" exited with code 1'
    log = Claude(hippo).run("npm run build", frame.format("a.ts(3,1): error TS2304: Cannot find name 'x'."), error=True)
    log.run("./call", "Error: request req_81ac failed with status 503", error=True)
    assert outcomes(hippo, frame.format("lib/b.ts(9,4): error TS2304: Cannot find name 'x'.")) == [("s1", 1, False)]
    assert outcomes(hippo, "Error: request req_02ff failed with status 503") == [("s1", 3, False)]
    unseen = frame.format("a.ts(3,1): error TS1005: ';' expected.")
    for error in (
        unseen,
        "Error: request req_81ac failed with status 404",
        "Exit code 1",
        "--- FAIL: TestX",
        "\udcff*",
    ):
        assert outcomes(hippo, error) == [], error


def test_it_needs_an_error(hippo):
    assert "pipe" in hippo.run("fix", code=1).stderr
    assert fixes(hippo, "an error and no history") == []


def test_paths_ids_and_numbers_never_change_a_complaint():
    chance = random.Random(5)
    forms = [
        "{path}:{n}:{n}: undefined: retryCount",
        "[{n}:{n}] Error: job {uuid} timed out after {n}ms at 0x{hash}",
        "fatal: unable to read {hash} in '{path}' on line {n}",
        "OSError: [Errno 28] No space left on device: 'C:\\Users\\{name}\\{name}.tmp'",
    ]
    for form in forms:
        seen = set()
        for _ in range(200):
            name, digits = "".join(chance.choices("abxyz_-", k=6)), f"{chance.getrandbits(128):032x}"
            uuid = "-".join([digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]])
            path = chance.choice(["", "./", "/srv/", f"{name}/"]) + f"{name}.go"
            seen |= set(complaints(form.format(path=path, n=chance.randrange(9999), uuid=uuid, hash=digits, name=name)))
        assert len(seen) == 1, seen


def test_an_error_that_the_person_pasted_is_found_with_what_followed(hippo):
    log = Claude(hippo).user(f"It dies on the server:\n{MISSING}").run("ls", "tides.py")
    log.edit(hippo.cwd / "requirements.txt", new="old\npyyaml==6").assistant("I added PyYAML.")
    log.user("That works now").edit(hippo.cwd / "unrelated.py")
    Claude(hippo, "unanswered").user(MISSING)
    Claude(hippo, "prose").user("We have no module named yaml yet, so write one").assistant("Done.")
    Claude(hippo, "s1", name="s1/subagents/agent-a.jsonl", agentId="a", isSidechain=True).user(MISSING).assistant("Hm.")
    (fix,) = fixes(hippo, "No module named 'yaml'")
    assert (fix["session"], fix["ordinal"], fix["pasted"], fix["succeeded"]) == ("s1", 0, True, False)
    assert [turn["ordinal"] for turn in fix["tried"]] == [3]
    assert (fix["reply"]["text"], fix["next_prompt"]["text"]) == ("I added PyYAML.", "That works now")
    text = hippo.run("fix", MISSING).stdout
    for part in ("The person pasted", "is not known", "+ pyyaml==6", "I added PyYAML.", "That works now"):
        assert part in text
    assert fixes(hippo, MISSING.replace("yaml", "numpy")) == []
    Claude(hippo, "ran").run("python tides.py", MISSING, error=True).run("python tides.py", "high water")
    assert outcomes(hippo, MISSING) == [("ran", 1, True), ("s1", 0, False)]


def test_an_error_is_found_at_the_end_of_a_long_line(hippo):
    error = "too many shelves in one firing: 55 (limit 25)"
    line = "WARN error=" + "kiln relay: load ware: " * 20 + error
    Claude(hippo, "pasted").user(f"We loaded it all and got this: {line}").assistant("I split the load.")
    Claude(hippo, "ran").run("make fire", line, error=True)
    assert {session for session, _, _ in outcomes(hippo, error)} == {"pasted", "ran"}
    assert {session for session, _, _ in outcomes(hippo, line)} >= {"ran"}


def test_a_failure_that_quotes_the_same_package_comes_first(hippo):
    error = 'kiln.go:8:2: "{}" imported and not used'
    Claude(hippo, "other").run("go vet", error.format("time"), error=True).run("go vet", "ok")
    Claude(hippo, "same").run("go vet", error.format("example.org/glaze/cone"), error=True)
    assert outcomes(hippo, error.format("example.org/glaze/cone"))[0] == ("same", 1, False)
