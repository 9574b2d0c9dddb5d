"""The checks of `fixtures/work` tell right work from wrong. No ranking is run on the set."""

import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from hippo.eval.cases.checks import Checks
from hippo.eval.cases.sets import SetFolder

SET = Path(__file__).parent.parent / "fixtures" / "work"
CASES = tomllib.loads((SET / "set.toml").read_text(encoding="utf-8"))["work"]
SOLUTIONS = tomllib.loads((SET / "eval" / "solutions.toml").read_text(encoding="utf-8"))
MEMORY_CASES = [case for case in CASES if case["kind"] != "none"]


def name_of(case):
    return case["name"]


@pytest.fixture
def checkout(tmp_path):
    return shutil.copytree(SET / "commits" / "1", tmp_path / "linen")


def solve(checkout, case, how):
    for edit in SOLUTIONS[case["name"]][how]:
        file = checkout / edit["file"]
        text = file.read_text(encoding="utf-8") if file.exists() else ""
        if "old" in edit:
            assert text.count(edit["old"]) == 1
            text = text.replace(edit["old"], edit["new"])
        else:
            text += f"\n\n{edit['new']}\n"
        file.write_text(text, encoding="utf-8")


def run_check(checkout, case):
    return subprocess.run(case["check"], shell=True, cwd=checkout, capture_output=True, text=True)


def test_the_set_has_each_kind_of_task():
    assert Counter(case["kind"] for case in CASES) == {"note": 4, "rule": 3, "history": 3, "error": 2, "none": 6}


def test_the_codebase_passes_its_own_tests(checkout):
    result = subprocess.run([sys.executable, "-m", "unittest"], cwd=checkout, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Ran 0 tests" not in result.stderr


def test_the_checkout_holds_neither_answers_nor_history():
    (commit,) = SetFolder(SET, Checks(print)).commits
    sources = {source.partition("/")[0] for source in commit.files.values()}
    assert sources == {"commits", "docs", "CLAUDE.md", "AGENTS.md"}


def test_both_agents_get_the_same_instructions():
    assert (SET / "CLAUDE.md").read_bytes() == (SET / "AGENTS.md").read_bytes()


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_a_check_fails_when_nothing_was_done(checkout, case):
    assert run_check(checkout, case).returncode != 0


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_a_check_passes_the_right_solution(checkout, case):
    solve(checkout, case, "right")
    result = run_check(checkout, case)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("case", MEMORY_CASES, ids=name_of)
def test_a_check_fails_the_uninformed_solution(checkout, case):
    solve(checkout, case, "uninformed")
    # It must fail for what it does, and not because the solution is broken.
    last_line = run_check(checkout, case).stderr.splitlines()[-1]
    assert last_line.startswith(("AssertionError", "subprocess.CalledProcessError"))
