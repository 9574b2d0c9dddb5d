"""`hippo eval --file` and `hippo case`, on a small knowledge base."""

import json
import random
from itertools import pairwise

import pytest
import yaml
from eval_sets import snapshot, summary

from hippo.context.session_records import FILES, PROMPT, Event, editing_record
from hippo.eval.cases.yaml_file import append_case
from hippo.settings.config import load_workspace

RULES = {
    "api/glaze-cooling": ("scope: kiln/glaze.py\nstatus: pending\nteams: [potters]", "Glaze cracks if cooled fast."),
    "api/old-way": ("scope: kiln/**\nstatus: retired", "Open the door early."),
    "web/buttons": ("scope: src/**", "Buttons are blue."),
    "core/kindness": ("scope: '**'", "Review with kindness."),
}
CASES = """cases:
  - name: both surfaces
    repo: api
    paths: [kiln/glaze.py]
    task: glaze cracks
    expect: [glaze-cooling]
  - paths: []
    expect: [rules/core/kindness.md, buttons]
  - task: zebra
    expect: kindness
"""


@pytest.fixture(autouse=True)
def base(hippo):
    hippo.write(".hippo/hippo.toml", 'notes_dir = "rules"\nrepos = ["api", "web"]\n')
    for name, (keys, text) in RULES.items():
        hippo.write(f"rules/{name}.md", f"---\n{keys}\n---\n{text}\n")
    hippo.write("eval/selection.yaml", CASES)


def test_cases_are_scored_on_each_surface_and_overall(hippo):
    report = hippo.json("eval", "--words")
    assert [len(report[name]["cases"]) for name in ("session", "search", "all")] == [2, 2, 4]
    assert [report[name]["metrics"]["served"] for name in ("session", "search", "all")] == [2 / 3, 1 / 2, 3 / 5]
    assert report["search"]["metrics"]["precision@10"] == pytest.approx(0.05)
    assert report["all"]["metrics"]["hit@3"] == 0.75
    assert [miss["reason"] for case in report["all"]["cases"] for miss in case["misses"]] == [
        "out of scope",
        "never found",
    ]
    assert [line.partition(":")[0] for line in summary(hippo.run("eval", "--words"))] == ["session", "search", "all"]


def test_rules_over_budget_are_ranked_but_not_served(hippo):
    case = hippo.json("eval", "--words", "--budget", "1")["session"]["cases"][1]
    assert (case["rank"], case["served"], case["misses"][0]["reason"]) == (1, 0, "over budget")


def test_cases_read_no_machine_settings_write_nothing_and_run_from_anywhere(hippo):
    hippo.home.mkdir()
    (hippo.home / "config.toml").write_text("this is not TOML")
    before = snapshot(hippo.scratch)
    inside = hippo.json("eval", cwd=hippo.cwd / "rules")
    outside = hippo.json("eval", "--file", hippo.cwd / "eval/selection.yaml", cwd=hippo.scratch / "user")
    assert inside["all"] == outside["all"]
    assert snapshot(hippo.scratch) == before


def test_floors_in_both_spellings(hippo):
    hippo.run("eval", "--words", "--min", "hit@3=0.75", "served=0.6", "search.MRR=.5")
    for floors in (("hit@3=0.5", "served=0.61"), ("hit@3=0.5", "--min", "served=0.61")):
        result = hippo.run("eval", "--words", "--min", *floors, code=1)
        assert summary(result) and "served is 0.600, under its floor of 0.61" in result.stderr
    for wrong in ("hit@2=0.5", "served@5=0.5", "hit=1", "mrr=high", "mrr=nan", "context.found=1"):
        result = hippo.run("eval", "--words", "--min", "mrr=0", wrong, code=1)
        assert result.stdout == "" and "--min" in result.stderr


def test_wrong_cases_are_all_named(hippo):
    lines = ["{repo: apy, task: a, expect: [glaze-coling, old-way]}", "{task: a, expects: [kindness]}", "{expect: a}"]
    hippo.write("bad.yaml", "cases:\n" + "".join(f"- {line}\n" for line in lines))
    result = hippo.run("eval", "--file", "bad.yaml", code=1)
    for reason in ("mean 'api'", "mean 'glaze-cooling'", "'old-way' is never served", "mean 'expect'", "needs paths"):
        assert reason in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(("misses", "code"), [(1, 0), (2, 1)])
