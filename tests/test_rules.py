import random
import re

import pytest

from hippo.notes.scope import specificity


@pytest.fixture
def rule(hippo):
    hippo.write(".hippo/hippo.toml", "")

    def write(name, scope, text="Keep it tidy.", **keys):
        front = "".join(f"{key}: {value}\n" for key, value in {"scope": f'"{scope}"', **keys}.items())
        hippo.write(f"notes/{name}.md", f"---\n{front}---\n# {name.rpartition('/')[2]}\n\n{text}\n")

    return write


def served(hippo, *args, **options):
    return [note["id"] for note in hippo.json("context", "--words", *args, **options)["notes"]]


@pytest.mark.parametrize(
    ("glob", "matches", "misses"),
    [
        ("src/*.py", ["src/a.py", "src/.hidden.py"], ["src/x/a.py", "lib/src/a.py", "src/a.pyc"]),
        ("src/**/*.{ts,tsx}", ["src/a.ts", "src/x/.y/a.tsx"], ["src/a.js", "a.ts"]),
        ("{api,web/{a,b}}/**", ["api/x", "web/b/y/z"], ["web/c/x", "apis/x"]),
        ("*.sql", ["a.sql", "db/a.sql"], ["a.sql.bak"]),
        ("/Makefile", ["Makefile"], ["lib/Makefile"]),
        ("./db/migrations/", ["db/migrations/1/up.sql"], ["db/migrations.py"]),
        ("app/[id]/page.tsx", ["app/[id]/page.tsx"], ["app/new/page.tsx"]),
        ("v[0-9]/?.go", ["v2/a.go"], ["vx/a.go", "v2/ab.go"]),
        ("**", [".github/workflows/ci.yml", "a"], []),
    ],
)
def test_globs(glob, matches, misses):
    assert [path for path in matches + misses if specificity([glob], path) is not None] == matches


def test_globs_agree_with_a_plain_translation():
    draw, outcomes = random.Random(7), set()
    for _ in range(5000):
        segments = [*draw.choices(["a", "b", "*", "**", "a*", "?b"], k=draw.randint(1, 4)), "*.py"]
        path = "/".join([*draw.choices(["a", "b", "ab", ".b"], k=draw.randint(0, 4)), "x.py"])
        parts = [s.replace(".", r"\.").replace("*", "[^/]*").replace("?", "[^/]") + "/" for s in segments]
        expected = bool(re.fullmatch("".join(parts).replace("[^/]*[^/]*/", "(?:[^/]+/)*"), path + "/"))
        assert (specificity(["/".join(segments)], path) is not None) == expected, (segments, path)
        outcomes.add(expected)
    assert outcomes == {True, False}


def test_narrow_and_naming_rules_lead_and_those_about_other_files_come_last(hippo, rule):
    rule("elsewhere", "**/*.py", "Only `billing/vat.py` may round.", score=9)
    rule("general", "**")
    rule("folder", "kiln/**")
    rule("file", "kiln/glaze.py")
    rule("naming", "**", "Never edit the table in kiln/glaze.py by hand.")
    rule("unrelated", "web/**")
    hippo.write("notes/plain.md", "# plain\n\nAbout the glaze, but no rule.\n")
    ranking = served(hippo, "--path", "kiln/glaze.py")
    assert sorted(ranking[:3]) == ["file", "folder", "naming"]
    assert ranking.index("file") < ranking.index("folder")
    assert ranking[3:] == ["general", "elsewhere"]
    assert served(hippo) == ["general", "naming"]


def test_the_meaning_of_a_file_name_picks_among_equal_scopes(hippo, rule):
    rule("a", "app/**", "Log one line for each request, in JSON.")
    rule("b", "app/**", "Money is kept in whole cents, and a customer is never charged twice.")
    rule("c", "app/**", "Pictures are resized in the background.")
    assert hippo.json("context", "--path", "app/payments.py")["notes"][0]["id"] == "b"
    assert hippo.json("context", "--path", "app/thumbnails.py")["notes"][0]["id"] == "c"


