import random
import re

import pytest
from agent_events import Session

from hippo.notes.note import parse_note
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
        (r"app/\[slug\]/**", ["app/[slug]/page.tsx"], ["app/s/page.tsx"]),
        (r"app/\(shop\)/\{a,b\}/*.ts", ["app/(shop)/{a,b}/x.ts"], ["app/(shop)/a/x.ts"]),
        ("app/(shop)/[[...all]]/*.tsx", ["app/(shop)/[[...all]]/page.tsx"], ["app/(shop)/x/page.tsx"]),
        ("pages/[id].*", ["pages/[id].tsx"], ["pages/new.tsx"]),
        ("photos [2024/**", ["photos [2024/a.png"], ["photos/a.png"]),
        (r"app\[id]\*.tsx", ["app/[id]/page.tsx"], ["app/page.tsx"]),
        ("src/**.py", ["src/a.py", "src/x/a.py"], ["a.py"]),
        ("*.{ts, tsx}", ["a.ts", "x/a.tsx"], ["a.js"]),
        ("*.{ts}", ["a.ts"], ["a.tsx"]),
        ("{{name}}/*.py", ["{{name}}/a.py"], ["other/a.py"]),
        ("v{1..3}/*", ["v2/a"], ["v4/a"]),
        ("[^_]*.py", ["a.py"], ["_a.py"]),
        ("src/*.@(ts|js)?(x)", ["src/a.ts", "src/a.jsx"], ["src/a.py"]),
        ("src/**/!(*.test).ts", ["src/x/a.ts"], ["src/x/a.test.ts"]),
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


@pytest.mark.parametrize("how", [(), ("--words",)])
@pytest.mark.parametrize(
    ("path", "scope", "text", "broad"),
    [
        ("api/orders/report.py", "**/*.py", "Annotate every function.", "**"),
        ("api/orders/report.py", "api/orders/**", "Amounts are whole cents.", "api/**"),
        ("api/orders/report.py", "**", "Python code is formatted before each commit.", "**"),
        ("db/report.sql", "**", "In SQL, keywords are upper case.", "**"),
        ("src/Report.tsx", "src/**", "React components take no default props.", "src/**"),
        ("ops/report.sh", "**", "Every `*.sh` starts with `set -eu`.", "**"),
    ],
)
def test_a_closer_rule_leads_a_broad_one_that_shares_a_word_with_the_name(hippo, rule, how, path, scope, text, broad):
    rule("close", scope, text)
    rule("sharing", broad, "Report a security hole in private, and never in a public report.", score=9)
    rule("another", broad, "Go through the checklist in tools/setup.rb first.", score=9)
    assert [note["id"] for note in hippo.json("context", *how, "--path", path)["notes"]][:2] == ["close", "sharing"]


def test_a_deeper_folder_does_not_push_back_the_rules_of_another_file(hippo, rule):
    rule("deep", "api/orders/export/**")
    rule("web", "web/**", "The basket is kept on the server.")
    assert served(hippo, "--path", "api/orders/export/run.py", "web/basket.ts") == ["web", "deep"]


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


@pytest.mark.parametrize(
    "head",
    [
        "description: Use when: editing\npaths:\n  - \"*.ts\"\n  - src/** # the rest\n  - '!*.d.ts'",
        "paths:\n\t- *.ts\n\t- src/**\n\t- !*.d.ts",
        "paths:\n- '*.ts'\n- src/**\n- !*.d.ts",
        "paths:\n  -*.ts\n  -src/**\n  -!*.d.ts",
        "paths:\n  * *.ts\n  * src/**\n  * !*.d.ts",
        'paths:\n  - "*.ts, src/**"\n  - "!*.d.ts"',
        "  Globs: *.ts, src/**, !*.d.ts\n  alwaysApply: false # for Cursor",
        "globs:*.ts;src/**;!*.d.ts",
        'globs: "*.ts", "src/**", "!*.d.ts"',
        "description: @see `this`\nApply-To: [\n  *.ts,\n  src/**, !*.d.ts\n]",
        "applyTo: “*.ts,src/**,!*.d.ts”",
    ],
)
def test_frontmatter_that_is_not_quite_yaml(head):
    note = parse_note("a.md", f"---\n{head}\n---\nText")
    assert (note.scope, note.problem) == (["*.ts", "src/**", "!*.d.ts"], "")


@pytest.mark.parametrize(
    ("text", "servable"),
    [
        ("---\nstatus: Superseded by [ADR 7](7.md)\n---\n", False),
        ("---\nstatus: superseded by: ADR-7\n---\n", False),
        ("---\nstatus: [retired]\n---\n", False),
        ("---\nstatus: rejected (too slow)\n---\n", False),
        ("---\nsuperseded-by: ADR-7\n---\n", False),
        ("# Orders\n\n## Status\n\nSuperseded by ADR-7\n", False),
        ("# Orders\n\n* **Status:** superseded by ADR-7\n", False),
        ("---\nstatus: accepted, supersedes ADR-2\nsuperseded_by:\n---\n", True),
        ("# Orders\n\n## Status\n\nAccepted. Supersedes ADR-2\n", True),
    ],
)
def test_a_superseded_decision_is_never_served(text, servable):
    assert parse_note("a.md", text).servable == servable


