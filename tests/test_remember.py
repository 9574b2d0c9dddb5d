"""`hippo remember` adds one note, inside the notes folder, unless it is known already."""

import pytest
from agent_events import make_workspace


@pytest.fixture
def hippo(hippo):
    hippo.configure(token_encoding="")
    return make_workspace(hippo)


def markdown(hippo):
    return set(hippo.scratch.rglob("*.md"))


def test_a_note_is_titled_from_its_text_and_found(hippo):
    assert hippo.run("remember", "Staging is rebuilt nightly. Keep nothing there.").stdout == (
        "Wrote notes/staging-is-rebuilt-nightly.md\n"
    )
    assert hippo.json("search", "staging", "--words")["notes"][0]["title"] == "Staging is rebuilt nightly"


def test_a_scope_makes_it_a_rule(hippo):
    hippo.run(
        "remember",
        "Weigh glazes in grams.",
        "--title",
        "Units",
        "--scope",
        "*.{toml,ini}",
        "--scope",
        hippo.cwd / "g/**",
    )
    for path, applies in (("a/b.ini", True), ("g/x.py", True), ("h/x.py", False)):
        assert ("in grams" in hippo.run("context", "--path", path, "--words").stdout) == applies


def test_a_rule_for_one_repo(hippo):
    hippo.write(".hippo/hippo.toml", 'repos = ["api", "web"]\n')
    assert "did you mean 'api'" in hippo.run("remember", "Use tabs.", "--repo", "apis", code=1).stderr
    for repo in ("api", "web"):  # another repo's rule is no duplicate
        assert hippo.json("remember", "Use tabs.", "--scope", "**", "--repo", repo)["created"]
    assert hippo.run("context", "--repo", "api", "--words").stdout.count("Use tabs.") == 1
    assert "Use tabs" not in hippo.run("context", "--words").stdout


@pytest.mark.parametrize(
    ("text", "twin"),
    [
        ("never edit a migration that has shipped", "notes/migrations.md"),
        ("Migrations that have shipped are never edited.", "notes/migrations.md"),
        (
            "Following a power outage the kiln remains cold until you reset the relay using the red lever.",
            "notes/relay.md",
        ),
    ],
)
def test_a_near_duplicate_is_named_instead(hippo, text, twin):
    before = markdown(hippo)
    assert f"Not added: {twin}" in hippo.run("remember", text).stdout
    assert markdown(hippo) == before
    assert hippo.json("remember", text, "--force")["created"] and len(markdown(hippo) - before) == 1


@pytest.mark.parametrize(
    "text",
    [
        "Every migration needs a way down.",
        "The kiln relay is replaced every two years.",
        "Invoices are due in 30 days.",
    ],
)
def test_another_fact_on_the_same_topic_is_added(hippo, text):
    assert hippo.json("remember", text)["created"]


def test_no_title_leads_out_of_the_folder_or_onto_a_file(hippo):
    before = {path: path.read_bytes() for path in markdown(hippo)}
    titles = ["../../escape", "/etc/x", ".hidden", "relay", "Relay", "CLAUDE", "???", "窯" * 300, "a\nscope: '**'"]
    for title in titles:
        hippo.run("remember", "Some fact.", "--title", title, "--force")
    added = markdown(hippo) - before.keys()
    assert len(added) == len(titles) and {path.parent for path in added} == {hippo.cwd / "notes"}
    assert all(path.read_bytes() == data for path, data in before.items())
    assert "has 14 notes" in hippo.run("init").stdout and "Some fact" not in hippo.run("context", "--words").stdout


def test_text_that_looks_like_frontmatter_stays_text(hippo):
    result = hippo.json("remember", "-", input="---\r\nscope: '**'\r\n---\r\nBisque goes to cone 04.\r\n")
    assert "scope: '**'\n---\nBisque" in (hippo.cwd / result["path"]).read_text()
    assert "Bisque" not in hippo.run("context", "--words").stdout


def test_secrets_reach_neither_the_text_nor_the_name(hippo):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    assert "redacted" in hippo.run("remember", f"{token} deploys the site.", "--title", f"Key {token}").stderr
    (path,) = hippo.cwd.glob("notes/key-*.md")
    assert token[4:].lower() not in f"{path} {path.read_text()}".lower() and "deploys the site" in path.read_text()


def test_an_agents_own_folder_is_the_last_choice(hippo):
    hippo.write(".claude/rules/a.md", "Be brief.\n")
    hippo.write(".hippo/hippo.toml", 'notes_dir = [".claude/rules", "notes"]\n')
    assert hippo.json("remember", "Fire slowly.")["path"] == "notes/fire-slowly.md"
    hippo.write(".hippo/hippo.toml", 'notes_dir = ".claude/rules"\n')
    hippo.run("remember", "Cool overnight.", "--scope", "kiln/**")
    assert 'paths: ["kiln/**"]' in (hippo.cwd / ".claude/rules/cool-overnight.md").read_text()


def test_no_text_or_no_workspace_is_one_line(hippo):
    assert "nothing to remember" in hippo.run("remember", "  ", code=1).stderr
    assert "hippo init" in hippo.run("remember", "A fact.", cwd=hippo.scratch, code=1).stderr
