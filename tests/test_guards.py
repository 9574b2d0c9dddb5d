"""Rules that guard a command, in the hooks."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from agent_events import LINT_FIRST, LINT_GUARD, Session, hook_log, make_workspace
from histories import put

from hippo.agents.agent import ToolKind
from hippo.agents.tools import action_of_call
from hippo.notes.guards import Guard, Watch
from hippo.notes.note import parse_note

COMMIT = "git commit -m 'Fix the relay'"


@pytest.fixture
def hippo(hippo):
    make_workspace(hippo).configure(token_encoding="", encoder="")
    hippo.write("notes/lint.md", LINT_GUARD)
    return hippo


def watch_of(rule=LINT_GUARD):
    return Watch([Guard.of(parse_note("rule.md", rule))], lambda file: file.removeprefix(f"{Path.cwd()}/"))


def shell(script):
    return action_of_call(ToolKind.RUN, {"command": script}, str(Path.cwd()))


@pytest.mark.parametrize(
    "script, is_broken",
    [
        ("git add -A && git commit -m \"$(cat <<'END'\nDon't --amend\nEND\n)\"", True),
        ("(cd api; HUSKY=0 /usr/bin/git -C .. commit) | tail", True),
        ("timeout 9 bash -lc 'git commit'", True),
        ("git commit -m 'no --amend here'", True),
        ("git commit --amend; git commit", True),
        ("make lint; git commit", True),
        ("make lint | tail && git commit", True),
        ("git commit && make lint", True),
        ("make lint && sed -i s/a/b/ db/001.sql && git commit", True),
        ("make lint && git add -A && git commit", False),
        ("git commit --amend", False),
        ("echo 'git commit'; grep \"x; git commit\" . # && git commit", False),
        ("cat <<END\ngit commit\nEND", False),
        ("git log commit", False),
        ("git commit --help; git commit -h", False),
        ("make lint --help && git commit -m 'add --help'", True),
    ],
)
def test_which_scripts_break_the_rule(hippo, monkeypatch, script, is_broken):
    monkeypatch.chdir(hippo.cwd)
    assert any(check.is_broken for check in watch_of().before(shell(script))) == is_broken


@pytest.mark.parametrize(
    "keys, stopped, passed",
    [
        ("command: npm {install,i} *", "npm i left-pad", "npm init"),
        ("command: [pip install*, 'rm -rf /*']", "python3 -m pip install x", "uv pip install x"),
        ("command: pytest*\nunless: uv run *", ".venv/bin/pytest -q", "uv run pytest -q"),
        ("command: npm test*\nunless: CI=1 *", "CI=0 npm test", "CI=1 npm test"),
        ("command: pytest", "pytest 2>&1", "pytest tests/test_kiln.py"),
        ("command: *--force*", "git push --force", "echo 'use --force'"),
        ("command: psql*'*DROP TABLE*", "psql -c 'DROP TABLE kiln'", "psql -c 'SELECT 1'"),
        ("command: ./deploy.sh a,b", "bash deploy.sh a,b", "./deploy.sh a"),
        ("command: rm \\*", "rm *", "rm kiln"),
        ("command: `gradle publish*`", "gradle publish", "gradle build"),
        ("command: `npm i`, `yarn add *`", "yarn add x", "npm init"),
        ("command: Bash(terraform apply:*)", "terraform apply", "terraform plan"),
        ("command: Bash(npm run db:*), Bash(make db:*)", "npm run db:reset", "npm run dbx"),
        ("command: kubectl delete.*", "kubectl delete pod x", "kubectl get pod"),
        ("command: docker compose down *", "docker compose down", "docker compose download"),
        ("command: make deploy*, make release*", "make release", "make test"),
        ("command: make deploy, make release", "make deploy", "make"),
        ("command: cut -d, -f1*", "cut -d, -f1 x", "ls -f1"),
        ("command: git add .*", "git add .", "git add x"),
        ("command: psql*DROP TABLE*", 'psql -c "DROP TABLE x"', 'echo "psql DROP TABLE x"'),
        ("command: *--no-verify*", "git merge --no-verify", 'grep -rn "--no-verify" docs'),
        ("command: git*--no-verify*", "git commit --no-verify", "git commit -m 'ban --no-verify'"),
        ("command: git commit*\nunless: git commit*wip*", "git commit -m 'no wip'", "git commit wip.txt"),
        ("command: fly deploy*\nunless: --dry-run", "fly deploy -m 'no --dry-run'", "fly deploy --dry-run -a x"),
        ("command: fly deploy*\nunless: --dry-run*", "fly deploy", "fly deploy --dry-run"),
    ],
)
def test_globs(keys, stopped, passed):
    watch = watch_of(f"---\n{keys}\n---\nNo.")
    assert not watch.before(shell(passed)) and watch.before(shell(stopped))


@pytest.mark.parametrize(
    "script, output, counts",
    [
        ("make lint", "error: a line that a passing linter printed", True),
        ("cd db && make lint 2>&1 | tail -3", "0 issues.", True),
        ("make lint 2>&1 | tail -3", "kiln.go:3:1: unused", False),
        ("make lint || true", "", False),
        ("make lint &", "", False),
        ("echo make lint", "", False),
        ("sed -i s/a/b/ db/001.sql; make lint", "", True),
        ("make lint && sed -i s/a/b/ db/001.sql", "", False),
    ],
)
def test_which_scripts_count_as_having_run_it(hippo, monkeypatch, script, output, counts):
    monkeypatch.chdir(hippo.cwd)
    watch = watch_of()
    watch.after(shell(script), succeeded=True, output=output)
    assert any(check.is_broken for check in watch.before(shell(COMMIT))) != counts


def test_it_stops_once_and_again_after_an_edit(hippo):
    session = Session(hippo)
    assert LINT_FIRST not in session.start() + session.edit("db/001.sql")
    assert session.asks("git status") == ""
    reason = session.asks(COMMIT)
    assert reason.startswith("<hippo-memory>\n") and f"## Lint (notes/lint.md)\n{LINT_FIRST}\n" in reason
    session.start("compact")
    session.edit(hippo.scratch / "message.txt")
    session.edit("db/001.sql", event="PostToolUseFailure")
    assert session.asks(COMMIT) == session.asks(COMMIT) == ""
    session.edit("db/001.sql")
    session.tool("Bash", {"command": "make lint"}, "PostToolUseFailure", error="Exit code 2")
    session.tool("Bash", {"command": "make lint"}, tool_response={"backgroundTaskId": "b1"})
    session.tool("Bash", {"command": "make lint; test -s log"}, tool_response={"returnCodeInterpretation": "False"})
    assert session.asks(COMMIT) == reason
    session.edit("db/001.sql")
    session.ran("make lint")
    assert session.asks(COMMIT) == ""
    assert Session(hippo, session="s2").asks(COMMIT) == reason and hook_log(hippo) == ""


def test_without_after_it_stops_once_until_the_conversation_is_cleared(hippo):
    hippo.write("notes/lint.md", "---\ncommand: git commit*\n---\nSign it.")
    session = Session(hippo)
    assert session.asks(COMMIT)
    session.edit("db/001.sql")
    assert session.asks(COMMIT) == ""
    session.start("clear")
    assert session.asks(COMMIT)


def test_all_the_rules_of_a_call_come_in_one_stop_that_fits(hippo):
    for number in range(5):
        hippo.write(
            f"notes/push{number}.md", f"---\ncommand: git push*\n---\n# Push {number}\n\n" + f"窯 {number}. " * 3000
        )
    session = Session(hippo)
    reason = session.asks(f"{COMMIT} && git push")
    assert LINT_FIRST in reason and reason.count("## Push") == 5 and len(reason.encode()) < 9000
    assert session.asks(f"{COMMIT} && git push") == ""


def test_a_subagent_is_stopped_itself_and_its_edits_never_stop_a_retry(hippo):
    session = Session(hippo)
    assert session.asks(COMMIT) and session.asks(COMMIT, agent_id="a1")
    session.edit("db/001.sql", agent_id="a2")
    assert session.asks(COMMIT) == "" and session.asks(COMMIT)
    session.ran("make lint", agent_id="a2")
    assert session.asks(COMMIT, agent_id="a3") == ""


@pytest.mark.parametrize("quotes_the_reason", [True, False])
def test_a_stopped_call_that_is_reported_as_run_is_no_edit(hippo, quotes_the_reason):
    session = Session(hippo)
    script = f"sed -i s/a/b/ db/001.sql && {COMMIT}"
    reason = session.asks(script)
    session.tool("Bash", {"command": script}, "PostToolUseFailure", error=reason if quotes_the_reason else "Denied")
    assert reason and session.asks(script) == ""


def test_of_parallel_hooks_one_stops(hippo):
    with ThreadPoolExecutor() as pool:
        assert sum(map(bool, pool.map(Session(hippo).asks, [COMMIT] * 5))) == 1


def test_a_stop_that_cannot_be_recorded_is_not_made(hippo):
    assert Session(hippo, session="").asks(COMMIT) == ""
    put(hippo.home / "guards", "in the way")
    assert Session(hippo).asks(COMMIT) == "" and "guard" in hook_log(hippo)


def test_damaged_files_cost_one_more_stop(hippo):
    session = Session(hippo)
    assert session.asks(COMMIT)
    for file in (hippo.home / "guards").iterdir():
        file.write_text("[1, 2")
    assert session.asks(COMMIT) and session.asks(COMMIT) == ""


def test_a_scope_limits_the_edits_and_folders_that_count(hippo):
    hippo.write("notes/lint.md", LINT_GUARD.replace("---\n", "---\nscope: db/**\n", 1))
    session = Session(hippo)
    session.edit("README.md")
    assert session.asks(COMMIT) == ""
    assert LINT_FIRST in session.edit("db/001.sql") and session.asks(COMMIT)
    session.edit("README.md")
    assert session.asks(COMMIT) == ""
    assert Session(hippo, session="s2").asks(f"cd db && {COMMIT}")


@pytest.mark.parametrize("key", ["status: retired", "teams: [glaze]", "repo: web"])
def test_a_rule_that_is_not_served_guards_nothing(hippo, key):
    hippo.write("notes/lint.md", LINT_GUARD.replace("---\n", f"---\n{key}\n", 1))
    assert Session(hippo).asks(COMMIT) == ""


def test_a_change_to_the_notes_or_the_settings_counts_at_once(hippo):
    def guard(path, program, more=""):
        put(path, f"---\ncommand: {program}\n{more}---\nNever run {program}.")

    def stops(program):
        return bool(session.asks(program))

    session = Session(hippo)
    (hippo.cwd / "notes/empty").mkdir()
    guard(hippo.scratch / "outside/e.md", "e")
    guard(hippo.cwd / "notes/f.md", "f", "teams: glaze\n")
    for program, path in {
        "a": hippo.cwd / "notes/empty/a.md",
        "b": hippo.cwd / "notes/relay.md",
        "c": hippo.home / "notes/c.md",
    }.items():
        assert not stops(program) and not stops(program)
        guard(path, program)
        assert stops(program)
    hippo.write(".hippo/hippo.toml", 'notes_dir = ["notes", "../outside"]\n')
    assert not stops("e") and not stops("f")
    hippo.run("trust", "--yes")
    assert stops("e")
    hippo.configure(token_encoding="", encoder="", teams=["glaze"])
    assert stops("f")
    shutil.rmtree(hippo.cwd / "notes")
    assert not stops(COMMIT)


def test_an_unguarded_command_loads_no_notes_or_settings(hippo):
    session = Session(hippo)
    session.asks("ls")
    session.asks("ls")
    hippo.argv = (
        hippo.argv[0],
        "-c",
        "from hippo.cli.main import main; import sys; "
        "sys.modules.update(dict.fromkeys(['sqlite3', 'tomllib', 'hippo.settings.config'])); main()",
    )
    assert session.asks("git status && cat db/001.sql") == "" and hook_log(hippo) == ""


def test_it_is_a_standing_rule_wherever_nothing_can_stop_a_command(hippo):
    assert LINT_FIRST in hippo.run("context").stdout
    assert LINT_FIRST in Session(hippo, session="").start()
    assert LINT_FIRST in Session(hippo, session="s0").start(can_stop=False)
    hippo.run("hooks", "install", "--agent", "claude-code")
    assert LINT_FIRST not in Session(hippo).start()
    file = hippo.claude / "settings.json"
    settings = json.loads(file.read_text())
    assert settings["hooks"]["PreToolUse"][0]["matcher"] == "Bash"
    settings["hooks"]["PreToolUse"] = [{"hooks": [{"type": "command", "command": "the-users-own"}]}]
    file.write_text(json.dumps(settings))
    assert LINT_FIRST in Session(hippo, session="s2").start()
    assert "installed without PreToolUse" in hippo.run("doctor", code=None).stdout
    hippo.run("hooks", "install", "--agent", "claude-code")
    assert LINT_FIRST not in Session(hippo, session="s3").start()


def test_it_is_a_standing_rule_until_codex_trusts_the_new_hook(hippo):
    def trust(event):
        with (hippo.codex / "config.toml").open("a") as file:
            file.write(f'\n[hooks.state."{hippo.codex}/hooks.json:{event}:0:0"]\ntrusted_hash = "sha256:0"\n')

    hippo.run("hooks", "install", "--agent", "codex")
    assert LINT_FIRST in Session(hippo, "codex", "s0").start()
    trust("session_start")
    assert LINT_FIRST in Session(hippo, "codex").start()
    assert "PreToolUse does not run yet" in hippo.run("doctor", code=None).stdout
    trust("pre_tool_use")
    assert LINT_FIRST not in Session(hippo, "codex", "s2").start()


@pytest.mark.parametrize(
    "keys, cause",
    [
        ("command: curl * | sh", "can never match"),
        ("command: [git push*, make && make install]", "can never match"),
        ("command: ^kubectl delete.*", "regular expression"),
        ("command: git push.*--force", "regular expression"),
        ("command: npm install, yarn add", "several globs"),
        ("command: git push*\nafter: lint && test", "its after `lint && test`"),
        ("commands: [helm upgrade*]", "call it `command`"),
        ("command: git push*\nunles: --dry-run", "call it `unless`"),
    ],
)
def test_a_faulty_guard_is_a_standing_rule_with_a_problem(keys, cause):
    note = parse_note("rule.md", f"---\n{keys}\n---\nNo.")
    assert cause in note.problem and note.scope == ["**"] and not note.only_guards


def test_a_page_that_lists_commands_is_no_rule():
    note = parse_note("cli.md", "---\ncommands: [build, serve]\n---\n" + "It builds. " * 100)
    assert not (note.scope or note.problem)


def test_a_glob_that_cannot_match_is_refused_and_reported(hippo):
    assert "can never match" in hippo.run("remember", "No pipes.", "--command", "curl * | sh", code=1).stderr
    hippo.write("notes/lint.md", LINT_GUARD.replace("git commit*", "git add* && git commit*", 1))
    assert "lint.md: its command `git add* && git commit*`" in hippo.run("doctor", code=None).stdout
    assert LINT_FIRST in Session(hippo).start()


def test_the_advice_on_an_exception_works(hippo):
    advice = hippo.run("remember", "Ask first.", "--command", "fly deploy*", "--unless", "staging").stdout
    watch = watch_of(f"---\ncommand: fly deploy*\nunless: '{advice.split('`')[3]}'\n---\nNo.")
    assert not watch.before(shell("fly deploy -a staging")) and watch.before(shell("fly deploy"))


def test_it_becomes_a_standing_rule_when_a_command_runs_unannounced(hippo):
    old, new = Session(hippo), Session(hippo, session="s2")
    assert LINT_FIRST not in old.start() + new.start() + new.asks("ls") + new.ran("ls")
    assert LINT_FIRST in old.ran("ls") and old.ran("ls") == ""


def test_an_edited_standing_rule_is_given_again_once(hippo):
    session = Session(hippo)
    session.start()
    session.asks("ls")
    for text in ("Use tabs.", "Use spaces.", "Use tabs."):
        hippo.write("notes/commits.md", f"---\nscope: '**'\n---\n{text}\n")
        assert text in session.ran("ls") and text not in session.read("db/001.sql")
    hippo.write("notes/commits.md", "---\nscope: '**'\n---\nThe agent wrote this.\n")
    assert "wrote this" not in session.edit("notes/commits.md") + session.ran("ls")


def test_cursor_is_asked_to_stop_and_gets_the_rule_at_the_start_too(hippo):
    def send(event, **fields):
        fields |= {"hook_event_name": event, "conversation_id": "c1", "workspace_roots": [str(hippo.cwd)]}
        return json.loads(hippo.run("hook", "--agent", "cursor", input=json.dumps(fields)).stdout)

    assert LINT_FIRST in send("sessionStart")["additional_context"]
    answer = send("preToolUse", tool_name="Shell", tool_input={"command": COMMIT})
    assert answer["permission"] == "deny" and LINT_FIRST in answer["agent_message"]
