"""Each note reaches the real Claude Code's model once, wherever the conversation goes. See test_live.py."""

import subprocess

import pytest
from agent_events import hook_log, make_workspace
from histories import put
from live import LiveClaude

RULE = "migration that has shipped"
NOTES = ("fires pottery kilns", "fifty characters", "red lever", RULE)


@pytest.fixture
def claude(hippo):
    make_workspace(hippo).configure(token_encoding="", encoder="")
    yield LiveClaude(hippo).install()
    assert hook_log(hippo) == ""


def bash(command):
    return ["Bash", {"command": command}]


def test_rules_follow_a_cd_a_failure_and_an_added_folder(hippo, claude):
    site = hippo.scratch / "site"
    hippo.write("AGENTS.md", "@notes/commits.md\n")
    hippo.write("notes/logs.md", "---\nscope: '**/*.log'\n---\n# Logs\n\nLogs are in local time.\n")
    hippo.write("db/run.log", "")
    put(site / ".hippo/hippo.toml", "")
    put(site / "notes/pages.md", "---\nscope: '*.html'\n---\n# Pages\n\nGive each image a caption.\n")
    page = put(site / "a.html", "<p>")
    steps = [bash("cd db && cat 001.sql"), bash("cat run.log && false"), ["Read", {"file_path": str(page)}], "Done."]
    _, moved, failed, last = claude.run(steps, "--allowedTools", "Bash,Read", "--add-dir", site).requests
    assert RULE in moved and "in local time" in failed
    assert [last.count(note) for note in (*NOTES, "in local time", "a caption")] == [1] * 6


def test_no_note_comes_twice_in_a_worktree_or_a_fork(hippo, claude):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *arguments], cwd=hippo.cwd, check=True)
    read = bash("cat db/001.sql")
    allowed = ("--allowedTools", "Bash,EnterWorktree")
    parent = claude.run([read, ["EnterWorktree", {"name": "glaze"}], read, "Done."], *allowed)
    assert "worktrees/glaze" in parent.requests[-1]
    fork = claude.run([read, "Done."], *allowed, "--resume", parent.session, "--fork-session")
    assert fork.session != parent.session
    for talk in (parent, fork):
        assert [talk.requests[-1].count(note) for note in NOTES] == [1] * 4


@pytest.mark.parametrize("is_asked_for", [True, False])
def test_a_compaction_gives_back_the_request_the_file_and_the_command(hippo, claude, is_asked_for):
    write = ["Write", {"file_path": str(hippo.cwd / "soak.py"), "content": "print(20)\n"}]
    summary = "<summary>Some work was done.</summary>"
    prompts = ["add a soak stage, and keep it under an hour"]
    if is_asked_for:
        steps = [write, bash("sh -n /dev/null"), "Done.", summary, "Ready."]
        prompts += ["/compact", "go on"]
    else:  # in the middle of the first turn, of which no ingest has seen anything
        steps = [write, [*bash("sh -n /dev/null"), 990_000], summary, "Done."]
    last = claude.run(steps, "--allowedTools", "Bash,Write", prompts=prompts).requests[-1]
    assert "Some work was done" in last and last.count("fifty characters") == 1
    recap = last.partition("This conversation was compacted")[2].partition("</hippo-memory>")[0]
    assert f"> {prompts[0]}" in recap and "- soak.py" in recap and "$ sh -n /dev/null" in recap
