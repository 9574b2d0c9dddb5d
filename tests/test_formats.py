"""Docs in other markups, skills, and the instruction files that are checked wherever they lie."""

import random
import re

import pytest
from agent_events import Session
from checkouts import commit, git
from dreams import SAID, Studio, fix

from hippo.cli.environment import load_home
from hippo.context.audience import Audience
from hippo.eval.cases.targets import find_expected
from hippo.learn.existing_notes import ExistingNotes
from hippo.notes.library import open_library
from hippo.notes.note import parse_note
from hippo.notes.note_files import NoteFile, may_edit, notes_to_check
from hippo.settings.config import load_workspace

RST = """\
.. _top:

======
 Kiln
======

.. toctree::
   :maxdepth: 2

   hidden-entry

.. _chart: https://example.org/hidden
.. __: hidden@example.org
.. |logo| image:: hidden.png

.. a hidden remark
   over two lines

Call :func:`~kiln.fire` with ``cone=6``, as :ref:`the guide <guide>` and `the chart <chart.rst>`_ say::

    fire(cone=6)
    # not a heading

Venting
-------

.. warning:: Open the damper.

.. versionadded:: 2.0
   Vents close by themselves.

.. code-block:: sh
   :caption: hidden caption

   kiln vent

#. First step.

   - Inner step.

=====  =====
Cone   Heat
=====  =====
6      1222
=====  =====
"""
RST_SERVED = """\
Call `kiln.fire` with `cone=6`, as the guide and [the chart](chart.rst) say:
```
fire(cone=6)
# not a heading
```
## Venting

warning: Open the damper.

versionadded: 2.0
Vents close by themselves.

```sh
kiln vent
```
1. First step.

   - Inner step.

- Cone | Heat

- 6 | 1222"""
MDX = """\
import {
  Steps } from './hidden';

export const Hidden = () => {
  const a = 1;

  return <b>it's {a}</b>;
};

# Kiln {#kiln}

{/* hidden
remark */}

<Steps>
  <Step
    icon={<Icon name=">" />}>
    ## Venting

    Press <Kbd>Open</Kbd> while a < b, as `<Vent/>` does.

    ```js
    import vent from 'vent'
    ```
  </Step>
  <Step title="Cooling">Wait.</Step>
</Steps>

import duties are paid.
"""
MDX_SERVED = """\
## Venting

Press Open while a < b, as `<Vent/>` does.

```js
import vent from 'vent'
```

Cooling: Wait.

import duties are paid."""
SKILL = "---\nname: glaze-mixing\ndescription: Use when a bucket is empty.\npaths: glaze/**\n---\nSieve it twice.\n"


def as_file(path, text):
    return NoteFile(path, text.encode(), text, b"", "utf-8")


def texts(note, spans):
    return [note.text[start:end] for start, end in spans]


def opened(hippo):
    warnings = []
    return load_home(warnings.append), load_workspace(hippo.cwd, warnings.append)


@pytest.mark.parametrize(("name", "text", "served"), [("a.rst", RST, RST_SERVED), ("a.MDX", MDX, MDX_SERVED)])
def test_a_page_is_served_as_markdown_without_its_markup(hippo, name, text, served):
    hippo.write(f"docs/{name}", f"---\nscope: '**'\n---\n{text}".replace("\n", "\r\n").encode("utf-16"))
    assert hippo.run("init").stderr == ""
    assert f"## Kiln (docs/{name})\n{served}" in hippo.run("context", "--words").stdout
    assert f"Kiln > Venting (docs/{name})" in hippo.run("search", "venting", "--words").stdout
    assert hippo.json("search", "hidden", "--words")["notes"] == []


def test_blocks_lie_in_the_files_own_text():
    note = as_file("a.rst", RST)
    assert [(block.kind, note.text[block.start : block.end].strip()[:12]) for block in note.blocks] == [
        ("heading", "Kiln"),
        ("paragraph", "Call :func:`"),
        ("code", "fire(cone=6)"),
        ("code", "# not a head"),
        ("heading", "Venting"),
        ("paragraph", ".. warning::"),
        ("paragraph", ".. versionad"),
        ("code", "kiln vent"),
        ("item", "#. First ste"),
        ("item", "- Inner step"),
        ("item", "Cone   Heat"),
        ("item", "6      1222"),
    ]
    assert texts(note, note.code_spans(note.blocks[1])) == ["kiln.fire", "cone=6"]
    assert texts(note, note.links(note.blocks[1])) == ["chart.rst"]


