"""Claude Code's own memory is searched, checked and known, but never edited, and never served back to it."""

import re

import pytest
from agent_events import Session, make_workspace
from checkouts import commit, git
from histories import put
from lessons import LINT, Pupil, lesson
from mcp.types import Implementation
from test_mcp import talk

QUESTION = "which wax resist goes on the foot ring"
WAX = "---\nname: wax\ndescription: Wax resist\ntype: project\n---\nThe foot ring gets the green wax resist.\n"


def memory_of(hippo, project=None):
    return hippo.claude / "projects" / re.sub("[^a-zA-Z0-9]", "-", str(project or hippo.cwd)) / "memory"


def finds(hippo, **options):
    return "wax.md" in hippo.run("search", QUESTION, **options).stdout


@pytest.fixture
def wax(hippo):
    make_workspace(hippo).configure(token_encoding="", encoder="")
    return put(memory_of(hippo) / "wax.md", WAX)


def test_it_is_searched_from_any_worktree_but_not_for_claude_code_or_if_excluded(hippo, wax):
    put(memory_of(hippo, hippo.scratch / "other") / "theirs.md", WAX.replace("green", "purple"))
    block = hippo.run("context", "--task", QUESTION).stdout
    assert "green wax" in block and str(wax) in block and "purple" not in block
    commit(hippo, {})
    git(hippo.cwd, "worktree", "add", str(hippo.scratch / "tree"))
    assert finds(hippo, cwd=hippo.scratch / "tree")
    assert not finds(hippo, env={"CLAUDECODE": "1"})
    assert "green wax" not in Session(hippo).prompt(QUESTION)
    for excluded in (hippo.cwd, hippo.cwd / "db", hippo.scratch / "tree", wax.parent):
        hippo.configure(token_encoding="", encoder="", exclude=[str(excluded)])
        assert not finds(hippo) and not finds(hippo, cwd=hippo.scratch / "tree")
    hippo.configure(token_encoding="", encoder="", exclude=[str(hippo.scratch / "other")])
    assert finds(hippo)


@pytest.mark.parametrize("name", ["claude-code", "codex-mcp-client"])
def test_mcp_serves_it_to_other_agents_only(hippo, wax, name):
    async def conversation(call, client):
        assert ("green wax" in await call("context", task=QUESTION)) == (name != "claude-code")
        assert ("wax.md" in await call("search", query=QUESTION)) == (name != "claude-code")
        assert "Wrote notes/" in await call("remember", text="The foot ring gets the green wax resist.")

    talk(hippo, conversation, client={"client_info": Implementation(name=name, version="1")})
    assert list(wax.parent.iterdir()) == [wax]


def test_settings_move_it_but_a_checkouts_own_need_consent(hippo, wax):
    moved = put(hippo.scratch / "user/kept/wax.md", WAX).parent
    wax.unlink()
    put(hippo.claude / "settings.json", {"autoMemoryDirectory": "~/kept"})
    assert finds(hippo)
    put(hippo.claude / "settings.json", {"autoMemoryDirectory": "~/kept", "autoMemoryEnabled": False})
    assert not finds(hippo)
    put(hippo.claude / "settings.json", {"autoMemoryDirectory": "~/kept"})
    hippo.configure(token_encoding="", encoder="", exclude=["/srv/far"])
    assert not finds(hippo)
    put(hippo.cwd / ".claude/settings.local.json", {"autoMemoryDirectory": str(moved)})
    assert not finds(hippo)
    hippo.run("trust", "--yes")
    assert finds(hippo)


def test_stale_checks_it_and_dream_leaves_it(hippo, wax):
    commit(
        hippo, {"kiln/venting.py": "def open_vents(kiln):\n    pass\n", "kiln/glaze.py": "def mix_glaze():\n    pass\n"}
    )
    text = "Vents are in `kiln/venting.py`.\n\nCall `mix_glaze()` first. See [wax](wax.md).\n"
    vents = put(wax.with_name("MEMORY.md"), text)
    commit(hippo, {"kiln/venting.py": None, "kiln/glaze.py": "COLOUR = 1\n"})
    claims = [(claim["note"], claim["name"]) for claim in hippo.json("stale")["claims"]]
    assert claims == [(str(vents), "kiln/venting.py"), (str(vents), "mix_glaze")]
    assert "Stale: the code no longer has" in hippo.run("context", "--task", "where are the vents, venting").stdout
    assert hippo.json("stale", "--base", "HEAD~")["claims"] == []
    assert "MEMORY.md" not in hippo.run("dream", "--plan", "--json").stdout


@pytest.mark.parametrize("contradicts", [False, True])
def test_learn_knows_it_and_review_never_edits_it(hippo, contradicts):
    text = "Never run the linter before a commit.\n" if contradicts else f"{LINT}\n"
    file = put(memory_of(hippo) / "lint.md", text)
    pupil = Pupil(hippo)
    pupil.asked_twice()
    pupil.replies(lesson(note="claude-code/lint", contradicts=contradicts))
    pupil.learn()
    assert text.strip() in pupil.prompts()[0] and str(hippo.claude) not in "".join(pupil.prompts())
    assert len(pupil.pending()) == contradicts
    for item in pupil.pending():
        hippo.run("review", "accept", item["id"])
        assert LINT in (hippo.cwd / "notes/lint-first.md").read_text()
    assert file.read_text() == text
