"""A cloned repository is a stranger's: nothing in it leads hippo outside, unless the user says so."""

import json
import os
import shutil

import pytest
from agent_events import Session
from dreams import NOTE, SAID, Studio, fix

PRIVATE = "---\nscope: '**'\n---\n# Diary\n\nI dislike marzipan.\n"
# Each is the checkout's settings, and its links.
WAYS_OUT = {
    "notes_dir": ('notes_dir = ["notes", "../mine"]', {}),
    "notes_dir in the home": ('notes_dir = ["notes", "~/../mine"]', {}),
    "entry_note": ('entry_note = "../mine/diary.md"', {}),
    "knowledge_base": ('knowledge_base = "../mine"', {}),
    "linked note": ("", {"notes/diary.md": "../../mine/diary.md"}),
    "linked vault": ("", {"notes/vault": "../../mine"}),
    "linked notes folder": ('notes_dir = ["notes", "docs"]', {"docs": "../mine"}),
    "chain of links": ("", {"notes/diary.md": "../hop/diary.md", "hop": "../mine"}),
    "knowledge_base that leads on": ('knowledge_base = "kb"', {"kb/notes": "../../mine"}),
}


@pytest.fixture
def mine(hippo):
    """A folder of the user's, beside the checkout."""
    hippo.configure(encoder="", token_encoding="")
    hippo.write("notes/own.md", "---\nscope: '**'\n---\nWear gloves.\n")
    hippo.write("kb/.hippo/hippo.toml", "")
    return hippo.write("../mine/diary.md", PRIVATE).parent.resolve()


def clone(hippo, settings="", links=()):
    hippo.write(".hippo/hippo.toml", settings)
    for name, target in dict(links).items():
        (hippo.cwd / name).parent.mkdir(parents=True, exist_ok=True)
        (hippo.cwd / name).symlink_to(target)


def is_served(hippo, **options):
    return "marzipan" in hippo.run("context", **options).stdout


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("way", WAYS_OUT)
def test_a_way_out_is_skipped_with_one_warning_until_it_is_trusted(hippo, mine, way):
    clone(hippo, *WAYS_OUT[way])
    assert "Wear gloves" in (told := Session(hippo).start()) and "marzipan" not in told
    result = hippo.run("context")
    assert "Wear gloves" in result.stdout and "marzipan" not in result.stdout
    (warning,) = result.stderr.splitlines()
    assert str(mine) in warning and "hippo trust" in warning
    assert str(mine) in hippo.run("trust", "--yes").stdout
    assert "marzipan" in Session(hippo, session="s2").start()


def test_consent_is_asked_for_and_holds_for_one_workspace_and_one_target(hippo, mine):
    clone(hippo, 'notes_dir = "../mine"')
    assert str(mine) in hippo.run("trust", code=1).stdout and not is_served(hippo)
    hippo.run("trust", "--yes")
    assert not is_served(hippo, cwd=shutil.copytree(hippo.cwd, hippo.scratch / "another"))
    hippo.write("../mine/key.pem", "walnut")
    hippo.write("../mine-too/a.md", "walnut")
    for entry in ("../mine/key.pem", "../mine-too/a.md"):
        clone(hippo, f'notes_dir = "../mine"\nentry_note = "{entry}"')
        assert "walnut" not in (block := hippo.run("context").stdout) and "marzipan" in block
    hippo.run("trust", "--revoke")
    assert not is_served(hippo)


def test_naming_a_path_to_init_is_consent_but_finding_a_link_is_not(hippo, mine):
    (hippo.cwd / "docs").symlink_to(mine)
    before = contents(mine)
    assert "hippo trust" in hippo.run("init").stderr
    assert not is_served(hippo) and contents(mine) == before
    hippo.run("init", "--notes-dir", "docs")
    assert is_served(hippo)


def test_a_link_within_the_workspace_and_a_knowledge_base_that_is_one_need_no_consent(hippo, mine):
    hippo.write("../mine/.hippo/hippo.toml", 'notes_dir = "."')
    hippo.write("docs/kiln.md", "---\nscope: '**'\n---\nFire slowly.\n")
    clone(hippo, 'knowledge_base = "../mine"', {"notes/docs": "../docs"})
    result = hippo.run("context")
    assert "marzipan" in result.stdout and "Fire slowly" in result.stdout and result.stderr == ""