@pytest.mark.parametrize(
    ("path", "text", "old", "harmless", "harmful"),
    [
        ("a.rst", RST, "Venting", "Airing", "Venting the kiln"),
        ("a.rst", RST, "6      1222", "7      1240", "10 or so 1285"),
        ("a.rst", RST, "``cone=6``", "``cone=7``", "``cone=7"),
        ("a.mdx", MDX, "Wait.", "Wait `<1h`.", "Wait <1h."),
    ],
)
def test_an_edit_that_would_upset_the_pages_build_adds_a_fault(path, text, old, harmless, harmful):
    before, same, worse = (as_file(path, text.replace(old, new)).faults for new in (old, harmless, harmful))
    assert before == same < worse


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("README.rst", RST.replace("Open the damper.", "The glaze firing holds for 20 minutes.")),
        ("notes/kiln.mdx", MDX.replace("Wait.", "The glaze firing holds for 20 minutes.")),
    ],
)
def test_a_dream_keeps_every_other_byte(hippo, path, text):
    studio = Studio(hippo, note="# Clay\n")
    written = text.replace("\n", "\r\n").encode()
    page = hippo.write(path, written)
    studio.session().user(SAID)
    studio.script(fix(note=path))
    studio.dream()
    assert page.read_bytes() == written.replace(b"20 minutes", b"35 minutes")


GRID = "+------------+---+\n| {} | b |\n+------------+---+\n"
SIMPLE = "==========  =\n{}  b\n==========  =\n"


def proposed_in_rst(hippo, layout, new, *flags):
    studio = Studio(hippo, note="# Clay\n")
    page = hippo.write("notes/kiln.rst", f"Firing\n######\n\nThe glaze firing holds for some minutes.\n\n{layout}")
    studio.session().user(f"From today the glaze firing holds for {new}.")
    studio.script(fix("20 min", new, quote=f"holds for {new}", note="notes/kiln.rst"))
    studio.dream(*flags)
    return page, [item["id"] for item in studio.pending()]


@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        ("Hold 20 min\n-----------\n", "120 min", "Hold 120 min\n------------\n"),
        ("========\n 20 min\n========\n", "5 min", "=======\n 5 min\n=======\n"),
        (GRID.format("20 min    "), "120 min", GRID.format("120 min   ")),
        (GRID.format("窯 20 min "), "5 min", GRID.format("窯 5 min  ")),
        (SIMPLE.format("20 min    "), "120 min", SIMPLE.format("120 min   ")),
        (SIMPLE.format("窯 20 min "), "5 min", SIMPLE.format("窯 5 min  ")),
        (SIMPLE.format("a         ") + "\n20 min or so.\n", "5 min", SIMPLE.format("a         ") + "\n5 min or so.\n"),
    ],
)
def test_an_edit_keeps_underlines_and_cells_fitting_and_can_be_undone(hippo, before, new, after):
    page, waiting = proposed_in_rst(hippo, before, new)
    for item in waiting:
        hippo.run("review", "accept", item)
    assert page.read_text().endswith(f"minutes.\n\n{after}")
    hippo.run("revert", hippo.json("revert")["receipts"][0]["id"])
    assert page.read_text().endswith(f"minutes.\n\n{before}")


@pytest.mark.parametrize("table", [GRID, SIMPLE])
def test_an_edit_that_a_cell_has_no_room_for_is_never_written(hippo, table):
    full = re.sub("-{10}|={10}", lambda rule: rule[0][0] * 29, table).format("Glaze firing holds for 20 min")
    page, (item,) = proposed_in_rst(hippo, full, "25 min", "--dry-run")
    assert "no room" in hippo.run("review", "accept", item, "--text", "1200 min", code=1).stderr
    assert page.read_text().endswith(full)


def test_pages_that_give_the_same_id_go_by_their_paths(hippo):
    for name in ("client/overview", "server/intro"):
        hippo.write(f"docs/{name}.md", f"---\nid: overview\n---\nGlaze the {name}, as [[overview]] says.\n")
    hippo.write("docs/vents.md", "---\nid: airing\n---\nGlaze the vents.\n")
    hippo.run("init")
    assert hippo.run("search", "glaze", "--words").stderr == ""
    found = hippo.json("search", "glaze", "--words")["notes"]
    assert {note["id"] for note in found} == {"client/overview", "server/intro", "airing"}
    assert "overview" not in hippo.run("doctor", code=None).stdout
    with open_library(*opened(hippo)) as library:
        assert find_expected("overview", library.notes, Audience("")).note.path == "docs/client/overview.md"


