"""`hippo init` finds the notes that are there, asks nothing and overwrites nothing."""

import subprocess
import tomllib

import pytest
from histories import Claude


def settings(hippo):
    return tomllib.loads((hippo.cwd / ".hippo/hippo.toml").read_text())


def test_an_empty_folder_gets_an_entry_note_that_is_served(hippo):
    assert "1 note in notes" in hippo.run("init").stdout
    assert settings(hippo) == {"notes_dir": "notes", "entry_note": "notes/START HERE.md", "budget_tokens": 2000}
    assert "model_command" in tomllib.loads((hippo.home / "config.toml").read_text())
    assert hippo.home.stat().st_mode & 0o077 == 0
    hippo.configure(token_encoding="")
    assert hippo.run("context", "--words").stdout.startswith("# Start here")


def test_existing_notes_are_found_but_not_what_agents_load_themselves(hippo):
    for name in (
        "Docs/a.md",
        "Docs/AGENTS.md",
        ".claude/rules/b.md",
        ".cursor/rules/c.mdc",
        "CLAUDE.md",
        "rules/CLAUDE.md",
    ):
        hippo.write(name, "Text.\n")
    assert "3 notes" in hippo.run("init").stdout
    assert settings(hippo) == {"notes_dir": ["Docs", ".claude/rules", ".cursor/rules"], "budget_tokens": 2000}
    assert not (hippo.cwd / "notes").exists()


@pytest.mark.parametrize("entry", ["index.md", "handbook/index.md"])
def test_a_named_folder_and_entry_note(hippo, entry):
    hippo.write("handbook/index.md", "We fire kilns.\n")
    hippo.configure(token_encoding="")
    hippo.run("init", "--notes-dir", hippo.cwd / "handbook", "--entry-note", entry)
    assert settings(hippo) == {"notes_dir": "handbook", "entry_note": "handbook/index.md", "budget_tokens": 2000}
    assert hippo.run("context", "--words").stdout == "We fire kilns.\n"


def test_a_second_run_changes_nothing_and_says_what_it_left(hippo):
    hippo.run("init")
    hippo.write("notes/START HERE.md", "Mine.\n")
    files = {path: path.read_bytes() for path in (*hippo.cwd.rglob("*"), *hippo.home.iterdir()) if path.is_file()}
    result = hippo.run("init", "--notes-dir", "other", "--add-root", "old")
    assert "Wrote" not in result.stdout and result.stderr.count("left as it is") == 2
    assert all(path.read_bytes() == data for path, data in files.items()) and not (hippo.cwd / "other").exists()


def test_an_added_root_is_read_besides_the_agents_own(hippo):
    Claude(hippo, "kept").user("an older conversation").path.rename(hippo.write("old/kept.jsonl", ""))
    Claude(hippo).user("a newer conversation")
    hippo.run("init", "--add-root", "old")
    assert {hit["session"] for hit in hippo.hits("conversation", "--words", cwd=hippo.scratch)} == {"kept", "s1"}


def test_git_sees_the_settings_but_no_private_file(hippo):
    subprocess.run(["git", "init", "-q"], cwd=hippo.cwd, check=True)
    hippo.run("init")
    for name in ("sessions/s1.json", "receipts/r.json", "packs/core/propose.md"):
        hippo.write(f".hippo/{name}", "")
    listed = subprocess.run(
        ["git", "ls-files", "-o", "--exclude-standard", ".hippo"], cwd=hippo.cwd, capture_output=True
    )
    assert listed.stdout.split() == [b".hippo/.gitignore", b".hippo/hippo.toml", b".hippo/packs/core/propose.md"]


def test_a_file_in_the_notes_folders_place_is_one_line(hippo):
    hippo.write("notes", "a file")
    error = hippo.run("init", code=1).stderr
    assert "--notes-dir" in error and error.count("\n") == 1 and not (hippo.cwd / ".hippo").exists()
    hippo.run("init", "--notes-dir", "memory")
