"""The errors that keep coming back, in the report of `eval --here` and before `learn`."""

from xml.etree import ElementTree

import pytest
from agent_events import make_workspace
from lessons import Pupil, lesson
from test_cures import CURED, EDIT, NO_YAML, WRONG_SUM, fail, ingest, lived

LINE = NO_YAML.splitlines()[-1]
UNCURED = "error: the kiln's registry refused <b>us</b>"


@pytest.fixture
def history(hippo):
    for day in (1, 2, 3):
        start = f"2026-03-0{day}T09:00:00"
        log = lived(hippo, *CURED["install"], session=f"s{day}", start=start)
        log.run("make publish", UNCURED, error=True).run("ls plans", "ls: plans: No such file", error=True)
        lived(hippo, "pytest", WRONG_SUM, EDIT, "pytest", session=f"t{day}", start=start)
    lived(hippo, *CURED["flag"], session="once")
    lived(hippo, *CURED["flag"], session="stranger", cwd=hippo.scratch / "elsewhere")
    return hippo


def test_eval_lists_them_with_what_the_hook_would_have_said(history):
    make_workspace(history).configure(encoder="", token_encoding="")
    ingest(history)
    page, junit = history.scratch / "report.html", history.scratch / "report.xml"
    report = history.json("eval", "--here", "--html", page, "--junit", junit)["errors"]
    assert (report["failed_commands"], report["hints"]) == (13, 2)
    cured, uncured = report["cases"]
    assert (cured["line"], cured["turns"]) == (LINE, ["s1:2", "s2:2", "s3:2"])
    assert cured["cure"] == ["pip install pyyaml", "python tides.py"]
    assert (uncured["line"], uncured["cure"], uncured["hinted"]) == (UNCURED, [], [])
    assert [hint["turn"] for hint in cured["hinted"]] == ["s2:2", "s3:2"]
    assert cured["hinted"][1]["text"] in fail(history, "python tides.py", NO_YAML, session="s3")
    assert "pip install pyyaml" in page.read_text() and "<b>us" not in page.read_text()
    assert LINE in ElementTree.parse(junit).find("testsuite[@name='errors']//system-out").text
    assert f"| {LINE} | python tides.py | 3 |" in history.run("eval", "--here").stdout


def test_learn_is_shown_them_and_takes_them_as_evidence(history):
    pupil = Pupil(history)
    cited = [("s1:2", "No module named 'yaml'"), ("s3:2", "pip install pyyaml")]
    pupil.replies(
        lesson(*cited, title="Install PyYAML", text="Run `pip install pyyaml` before tides.py."),
        lesson(("s1:8", "registry refused"), title="Avoid the registry", text="Never publish.", stated=True),
        lesson(("t1:2", "assert 3 == 4"), ("t2:2", "assert 3 == 4"), title="Add up", text="Mind the sums."),
    )
    outcomes = {outcome["title"]: outcome["status"] for outcome in pupil.learn()["lessons"]}
    assert outcomes == {"Install PyYAML": "proposed", "Avoid the registry": "thin", "": "refused"}
    shown = pupil.prompts("propose")[0]
    assert f"s1:2 (also s2:2, s3:2) (A recurring error) `python tides.py` gave: {LINE} What got past it: `pip" in shown
    assert "assert 3" not in shown and "ERESOLVE" not in shown
    (item,) = pupil.pending()
    history.run("review", "accept", item["id"])
    assert any(
        "pip install pyyaml" in note.read_text() for note in history.cwd.rglob("*.md") if ".hippo" not in note.parts
    )
