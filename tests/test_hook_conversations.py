"""A conversation keeps its rules, once each, as it changes folder, fails, is cleared, is compacted or forks."""

import json
import shutil
import subprocess

import pytest
from agent_events import RELAY_PROMPT, Session, hook_log, make_workspace
from histories import put

from hippo.hooks.payload import read_payload

RULE = "Never edit a migration"
STANDING = "fifty characters"
OPENING = "fires pottery kilns"
SITE_RULE = "Give each image a caption"


@pytest.fixture
def hippo(hippo):
    make_workspace(hippo).configure(encoder="", token_encoding="")
    yield hippo
    assert hook_log(hippo) == ""


@pytest.fixture
def site(hippo):
    """A second workspace."""
    put(hippo.scratch / "site/.hippo/hippo.toml", "")
    put(hippo.scratch / "site/notes/pages.md", f"---\nscope: pages/**\n---\n# Pages\n\n{SITE_RULE}.\n")
    put(hippo.scratch / "site/notes/tone.md", "---\nscope: '**'\n---\n# Tone\n\nWrite warmly.\n")
    put(hippo.scratch / "site/pages/a.html", "")
    return hippo.scratch / "site"


def send(hippo, agent, event, **fields):
    payload = {"hook_event_name": event, "session_id": "s", "cwd": str(hippo.cwd), **fields}
    return hippo.run("hook", "--agent", agent, "--deadline=120", input=json.dumps(payload), cwd=hippo.scratch).stdout


def action(hippo, agent, event, cwd, tool, given):
    sent = {"hook_event_name": event, "cwd": str(hippo.cwd / cwd), "tool_name": tool, "tool_input": given}
    return read_payload(json.dumps(sent).encode(), agent).action


@pytest.mark.parametrize(
    ("command", "before", "after"),
    [
        ("cd db && cat 001.sql", "", "db"),
        ("cd ./db/ 2>/dev/null || exit; cat 001.sql", "", "db"),
        ("cd -P db &>/dev/null && cat 001.sql", "", "db"),
        ("cat db/001.sql; cd notes", "", "notes"),
        ("cd .. && cat db/001.sql", "notes", ""),
        ("cd ../db && cat 001.sql", "notes", "db"),
        ("cd db; cat 001.sql; cd ..", "", ""),
        ("cd notes; cd -; cat db/001.sql", "", ""),
        ("pushd db; cat 001.sql; popd", "", ""),
        ("(cd db && cat 001.sql)", "", ""),
        ("(cd notes)&&(cd db; cat 001.sql)", "", ""),
        ("bash -c 'cd notes'; cat db/001.sql", "", ""),
        ("if cd db; then cat 001.sql; fi", "", "db"),
        ("cd {project}/db && cat 001.sql", "notes", "db"),
        ("cd .. && cat {project.name}/db/001.sql", "", ""),  # Claude Code brings a shell that left the project back
    ],
)
def test_a_file_is_found_whether_the_agent_names_the_folder_before_or_after(hippo, command, before, after):
    given = {"command": command.format(project=hippo.cwd)}
    expected = [str(hippo.cwd / "db/001.sql")]
    assert action(hippo, "claude-code", "PostToolUse", after, "Bash", given).files == expected
    assert action(hippo, "claude-code", "PostToolUseFailure", before, "Bash", given).files == expected
    assert action(hippo, "codex", "PostToolUse", before, "Bash", given).files == expected


@pytest.mark.parametrize("operator", ["&>", "&>>", ">|"])
def test_every_redirection_writes(hippo, operator):
    done = action(hippo, "codex", "PostToolUse", "", "Bash", {"command": f"cat {operator} db/001.sql notes/relay.md"})
    assert (done.read, done.edited) == ((str(hippo.cwd / "notes/relay.md"),), (str(hippo.cwd / "db/001.sql"),))


@pytest.mark.parametrize(
    ("agent", "tool", "key"),
    [
        ("gemini-cli", "run_shell_command", "dir_path"),
        ("gemini-cli", "run_shell_command", "directory"),
        ("cursor", "Shell", "working_directory"),
        ("cursor", "Shell", "cwd"),
        ("opencode", "bash", "workdir"),
    ],
)
def test_a_command_runs_in_its_own_folder(hippo, agent, tool, key):
    for folder in ("db", str(hippo.cwd / "db")):
        done = action(hippo, agent, "PostToolUse", "", tool, {"command": "cat 001.sql", key: folder})
        assert done.files == [str(hippo.cwd / "db/001.sql")]


def test_a_failed_call_brings_rules_and_counts_as_no_reading(hippo):
    session = Session(hippo, "claude-code", "s1", "--deadline=120")
    failed = {"command": "cat db/001.sql; false && cat notes/relay.md"}
    assert session.tool("Bash", failed, "PostToolUseFailure", is_interrupt=True) == ""
    assert RULE in session.tool("Bash", failed, "PostToolUseFailure", is_interrupt=False)
    assert "red lever" in session.prompt(RELAY_PROMPT)