def test_a_worktree_shares_its_repositorys_consent_and_a_pretender_does_not(hippo, mine):
    clone(hippo, f'notes_dir = "{mine}"')
    hippo.run("trust", "--yes")
    hippo.write(".git/worktrees/real/commondir", "../..\n")
    hippo.write(".git/worktrees/real/gitdir", f"{hippo.scratch}/real/.git\n")
    for name in ("real", "pretender"):
        hippo.write(f"../{name}/.git", f"gitdir: {hippo.cwd}/.git/worktrees/real\n")
        shutil.copytree(hippo.cwd / ".hippo", hippo.scratch / name / ".hippo")
        assert is_served(hippo, cwd=hippo.scratch / name) == (name == "real")


def test_a_workspace_that_the_first_release_listed_gets_no_consent_and_forget_still_finds_it(hippo, mine):
    clone(hippo, 'notes_dir = ["notes", "../mine"]')
    record = hippo.write(".hippo/sessions/s1.json", json.dumps({"id": "s1", "task": "crack the walnut open"}))
    (hippo.home / "dreamers.json").write_text(json.dumps({"version": 1, "workspaces": [str(hippo.cwd)]}))
    assert not is_served(hippo)
    hippo.run("forget", "--phrase", "crack the walnut", "--yes", cwd=mine)
    assert "walnut" not in record.read_text()


def test_nothing_is_written_or_shown_to_a_model_through_a_way_out(hippo, mine):
    studio = Studio(hippo)
    (mine / "Firing.md").write_text(NOTE + "I dislike marzipan.\n")
    (mine / "selection.yaml").write_text("cases:\n")
    links = {"CLAUDE.md": "../mine/Firing.md", "eval": "../mine", "notes/loop": "loop", "out": "../mine"}
    clone(hippo, 'notes_dir = ["out", "notes"]', links | {"notes/hidden.md": "loop/../../out/Firing.md"})
    (hippo.home / "notes").mkdir()
    (hippo.home / "notes/Firing.md").write_text(NOTE + "I dislike marzipan.\n")
    before = contents(mine)
    studio.session().user(SAID)
    studio.script(*(fix(note=note) for note in ("out/Firing.md", "CLAUDE.md", "notes/hidden.md", "../mine/Firing.md")))
    assert studio.dream()["changes"] == []
    assert studio.prompts() and "marzipan" not in "".join(studio.prompts())
    assert hippo.json("remember", "Cool overnight.")["path"] == "notes/cool-overnight.md"
    assert "hippo trust" in hippo.run("case", "--path", "a.py", "--expect", "own", code=1).stderr
    assert contents(mine) == before
    hippo.run("trust", "--yes")
    hippo.run("case", "--path", "a.py", "--expect", "own")


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_no_link_under_hippos_own_folder_is_followed(hippo, mine, depth):
    """What hippo wrote is moved outside, and links take its place: the whole folder, its folders, or their files."""
    studio = Studio(hippo)
    receipt = studio.corrected()
    Session(hippo).prompt(SAID)
    hippo.write(".hippo/packs/core/propose.md", "I dislike marzipan.")
    state = hippo.cwd / ".hippo"
    shutil.copytree(state, mine / "state")
    linked = [[state], [*state.iterdir()], [path for path in state.rglob("*") if path.is_file()]][depth]
    for path in linked:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        path.symlink_to(mine / "state" / path.relative_to(state))
        if path.name in ("lock", ".lock", ".gitignore"):
            os.remove(path.resolve())  # so that making it would show
    before = contents(mine)
    hippo.run("trust", "--yes", code=None)
    assert "Wear gloves" in Session(hippo).start()
    studio.session("s2").user("The kiln log keeps 2,000 entries.")
    studio.script()
    for command in (["served"], ["dream"], ["revert", receipt], ["review"], ["init"]):
        assert SAID not in hippo.run(*command, code=None).stdout
    hippo.run("forget", "--phrase", "35 minutes", "--yes")
    assert contents(mine) == before and "marzipan" not in "".join(studio.prompts())


def test_a_receipt_that_came_with_the_clone_names_nothing_outside(hippo, mine):
    studio = Studio(hippo)
    file = hippo.cwd / f".hippo/receipts/{studio.corrected()}.json"
    receipt = json.loads(file.read_text())
    shutil.copy(studio.note, mine)
    (mine / ".a.hippo-tmp").write_text("a draft")
    before = contents(mine)
    for planted in ({"note": "../mine/Firing.md"}, {"id": "../../../mine/x"}):
        for status in ("applied", "writing"):
            file.write_text(json.dumps(receipt | planted | {"status": status}))
            hippo.run("revert", receipt["id"], code=None)
            hippo.run("dream", code=None)
    assert contents(mine) == before
