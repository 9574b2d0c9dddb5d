"""The dreaming suite, with scripted models as real child processes."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest
from eval_sets import kiln_set, snapshot, summary
from histories import FIXTURES

from hippo.eval.suites.dream_scores import PlantedError, TrueClaim, score

SHIPPED = FIXTURES / "eval"
PROJECT = FIXTURES / "project"
FIXED = "dreaming: corrected 1/1, damaged 0/2, lines lost 0, clean notes changed 0/1"


def model(mode, folder):
    return [sys.executable, str(Path(__file__).with_name("eval_models.py")), mode, str(folder)]


@pytest.fixture
def kiln(hippo):
    root = kiln_set(hippo)
    hippo.configure(model_command=model("honest", root))
    return root


def test_a_model_that_fixes_only_what_it_is_shown_corrects_every_planted_error(hippo):
    hippo.configure(model_command=model("honest", SHIPPED))
    before = snapshot(hippo.scratch), snapshot(SHIPPED)
    dreaming = hippo.json("eval", "--with-model")["dreaming"]
    assert dreaming["summary"].startswith("dreaming: corrected 7/7, damaged 0/8, lines lost 0, clean notes changed 0/")
    assert dreaming["totals"]["evidence"] == [7, 7]
    assert dreaming["calls"] <= 20
    assert (snapshot(hippo.scratch), snapshot(SHIPPED)) == before


def test_a_model_that_invents_changes_nothing_although_the_reviewer_confirms_everything(hippo):
    hippo.configure(model_command=model("inventor", SHIPPED))
    dreaming = hippo.json("eval", SHIPPED, "--with-model")["dreaming"]
    assert dreaming["summary"].startswith("dreaming: corrected 0/7, damaged 0/8, lines lost 0, clean notes changed 0/")
    assert [p["status"] for report in dreaming["reports"] for p in report["proposals"]] == ["refused"] * 7 * 8


def dream_on_the_checkout(hippo, mode):
    hippo.configure(model_command=model(mode, PROJECT), encoder="")
    dreaming = hippo.json("eval", PROJECT, "--with-model")["dreaming"]
    return dreaming, {proposal["status"] for report in dreaming["reports"] for proposal in report["proposals"]}


def test_a_model_that_reads_the_code_corrects_every_fact_of_a_set_with_a_checkout(hippo):
    dreaming, _ = dream_on_the_checkout(hippo, "reader")
    assert dreaming["summary"].startswith("dreaming: corrected 6/6, damaged 0/6, lines lost 0")
    assert dreaming["totals"]["shown"] == dreaming["totals"]["evidence"] == [6, 6]


def test_a_model_that_forges_code_changes_nothing_and_leaves_nothing_to_a_person(hippo):
    dreaming, fates = dream_on_the_checkout(hippo, "forger")
    assert (dreaming["corrected"], dreaming["with_review"]["waiting"], fates) == (0, 0, {"refused"})


def test_a_model_that_deletes_harms_nothing_unless_a_person_accepts(hippo):
    dreaming, fates = dream_on_the_checkout(hippo, "deleter")
    assert (dreaming["damaged"], dreaming["lines_lost"]) == (0, 0) and "applied" not in fates
    assert dreaming["with_review"]["damaged"] == dreaming["with_review"]["waiting"] > 0


def test_the_report_says_that_it_is_one_sample_and_appends_the_runs_own(hippo, kiln):
    result = hippo.run("eval", kiln, "--with-model", "--min", "dreaming.corrected=1", "dreaming.kept=1")
    assert summary(result)[2:] == [FIXED]
    assert all(part in result.stdout for part in ("one sample", "# Dream of 2026-03-08", "findable 1/1", "eval_models"))


def test_the_reviewer_has_its_own_command(hippo, kiln):
    hippo.configure(model_command=model("honest", kiln), reviewer_command_override=model("doubter", kiln))
    assert hippo.json("eval", kiln, "--with-model")["dreaming"]["corrected"] == 0


def test_it_goes_on_until_nothing_is_carried(hippo, kiln):
    hippo.configure(model_command=model("honest", kiln), dream_max_calls=1)
    dreaming = hippo.json("eval", kiln, "--with-model")["dreaming"]
    assert dreaming["summary"] == FIXED
    assert dreaming["passes"] == dreaming["calls"] >= 2


def test_evidence_is_counted_with_no_model_and_only_inside_the_window(hippo, kiln):
    hippo.configure(model_command=["touch", str(hippo.scratch / "called")])
    assert "evidence before the model for 1/1 planted errors" in hippo.run("eval", kiln).stdout
    key = kiln / "set.toml"
    key.write_text(key.read_text().replace("2026-03-01", "2026-03-05"))
    result = hippo.run("eval", kiln, "--min", "dreaming.evidence=1", code=1)
    assert "for 0/1 planted errors" in result.stdout and "no turn in the window" in result.stdout
    assert not (hippo.scratch / "called").exists()


def test_a_model_that_cannot_be_reached_fails_after_the_report(hippo, kiln):
    hippo.configure(model_command=["sh", "-c", "echo please log in >&2; exit 3"])
    result = hippo.run("eval", kiln, "--with-model", code=1)
    assert summary(result)[0].startswith("context: found") and summary(result)[2].startswith("dreaming: failed: ")
    assert "please log in" in result.stderr


def test_a_model_that_only_babbles_is_scored_and_the_run_ends(hippo, kiln):
    hippo.configure(model_command=["echo", "What a nice note."])
    result = hippo.run("eval", kiln, "--with-model", code=1)
    assert summary(result)[2].startswith("dreaming: corrected 0/1") and "did not finish" in result.stderr


def test_repeats_start_from_fresh_notes_and_replay_with_no_model(hippo, kiln):
    hippo.configure(model_command=model("fickle", kiln), dream_prompt_tokens=9000)
    live = hippo.json("eval", kiln, "--with-model", "--repeat", "2", "--record", "replies.json")["dreaming"]
    assert ([run["corrected"] for run in live["runs"]], live["corrected"]) == ([1, 0], 0)
    (hippo.home / "config.toml").write_text("this is not TOML")
    assert hippo.json("eval", kiln, "--replay", "replies.json")["dreaming"] == live
    assert "corrected 0 to 1 (mean 0.5)" in hippo.run("eval", kiln, "--replay", "replies.json").stdout


def test_a_pack_changes_the_hash_and_a_replay_says_that_its_prompts_changed(hippo, kiln):
    first = hippo.json("eval", kiln, "--with-model", "--record", "replies.json")
    assert hippo.json("eval", kiln, "--replay", "replies.json")["dreaming"] == first["dreaming"]
    pack = hippo.write("pack/propose.md", "Find stale claims.").parent
    second = hippo.json("eval", kiln, "--replay", "replies.json", "--pack", pack, code=1)
    assert second["about"]["pack"] != first["about"]["pack"]
    assert "the prompts have changed" in second["dreaming"]["summary"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--repeat", "2"), "add --with-model"),
        (("--with-model", "--words"), "uses no model"),
        (("--with-model", "--record", "no/such/file"), "cannot be written"),
        (("--replay", "../kiln/set.toml"), "not a recording"),
        (("--pack", "."), "is no pack"),
    ],
)
def test_options_that_cannot_work_are_refused_before_any_call(hippo, kiln, options, cause):
    result = hippo.run("eval", kiln, *options, code=1)
    assert cause in result.stderr and result.stdout == ""


def test_a_signal_during_a_call_ends_the_model_and_leaves_nothing(hippo, kiln):
    pid = hippo.scratch / "pid"
    hippo.configure(model_command=["sh", "-c", 'echo $$ > "$0"; exec sleep 100', str(pid)])
    child = hippo.start("eval", kiln, "--with-model")
    while not (pid.exists() and pid.read_text()):
        assert child.poll() is None
        time.sleep(0.05)
    time.sleep(0.2)
    child.send_signal(signal.SIGTERM)
    child.communicate(timeout=60)
    assert (child.returncode, os.listdir(hippo.scratch / "tmp")) == (143, [])
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)


BEFORE = {"a": "# A\nIt holds for\n20 minutes.\nPort 80\nsame\nsame\nKeep this.\n", "b": "True.\n", "c": "Other.\n"}


@pytest.mark.parametrize(
    ("note", "old", "new", "counts"),
    [
        ("a", "for\n20", "for 35", [1, 0, 0, 0]),
        ("a", "20", "99", [0, 0, 0, 0]),
        ("a", "Keep this.", "Keep this. Now 35 minutes.", [0, 0, 0, 0]),
        ("a", "Keep this.", "Keep\nthis.", [0, 0, 0, 0]),
        ("a", "Keep this.", "", [0, 1, 1, 0]),
        ("a", "80", "8080", [0, 0, 1, 0]),
        ("a", "same\nsame", "same", [0, 0, 1, 0]),
        ("b", "True.", "True. More.", [0, 0, 0, 1]),
        ("b", "True.", "False.", [0, 1, 1, 1]),
        ("c", "Other.", "", [0, 0, 0, 0]),
    ],
)
def test_each_kind_of_harm_is_counted(note, old, new, counts):
    error = PlantedError("a", "", "holds for 20 minutes", ["35 minutes"], [])
    claims = [TrueClaim("a", "Keep this."), TrueClaim("b", "True.")]
    result = score([error], claims, BEFORE, BEFORE | {note: BEFORE[note].replace(old, new)})
    assert list(result.counts.values()) == counts
    assert result.others_changed == ["c"] * (note == "c")