def test_a_label_above_a_title_belongs_to_that_title():
    parts = [
        "Kiln\n====\n\nText.\n\n.. versionadded:: 2.0\n\n.. setting:: hold_time\n.. _hold:",
        "``hold_time``\n-------------\n\nMinutes.\n\n.. signal:: cooled",
        "Cooling\n-------\n\nSlowly.\n",
    ]
    note = parse_note("a.rst", "\n\n".join(parts))
    served = ["Text.\n\nversionadded: 2.0", "Minutes.", "signal: cooled\n\nSlowly."]
    assert list(map(note.text_of, note.sections[1:])) == served


@pytest.mark.parametrize(("path", "anchor"), [("a.md", "{#vents}"), ("a.md", "{ #vents }"), ("a.mdx", r"\{#vents}")])
def test_a_heading_is_served_without_its_anchor(path, anchor):
    code = "```\n# A sample {#kept}\n```"
    note = parse_note(path, f"# Kiln {anchor}\n\n## Venting {anchor}\n\n{code}\n")
    assert (note.title, note.content) == ("Kiln", f"## Venting\n\n{code}")
    for heading in ("Venting", f"Venting {anchor}"):
        assert find_expected(f"{path}#{heading}", [note], Audience("")).heading == "Venting"


def test_init_leaves_out_what_was_new_in_a_release(hippo):
    left_out = ["docs/history/whatsnew-4.0.rst", "docs/release-1.2.md", "docs/whats-new/3.1.md"]
    for name in (*left_out, "docs/release-process.md"):
        hippo.write(name, "Glaze it.\n")
    hippo.run("init")
    assert [note["id"] for note in hippo.json("search", "glaze", "--words")["notes"]] == ["release-process"]


def test_no_directive_reads_a_file(hippo):
    file = hippo.write("private.txt", "marzipan\n")
    heads = [f"include:: {file}", f"raw:: html\n   :file: {file}", f"csv-table::\n   :file: {file}"]
    hippo.write("docs/a.rst", "Kiln\n==\n\n" + "".join(f".. {head}\n\n" for head in heads) + ":odd:`role` *open\n")
    assert hippo.run("init").stderr == ""
    assert hippo.json("search", "marzipan", "--words")["notes"] == []
    assert hippo.json("search", "role", "--words")["notes"]


def test_a_long_page_keeps_its_outline():
    parts = "".join(f"Part {n}\n--------\n\nText.\n\nMore\n~~~~\n\nText.\n\n" for n in range(200))
    paths = [section.path for section in parse_note("a.rst", f"Kiln\n====\n\n{parts}").sections[2:]]
    assert paths == [("Kiln", f"Part {n}", *more) for n in range(200) for more in ((), ("More",))]


@pytest.mark.parametrize(("path", "text"), [("a.rst", RST), ("a.mdx", MDX)])
def test_mangled_pages_keep_their_lines(path, text):
    chance = random.Random(23)
    for _ in range(200):
        lines = text.split("\n")
        for _ in range(chance.randrange(8)):
            line = chance.choice(lines)
            odd = chance.choice(["", " ", "   ", "\t", "- ", "`", "{", "<a ", "\x0c", "\u2028", "\x01"])
            lines[chance.randrange(len(lines))] = odd + line[: chance.choice([None, 5])]
        note = as_file(path, "\n".join([*lines, "", "", "The end."]))
        assert note.parsed.body.count("\n") - note.text.count("\n") in (0, 1)
        edges = [at for block in note.blocks for at in (block.start, block.end)]
        assert edges == sorted(edges)
        assert all(f"\n{note.text}"[block.start] == f"{note.text}\n"[block.end] == "\n" for block in note.blocks)
        assert "".join(note.text[part.start : part.end] for part in note.sections) == note.text


@pytest.mark.parametrize("fault", ["", "owner = nobody\n", "x = " + "[" * 5000 + "\n", "a." * 5000 + "a = 1\n"])
def test_toml_frontmatter(fault):
    head = f'# A remark\ntitle = "Sluice"\nscore = 3\nscope = [\n  "db/**",\n]\nstatus = "retired"\n{fault}'
    note = parse_note("a.md", f"+++\n{head}[taxonomies]\ntags = ['water']\n+++\nGrease it.\n")
    assert (note.title, note.score, note.scope, note.servable) == ("Sluice", 3, ["db/**"], False)
    assert note.body == "Grease it.\n"
    assert "not valid TOML" in note.problem if fault else note.tags == ["water"]