def test_paths_may_be_absolute_or_relative_to_any_folder(hippo, rule):
    rule("kiln", "kiln/*.py")
    rule("web", "web/**")
    file = hippo.write("kiln/glaze.py", "")
    for path in (file, "glaze.py", "./glaze.py", "../kiln/glaze.py", "kiln/glaze.py"):
        assert served(hippo, "--path", path, cwd=file.parent) == ["kiln"]
    assert sorted(served(hippo, "--path", "kiln/new.py", "web/x.ts")) == ["kiln", "web"]


def test_other_tools_spellings_of_scope_work(hippo, rule):
    hippo.write("notes/claude.md", "---\npaths:\n  - **/*.ts\n  - '!**/*.d.ts'\n---\nOne.\n")
    hippo.write("notes/cursor.mdc", "---\ndescription: Style\nglobs: *.tsx,*.ts\nalwaysApply: false\n---\nTwo.\n")
    hippo.write("notes/copilot.md", '---\napplyTo: "src/**/*.{js,ts}, lib/**"\n---\nThree.\n')
    assert sorted(served(hippo, "--path", "src/a.ts")) == ["claude", "copilot", "cursor"]
    assert served(hippo, "--path", "types/a.d.ts") == ["cursor"]


def test_status_repo_and_teams_decide_who_is_served(hippo, rule):
    for status in ("candidate", "rejected", "disputed", "Retired", "superseded", "pending", "whatever"):
        rule(status, "**", status=status)
    rule("declined", "**", kind="decision", adopted="false")
    rule("api/by-folder", "**")
    rule("by-key", "**", repo="web")
    rule("ops-only", "**", teams="[ops]")
    hippo.write(".hippo/hippo.toml", 'repos = ["api"]')
    assert served(hippo) == ["pending", "whatever"]
    assert "pending [pending]" in hippo.run("context").stdout
    assert served(hippo, "--repo", "api") == ["by-folder", "pending", "whatever"]
    hippo.configure(teams=["ops"])
    assert served(hippo, "--repo", "web") == ["by-key", "ops-only", "pending", "whatever"]
    assert "did you mean 'web'" in hippo.run("context", "--repo", "wbe", code=1).stderr


def test_a_code_repo_takes_its_rules_from_a_knowledge_base(hippo, rule):
    rule("api/kiln", "kiln/**")
    rule("web/kiln", "kiln/**")
    hippo.write(".hippo/hippo.toml", 'repos = ["api", "web"]')
    (code := hippo.scratch / "code/.hippo").mkdir(parents=True)
    (code / "hippo.toml").write_text('knowledge_base = "../project"\nrepo = "api"\n')
    assert served(hippo, "--path", "kiln/glaze.py", cwd=code.parent) == ["api/kiln"]


def test_short_forms_come_first_and_one_that_does_not_fit_is_skipped(hippo, rule):
    rule("first", "**", "Short.\n\nThe first in full.", score=3)
    rule("huge", "**", "Far too long. " * 200, score=2)
    rule("last", "**", "Short.\n\n" + "Also too long. " * 200, score=1)
    result = hippo.json("context", "--budget", 150)
    assert result["block"] == (
        "## first (notes/first.md)\nShort.\n\nThe first in full.\n\n## last (notes/last.md)\nShort.\n\n"
        "(1 more left out for the budget: huge.)"
    )
    assert [note["id"] for note in result["omitted"]] == ["huge"]


def test_a_task_and_paths_both_count(hippo, rule):
    rule("folder", "kiln/**")
    hippo.write("notes/Cooling.md", "# Cooling\n\nGlaze cracks when the kiln cools too fast.\n")
    result = hippo.json("context", "--task", "why does the glaze crack", "--path", "kiln/run.py")
    assert [note["id"] for note in result["notes"]] == ["Cooling", "folder"]
