"""The lessons suite, with scripted models. They test the pipeline, not a model."""

import shutil
import sys
from pathlib import Path

import pytest
from histories import FIXTURES

SET = FIXTURES / "lessons"


def use(hippo, mode):
    hippo.configure(model_command=[sys.executable, str(Path(__file__).with_name("eval_models.py")), mode, str(SET)])


def measured(hippo, *args):
    return hippo.json("eval", SET, "--encoding", "estimate", *args)["lessons"]


def test_without_a_model_it_says_whether_the_evidence_is_shown(hippo):
    lessons = measured(hippo, "--words")
    assert lessons["status"] == "skipped" and lessons["totals"]["evidence"] == [9, 9]
    assert lessons["plan"]["calls"] == 1


def test_a_recorded_run_is_replayed_without_the_model(hippo):
    use(hippo, "honest")
    recording = hippo.scratch / "replies.json"
    recorded = measured(hippo, "--with-model", "--record", recording)
    assert recorded["summary"].startswith("lessons: found 9/9, look-alikes learned 0/10, calls ")
    hippo.configure(model_command=["no-such-model"])
    assert measured(hippo, "--replay", recording, "--min", "lessons.found=1") == recorded


def test_the_checks_alone_keep_out_all_that_the_person_did_not_say(hippo):
    use(hippo, "inventor")
    learned = [
        case["kind"] for case in measured(hippo, "--with-model")["cases"] if case["result"].startswith("learned")
    ]
    assert sorted(learned) == ["idea", "one-off", "one-off", "reversed", "task"]  # which are the reviewer's to stop


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('words = ["just check"]', "words = []", "must not be empty"),
        ("show me a test that fails", "show me the way", "is not in its turn"),
        ('written = "CLAUDE.md"', 'written = "AGENTS.md"', "is missing"),
    ],
)
def test_a_wrong_key_is_refused(hippo, old, new, said):
    key = shutil.copytree(SET, hippo.scratch / "set") / "set.toml"
    key.write_text(key.read_text().replace(old, new))
    assert said in hippo.run("eval", key.parent, "--words", code=1).stderr