@pytest.mark.parametrize(
    ("agent", "emptying", "fields", "prompt", "tool"),
    [
        ("gemini-cli", "SessionStart", {"source": "clear"}, "BeforeAgent", "read_file"),
        ("gemini-cli", "PreCompress", {"trigger": "manual"}, "BeforeAgent", "read_file"),
        ("cursor", "preCompact", {"trigger": "auto"}, "beforeSubmitPrompt", "Read"),
        ("copilot", "preCompact", {"trigger": "auto"}, "userPromptSubmitted", "view"),
    ],
)
def test_a_context_that_is_emptied_unheard_opens_with_the_next_prompt(hippo, agent, emptying, fields, prompt, tool):
    read = {"tool_name": tool, "tool_input": {"path": "db/001.sql"}}
    assert RULE in send(hippo, agent, "PostToolUse", **read)
    assert send(hippo, agent, emptying, **fields) == ""
    first = send(hippo, agent, prompt, prompt="ok")
    assert first.count(OPENING) == first.count(STANDING) == 1
    assert send(hippo, agent, prompt, prompt="ok") == "" and RULE in send(hippo, agent, "PostToolUse", **read)


def test_each_root_of_a_window_serves_its_notes(hippo, site):
    window = {"cwd": "", "workspace_roots": [str(hippo.scratch), str(site), str(hippo.cwd)]}
    opening = send(hippo, "cursor", "sessionStart", **window)
    assert "Write warmly" in opening and STANDING in opening and f"notes of {site}:" in opening
    assert "red lever" in send(hippo, "cursor", "beforeSubmitPrompt", prompt=RELAY_PROMPT, **window)
    read = {"tool_name": "Read", "tool_input": {"file_path": str(hippo.cwd / "db/001.sql")}}
    assert RULE in send(hippo, "cursor", "postToolUse", **window, **read)


def test_an_added_folders_rules_come_once_and_again_after_a_compaction(hippo, site):
    put(site / ".hippo/hippo.toml", 'notes_dir = ["notes", ".claude/rules"]\n')
    put(site / ".claude/rules/html.md", "---\npaths: pages/**\n---\nClose every tag.\n")
    session = Session(hippo)
    session.start()
    text = session.read(site / "pages/a.html")
    assert SITE_RULE in text and "Close every tag" in text and STANDING not in text
    assert session.read(site / "pages/a.html") == ""
    session.start("compact")
    assert session.read(site / "pages/a.html") == text


def test_the_project_still_serves_once_claude_codes_shell_has_left_it(hippo):
    away = {"cwd": str(hippo.scratch), "env": {"CLAUDE_PROJECT_DIR": hippo.cwd}}
    assert STANDING in Session(hippo).start("compact", **away)


@pytest.mark.parametrize("agent", ["cursor", "copilot", "gemini-cli"])
def test_all_roots_together_keep_within_the_limit_in_bytes(hippo, site, agent):
    for root in (hippo.cwd, site):
        put(root / ".hippo/hippo.toml", "budget_tokens = 900000\n")
        for number in range(30):
            put(root / f"notes/{number}.md", f"---\nscope: '**'\n---\n# Rule {number}\n\n{'窯の温度🔥 ' * 25}\n")
    reply = json.loads(send(hippo, agent, "SessionStart", workspace_roots=[str(hippo.cwd), str(site)]))
    text = reply.get("hookSpecificOutput", reply).get("additionalContext") or reply["additional_context"]
    assert 5000 < len(text.encode()) <= 9500


def test_worktrees_share_a_conversations_record(hippo):
    tree = hippo.scratch / "tree"
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"], ["worktree", "add", "-q", tree]):
        subprocess.run([*git, *arguments], cwd=hippo.cwd, check=True)
    session = Session(hippo)
    assert STANDING in session.start()
    text = session.read(tree / "db/001.sql", cwd=str(tree))
    assert RULE in text and STANDING not in text
    assert hippo.json("served", cwd=tree) == hippo.json("served")
    shutil.rmtree(tree)
    assert session.read("db/001.sql") == ""


def test_a_fork_has_only_what_it_surely_inherited(hippo):
    def fork(name, **fields):
        session = Session(hippo, session=name)
        return session.start("fork", **fields) + session.read("db/001.sql")

    assert RULE in Session(hippo, session="parent").read("db/001.sql")
    assert RULE not in fork("a")
    assert RULE in fork("b", seconds_since_last_response=3600)  # no recorded session replied then
    Session(hippo, session="other").read("README.md")
    doubtful = fork("c")
    assert RULE in doubtful and STANDING not in doubtful


@pytest.mark.parametrize("other", ["", "CLAUDE.md", "CLAUDE.local.md", "../CLAUDE.md"])
def test_claude_code_loads_agents_md_only_where_it_has_no_file_of_its_own(hippo, other):
    hippo.write("AGENTS.md", "@notes/commits.md\n")
    if other:
        hippo.write(other, "Be brief.\n")
    assert (STANDING in Session(hippo).start()) == bool(other)