def test_it_fails_only_when_most_cases_reach_nothing(hippo, misses, code):
    cases = [{"paths": [], "expect": [rule]} for rule in ["kindness", *["buttons"] * misses]]
    result = hippo.run("eval", "--words", "--file", hippo.write("c.yaml", json.dumps({"cases": cases})), code=code)
    assert summary(result) and ("reach no expected rule" in result.stderr) == bool(code)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no cases"),
        ("cases: [", "not valid YAML"),
        ("hello", "must hold"),
        ("cases:\n- task: a\n  expect: [buttons]\n  task: b\n  expect: [kindness]", "'task' is repeated on line 4"),
        ("cases: [{task: a, expect: []}]\ncases: [{task: b, expect: []}]", "'cases' is repeated on line 2"),
        ("cases: []\n---\ncases: []", "not valid YAML"),
        ("%YAML 1.7\n---\ncases: []", "not valid YAML"),
        ("cases: \x07", "not valid YAML"),
        ("cases: " + "[" * 1000, "nested too deeply"),
        ("a: &a [x]\n" + "".join(f"{b}: &{b} [{f'*{a}, ' * 30}]\n" for a, b in pairwise("abcdefgh")), "aliases"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_one_line(hippo, text, cause):
    result = hippo.run("eval", "--file", hippo.write("c.yaml", text), code=1)
    assert cause in result.stderr and result.stderr.count("\n") == 1


def test_yaml_as_people_type_it_gives_the_same_figures(hippo):
    clean = hippo.json("eval", "--words")["all"]
    typed = CASES.replace("repo: api", "Repo:\tapi\t# tabs\n\t")
    typed = typed.replace("task: zebra", "task:\xa0zebra\n    repo: null")
    hippo.write("eval/selection.yaml", typed)
    assert hippo.json("eval", "--words")["all"] == clean
    hippo.run("case", "--task", "no", "--expect", "kindness")
    assert (hippo.cwd / "eval/selection.yaml").read_text() == f'{typed}  - task: "no"\n    expect: [kindness]\n'


def test_a_baseline_pairs_cases_by_question_whatever_their_order(hippo):
    old = hippo.write("old.json", json.dumps(hippo.json("eval", "--words")))
    hippo.write("eval/selection.yaml", CASES.replace("cases:\n", "cases:\n  - {task: review, expect: kindness}\n"))
    hippo.write("rules/core/kindness.md", "---\nscope: '**'\n---\nReview the zebra with kindness.\n")
    moved = hippo.json("eval", "--words", "--baseline", old)["baseline"]["suites"]["all"]
    assert (moved["paired"], moved["added"], moved["metrics"]["hit@3"]["change"]) == (4, 1, 0.25)
    assert [(case["question"], case["flipped"]) for case in moved["cases"]] == [("zebra", True)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_case_is_appended_and_every_other_byte_stays(hippo, encoding):
    before = f"# café\n{CASES}  # the end\n".replace("\n", "\r\n").encode(encoding)
    file = hippo.write("eval/selection.yaml", before)
    command = ("case", "--task", "glaze: 釉 #1", "--repo", "api", "--expect", "rules/api/glaze-cooling.md", "kindness")
    hippo.run(*command)
    assert "already" in hippo.run(*command).stdout
    text = file.read_bytes().decode(encoding)
    assert file.read_bytes().startswith(before) and text.count("\n") == text.count("\r\n")
    added = yaml.safe_load(text)["cases"][3:]
    assert added == [{"repo": "api", "task": "glaze: 釉 #1", "expect": ["glaze-cooling", "kindness"]}]
    assert len(hippo.json("eval", "--words")["search"]["cases"]) == 3


LAYOUTS = [
    "",
    "# only a comment",
    "---\n# mine\n",
    "cases:",
    "cases:  # mine\n",
    "cases: []  # mine\nprotocol: 1\n",
    "protocol: 1\n",
    "cases:\n- task: a\n  expect: [b]",
    "cases:\n    -   task: |\n          a\n        expect: [b]\n\n# mine\nprotocol: 1\n",
    "---\ncases:\n  - {task: a, expect: [b]}\n...\n",
    "cases: [{task: a, expect: [b]},]  # mine\n",
    '{"cases": []}',
    "recall:\n  - {query: a, answer: [b]}  # mine\n",
    "cases:\n  - &one {task: 'a', expect: [b]}  # mine\n  - *one\nrecall: []\n",
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_text_is_appended_to_any_layout(scratch, layout):
    rng, file = random.Random(layout), scratch / "cases.yaml"
    file.write_text(layout)
    cases = (yaml.safe_load(layout) or {}).get("cases") or []
    for number in range(15):
        text = "".join(rng.choices([*"a :#-[]{},\"'\\\n\t*&é釉🔥", "no", "010"], k=rng.randint(1, 6)))
        cases.append({"task": text, "paths": [text, "no"], "expect": [str(number)]})
        assert append_case(file, cases[-1])
    assert yaml.safe_load(file.read_text())["cases"] == cases
    assert file.read_text().count("# mine") == layout.count("# mine")


def test_a_wrong_case_or_a_broken_file_changes_nothing(hippo):
    hippo.write("broken.yaml", "cases: [")
    before = snapshot(hippo.scratch)
    assert "mean 'kindness'" in hippo.run("case", "--task", "a", "--expect", "kindnes", code=1).stderr
    assert "not valid YAML" in hippo.run("case", "--expect", "kindness", "--file", "broken.yaml", code=1).stderr
    assert snapshot(hippo.scratch) == before


def test_a_case_is_taken_from_what_a_hook_recorded(hippo):
    with editing_record(load_workspace(hippo.cwd, print), "abc-123") as record:
        record.add(Event(kind=PROMPT, prompt="why does it crack", repo="api"))
        record.add(Event(kind=FILES, paths=["kiln/glaze.py"], repo="api"))
    command = ("case", "--session", "abc", "--expect", "glaze-cooling", "--file", "new/cases.yaml")
    hippo.run(*command)
    hippo.run(*command, "--event", "1")
    assert "no event 9" in hippo.run(*command, "--event", "9", code=1).stderr
    assert yaml.safe_load((hippo.cwd / "new/cases.yaml").read_text())["cases"] == [
        {"repo": "api", "paths": ["kiln/glaze.py"], "expect": ["glaze-cooling"]},
        {"repo": "api", "task": "why does it crack", "expect": ["glaze-cooling"]},
    ]
