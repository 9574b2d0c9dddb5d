"""`hippo setup` asks once, does all that it said, and ends with something that works."""

import os
import pty
import shlex
import time
from pathlib import Path

import pytest
from agent_events import NOTES, RELAY_PROMPT, Session
from histories import Claude, Codex

from hippo.system.files import locked


@pytest.fixture
def project(hippo):
    """A checkout with docs, and one prompt in Claude Code's history."""
    (hippo.cwd / ".git").mkdir()
    for name, text in NOTES.items():
        hippo.write(f"docs/{name}", text)
    Claude(hippo).user(RELAY_PROMPT).assistant("Reset the relay.")
    return hippo


def files_in(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def try_it(hippo, shown, **options):
    program, *arguments = shlex.split(shown.splitlines()[-1])
    assert program == "hippo"
    return hippo.run(*arguments, **options).stdout


def answering(hippo, reply):
    ours, theirs = pty.openpty()
    os.write(ours, reply)
    try:
        return hippo.run("setup", stdin=theirs, code=None)
    finally:
        os.close(ours)
        os.close(theirs)


def test_one_yes_leads_to_served_notes_and_a_searchable_history(project):
    (project.claude / "settings.json").write_text('{"model": "opus"}')
    result = answering(project, b"y\n")
    planned, _, done = result.stdout.partition("\n\n")
    assert result.returncode == 0 and result.stderr.count("[y/N]") == 1 and "{" not in result.stdout
    assert f"backs up and edits {project.claude}/settings.json" in planned and ".hippo/hippo.toml" in planned
    assert "1 transcript" in planned and "Codex" not in planned and not project.codex.exists()
    assert "1 of your last 1 prompt" in done and RELAY_PROMPT in done and "docs/relay.md" in done
    assert not (project.cwd / ".hippo/sessions").exists()
    assert "red lever" in try_it(project, done)
    assert "red lever" in Session(project).prompt(RELAY_PROMPT)
    assert project.json("ingest")["vectors"] == 0 and project.hits("relay", "--words")


def test_a_second_run_changes_nothing_and_asks_nothing(project):
    first = project.json("setup", "--yes")
    assert first["changed"] and first["agents"] == ["claude-code"] and first["turns"] == 2
    assert first["prompts"][0]["served"][0]["note"] == "docs/relay.md"
    before = files_in(project.cwd, project.claude)
    assert "already set up. Nothing was changed." in project.run("setup").stdout
    second = project.json("setup")
    assert not second["changed"] and not second["written"] and second.keys() == first.keys()
    assert files_in(project.cwd, project.claude) == before


def test_a_clone_of_a_workspace_gets_its_first_look_too(project):
    project.run("setup", "--yes", cwd=Path.home())
    project.write(".hippo/hippo.toml", 'notes_dir = "docs"')
    assert "docs/relay.md" in project.run("setup").stdout


def test_without_a_yes_nothing_is_written(project):
    before = sorted(project.scratch.rglob("*"))
    assert "--yes" in project.run("setup", code=1).stderr
    assert "nothing was changed" in answering(project, b"n\n").stderr
    assert "did you mean" in project.run("setup", "--yes", "--agent", "claude", code=1).stderr
    assert sorted(project.scratch.rglob("*")) == before


def test_one_agents_broken_settings_hold_back_nothing_else(project):
    Codex(project).user("order more clay")
    (project.claude / "settings.json").write_text("{broken")
    result = project.run("setup", "--yes", code=1)
    assert f"Claude Code was not connected: {project.claude}/settings.json" in result.stderr
    assert "Connected Codex" in result.stdout and "docs/relay.md" in result.stdout
    assert (project.claude / "settings.json").read_text() == "{broken" and project.hits("clay", "--words")


def test_a_broken_workspace_holds_back_no_agent(project):
    project.write(".hippo/hippo.toml", "notes_dir = [")
    result = project.json("setup", "--yes", code=1)
    assert result["agents"] == ["claude-code"] and result["turns"] == 2 and len(result["failures"]) == 1


def test_named_agents_are_connected_and_no_others(project):
    project.configure(encoder="")
    assert project.json("setup", "--yes", "--agent", "codex", "--agent", "Codex")["agents"] == ["codex"]
    assert (project.codex / "hooks.json").exists() and not (project.claude / "settings.json").exists()


def test_from_a_subfolder_the_checkout_becomes_the_workspace(project):
    project.configure(encoder="")
    assert project.json("setup", "--yes", cwd=project.cwd / "docs")["workspace"] == str(project.cwd)


@pytest.mark.parametrize("place", ["user", "user/downloads", ".", "project"])
def test_a_home_or_a_folder_that_is_no_project_is_not_made_a_workspace(hippo, place):
    for name in ("user/.git", "user/docs", "user/downloads", "docs", "project/one/docs"):
        (hippo.scratch / name).mkdir(parents=True)
    hippo.configure(encoder="")
    Claude(hippo).user(RELAY_PROMPT)
    shown = hippo.run("setup", "--yes", cwd=hippo.scratch / place).stdout
    assert "no project" in shown and "Connected Claude Code" in shown and RELAY_PROMPT in try_it(hippo, shown)
    assert not list(hippo.scratch.rglob("hippo.toml"))


def test_with_no_docs_history_agent_or_network_it_still_ends_with_something_to_try(hippo):
    hippo.write("package.json", "{}")
    offline = {"HF_HOME": hippo.scratch / "no-models", "HF_HUB_OFFLINE": "1"}
    result = hippo.run("setup", "--yes", env=offline)
    assert "No agent was found" in result.stdout and result.stderr.count("words alone") == 1
    assert "Start here" in try_it(hippo, result.stdout, env=offline)
    assert not list(Path.home().iterdir())


def test_the_plan_names_a_download_only_if_one_is_needed(project):
    assert "the encoder" not in project.run("setup", code=1).stdout
    assert "download the encoder" in project.run("setup", code=1, env={"HF_HOME": project.scratch / "none"}).stdout


def test_a_closed_pipe_does_not_stop_it_halfway(project):
    project.configure(encoder="", token_encoding="")
    reading, writing = os.pipe()
    os.close(reading)
    with project.start("setup", "--yes", stdout=writing) as process:
        os.close(writing)
        assert process.stderr.read() == "" and process.wait() == 0
    assert not project.json("setup")["changed"]


def test_vectors_that_setup_could_not_make_follow_in_the_background(project):
    project.home.mkdir()
    with locked(project.home / "vectors.lock"):
        assert project.json("setup", "--yes")["encoding"]
    give_up = time.monotonic() + 120
    while "vector" in " ".join(each["message"] for each in project.json("doctor")["findings"] if each["level"] != "ok"):
        assert time.monotonic() < give_up
    assert project.json("ingest")["vectors"] == 0