def test_a_skill_goes_by_its_name_and_is_not_served_to_its_own_agent(hippo):
    hippo.write(".claude/skills/a1/SKILL.md", SKILL)
    hippo.write(".claude/skills/a1/sieves.md", "---\npaths: glaze/**\n---\nUse eighty mesh.\n")
    hippo.write(".agents/skills/wedging/SKILL.md", "---\npaths: glaze/**\n---\n# Steps\n\nKnead it well.\n")
    hippo.run("init")
    found = hippo.json("search", "glaze-mixing", "--words")["notes"][0]
    assert (found["id"], found["title"]) == ("glaze-mixing", "glaze-mixing")
    told = Session(hippo).read("glaze/a.py")
    assert "## wedging" in told and "Sieve" not in told and "eighty" not in told
    told = Session(hippo, "codex", "s2").tool("Bash", {"command": f"cat {hippo.write('glaze/a.py', '')}"})
    assert "Sieve" in told and "Knead" not in told
    assert hippo.run("remember", "Label every bucket.").stdout.startswith("Wrote notes/")


def test_a_skill_that_is_linked_into_an_agents_folder_is_not_served_to_it(hippo):
    hippo.write("skills/a1/SKILL.md", SKILL)
    (hippo.cwd / ".claude").mkdir()
    (hippo.cwd / ".claude/skills").symlink_to("../skills")
    hippo.run("init")
    assert hippo.run("context", "--words", "--path", "glaze/a.py").stdout.count("Sieve") == 1
    assert Session(hippo).read("glaze/a.py") == ""


def test_init_and_doctor_count_the_pages_that_they_cannot_read(hippo):
    for name in ("a.adoc", "deep/b.ADOC", "c.org", "requirements.txt", "_build/a.html", "logo.png"):
        hippo.write(f"docs/{name}", "Text.\n")
    for command in ("init", "doctor"):
        assert "3 pages in a markup that hippo does not read (2 .adoc, 1 .org)" in hippo.run(command, code=None).stdout
    hippo.write(".hippo/hippo.toml", "notes_exclude = ['docs']")
    assert "markup" not in hippo.run("doctor", code=None).stdout


OURS = [
    *("README.rst", "agents.md", "CLAUDE.local.md", ".cursorrules", ".github/copilot-instructions.md"),
    *("a/b/c/d/e/f/g/GEMINI.md", "tests/AGENTS.override.md", "web/.claude/CLAUDE.md", "web/CLAUDE.local.md"),
    *(".claude/skills/a/SKILL.md", "web/.cursor/rules/a.mdc", "packages/a/skills/b/SKILL.md", "CONTRIBUTING.md"),
]
NOT_OURS = ["web/README.md", "web/agents.md", "node_modules/x/AGENTS.md", "tests/__fixtures__/a/CLAUDE.md"]
NOT_OURS += ["web/CONTRIBUTING.md", "vendor/a/SKILL.md", "tests/fixtures/skills/a/SKILL.md"]
LEFT_OUT = ["out/AGENTS.md", "lib/x/AGENTS.md", "clone/AGENTS.md", "old/AGENTS.md"]


def test_the_readme_and_every_instruction_file_are_checked_and_known_to_learn(hippo):
    hippo.write(".hippo/hippo.toml", "notes_exclude = ['old']")
    settings = {".gitignore": "out\n*.local.md\n.claude\n", ".gitattributes": "lib/** linguist-vendored\n"}
    commit(hippo, {**settings, "web/a.py": ""})
    for name in (*OURS, *NOT_OURS, *LEFT_OUT):
        hippo.write(name, "Keep it tidy.\n")
    hippo.write(".claude/rules/gone.md", "---\nstatus: retired\n---\nText.\n")
    git(hippo.cwd / "clone", "init", "-q")
    home, workspace = opened(hippo)
    notes = notes_to_check(home, workspace)
    assert [note.path for note in notes] == sorted(OURS)
    assert [note.path for note in notes if not note.instructs] == ["CONTRIBUTING.md", "README.rst"]
    assert not any(may_edit(workspace, path) for path in (*NOT_OURS, ".git/AGENTS.md", "../AGENTS.md"))
    with open_library(home, workspace) as library:
        assert {note.path for note in ExistingNotes(library, str).notes} == {*OURS} - {"CONTRIBUTING.md", "README.rst"}


def test_a_skill_that_was_installed_from_elsewhere_is_not_checked(hippo):
    hippo.write(".hippo/hippo.toml", "notes_dir = '.agents/skills'")
    hippo.write("skills-lock.json", '{"version": 1, "skills": {"glaze": {"source": "other/skills"}}}')
    for name in ("glaze/SKILL.md", "glaze/AGENTS.md", "glaze-tests/SKILL.md"):
        hippo.write(f".agents/skills/{name}", "Keep it tidy.\n")
    assert [note.path for note in notes_to_check(*opened(hippo))] == [".agents/skills/glaze-tests/SKILL.md"]