def test_an_alias_finds_a_note_and_is_a_name_to_link_to(hippo, rule):
    hippo.write("notes/1.md", "---\naliases:\n  - CO2\n---\n# Gas sensor\n")
    hippo.write("notes/2.md", "# Air\n\nSee [[CO2]].\n")
    assert {note["id"] for note in hippo.json("search", "CO2", "--words")["notes"]} == {"1", "2"}
    assert "leads nowhere" not in hippo.run("doctor", code=None).stdout


def test_claude_codes_rule_without_paths_is_always_on_for_other_agents(hippo):
    hippo.write(".claude/rules/style.md", "Prefer early returns.\n")
    hippo.run("init")
    assert "early returns" in Session(hippo, "codex").start()
    assert "early returns" not in Session(hippo, session="s2").start()


def test_a_packages_rules_keep_to_its_files(hippo):
    hippo.write("web/.cursor/rules/always.mdc", "---\nalwaysApply: true\n---\nOne.\n")
    hippo.write("web/.cursor/rules/type.mdc", "---\nglobs: *.ts\n---\nTwo.\n")
    hippo.write("web/.cursor/rules/inner.mdc", "---\nglobs: src/**\n---\nThree.\n")
    hippo.write("web/.cursor/rules/rooted.mdc", "---\nglobs: web/src/**\n---\nFour.\n")
    hippo.write("apps/api/.claude/rules/api.md", "Five.\n")
    hippo.write("node_modules/x/.cursor/rules/theirs.mdc", "---\nalwaysApply: true\n---\nSix.\n")
    hippo.run("init")
    assert sorted(served(hippo, "--path", "web/src/x/a.ts")) == ["always", "inner", "rooted", "type"]
    assert served(hippo, "--path", "apps/api/a.ts") == ["api"]
    assert served(hippo, "--path", "src/a.ts", "node_modules/x/a.ts") == served(hippo) == []
    assert Session(hippo).read("apps/api/a.ts") == ""
    hippo.write("later/.cursor/rules/a.mdc", "Seven.\n")
    assert re.findall(r"rules in (\S+) are not served", hippo.run("doctor", code=None).stdout) == [
        "later/.cursor/rules"
    ]


@pytest.mark.parametrize("folders", ['".claude/rules", ".cursor/rules", ".github/instructions"', '".cursor/rules"'])
def test_a_rule_kept_for_several_agents_comes_once_and_not_to_one_that_loads_it(hippo, folders):
    source = hippo.write(".claude/rules/types.md", "---\npaths: ['**/*.ts']\n---\nNever widen a type.\n")
    copy = "---\napplyTo: '**/*.ts'\n---\n<!-- Generated. -->\n\nNever widen\na type.\n"
    hippo.write(".github/instructions/strict.instructions.md", copy)
    hippo.write(".cursor/rules/other.mdc", "---\nglobs: *.ts\n---\nName things well.\n")
    (hippo.cwd / ".cursor/rules/types.mdc").symlink_to(source)
    hippo.write(".hippo/hippo.toml", f"notes_dir = [{folders}]")
    assert hippo.run("context", "--words", "--path", "a.ts").stdout.count("Never widen") == 1
    told = Session(hippo).read("a.ts")
    assert "Name things well" in told and "Never widen" not in told


def test_a_file_in_a_worktree_inside_the_checkout_has_the_same_rules(hippo, rule):
    rule("kiln", "kiln/*.py")
    hippo.write(".git/worktrees/b/commondir", "../..\n")
    hippo.write("trees/b/.git", "gitdir: ../../.git/worktrees/b\n")
    for worktree in (".claude/worktrees/a", "trees/b"):
        assert served(hippo, "--path", hippo.write(f"{worktree}/kiln/glaze.py", "")) == ["kiln"]


def test_no_bad_rule_silences_the_others(hippo, rule):
    rule("good", "src/**", "Keep functions short.")
    scopes = [
        "{" + "," * 60_000,
        "{a,b}" * 190,
        "{" * 30_000,
        "[z-a]\\",
        "*a" * 400,
        "\\ud800",
        "{a,b}{c,d}" * 4 + "," * 9,
    ]
    for number, scope in enumerate([*scopes, ",".join(f"{{a,b,c,d}}{{a,b,c,d}}{{a,b,c,d}}{n}" for n in range(1500))]):
        rule(f"bad{number}", scope)
    hippo.write("notes/wide.md", "---\n" + " " * 60_000 + "\n" + "a " * 30_000 + "\n---\n")
    assert "Keep functions short." in Session(hippo).read("src/" + "a" * 60)
