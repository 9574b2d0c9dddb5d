"""`hippo remember` adds one note, inside the notes folder, unless it is known already."""

from types import SimpleNamespace

import pytest
from agent_events import Session, make_workspace

from hippo.notes.agreement import compare
from hippo.notes.note import parse_note
from hippo.text.words import keywords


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


CONTRADICTIONS = [
    ("Deploy on Fridays.", "Never deploy on Fridays."),
    ("Always squash commits before merging.", "Don't squash commits before merging."),
    ("Never edit a migration that has shipped.", "You may edit a migration that has shipped."),
    ("The cache is safe to delete.", "The cache is unsafe to delete."),
    ("Staging is rebuilt every night.", "Staging is no longer rebuilt every night."),
    ("Use tabs, not spaces.", "Use spaces, not tabs."),
    ("Use pnpm instead of npm.", "Use npm instead of pnpm."),
    ("Use pnpm to install the packages.", "Use yarn instead of pnpm."),
    ("This project uses pnpm for packages.", "Install packages with yarn rather than pnpm."),
    ("The glaze firing holds for 20 minutes.", "The glaze firing holds for 35 minutes."),
    ("The glaze firing holds for 20 minutes.", "The glaze firing holds for 20 hours."),
    ("Retry an upload three times.", "Retry an upload five times."),
    ("Keep two replicas of the queue.", "Keep one replica of the queue."),
    ("Use Python 3.11.", "Use Python 3.12."),
    ("Port 8080.", "Port 9090."),
    ("The top shelf takes 12 kg, the lower 20 kg.", "The top shelf takes 20 kg, the lower 12 kg."),
    ("Enable the linter in CI.", "Disable the linter in CI."),
    ("Run the linter before committing.", "Run the linter after committing."),
    ("Ask first. Backups run at 02:00. They go to the cellar.", "Backups run at 03:00."),
]
AGREEMENTS = [
    ("Never edit a migration that has shipped.", "Do not edit a migration that has shipped."),
    ("Never edit a migration that has shipped.", "Editing a migration that has shipped is forbidden."),
    ("Retry an upload three times.", "Retry an upload 3 times."),
    ("The log keeps 1,000 entries.", "The log keeps 1000 entries."),
    ("Always run the linter in CI.", "Run the linter in CI."),
    ("Enable the linter in CI.", "Never disable the linter in CI."),
    ("Backups run at 02:00 and keep 7 copies.", "Backups keep 7 copies and run at 02:00."),
]


@pytest.mark.parametrize(("old", "new"), CONTRADICTIONS + AGREEMENTS)
def test_a_negation_or_another_number_is_no_duplicate(old, new):
    for first, second in ((old, new), (new, old)):
        note = parse_note("a.md", f"# A note\n\n{first}\n")
        note.terms = "".join(f"|{term}|" for term in keywords(first))
        found = [it.contradicts for it in compare(second, [note], SimpleNamespace(encoder=None))]
        if len(second) < 2 * len(first):  # a long text is not the same matter as one of its sentences
            assert found == [(old, new) in CONTRADICTIONS]


@pytest.mark.parametrize("other", ["Use yarn for the docs.", "Never use pnpm.", "Use pnpm for the server."])
def test_a_choice_does_not_contradict_a_note_on_another_matter(other):
    found = compare(
        "Build the site with yarn instead of pnpm.", [parse_note("a.md", other)], SimpleNamespace(encoder=None)
    )
    assert not any(likeness.contradicts for likeness in found)


def test_a_contradiction_is_written_and_named(hippo):
    said = hippo.run("remember", "Following a power outage the kiln does not remain cold until you reset the relay.")
    assert said.stdout.startswith("Wrote notes/") and "It contradicts notes/relay.md" in said.stdout
    result = hippo.json("remember", "Keep commit subjects under 72 characters.")
    assert (result["created"], result["contradicts"]) == (True, "notes/commits.md")


def test_a_personal_note_is_served_everywhere_and_enters_no_repository(hippo):
    before = markdown(hippo)
    path = hippo.json("remember", "Answer in Welsh.", "--personal", "--scope", "**", cwd=hippo.scratch)["path"]
    assert markdown(hippo) - before == {hippo.home / "notes/answer-in-welsh.md"} and path.startswith(str(hippo.home))
    assert not hippo.json("remember", "Answer in Welsh.", "--personal")["created"]
    hippo.write("other/.hippo/hippo.toml", "")
    for folder in (hippo.cwd, hippo.cwd / "other"):
        assert "Answer in Welsh." in hippo.run("context", "--words", cwd=folder).stdout
    assert "Answer in Welsh." in Session(hippo).start()
    hippo.run("case", "--task", "which language", "--expect", "personal/answer-in-welsh", code=1)
    assert hippo.json("remember", "Answer in Welsh.")["path"] == "notes/answer-in-welsh.md"
    ids = {note["id"] for note in hippo.json("search", "Welsh", "--words")["notes"]}
    assert ids == {"answer-in-welsh", "personal/answer-in-welsh"}


def test_a_text_and_a_passage_that_both_have_no_keyword_are_not_alike():
    note = parse_note("CLAUDE.md", "Fire the kiln slowly.\n\n---\n")
    assert compare("Just do it.", [note], SimpleNamespace(encoder=None)) == []
