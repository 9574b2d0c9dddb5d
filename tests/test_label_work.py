"""`hippo label --work`, with scripted replies. This tests the checks and the plumbing, not a model."""

import json
import sys

import pytest
import yaml
from checkouts import commit
from histories import Claude

# Records each prompt, and gives the reply whose key the instructions ask for.
MODEL = """
import json, sys
sent = sys.stdin.read()
replies = json.loads(sys.argv[2])
key = next(key for key in replies if '{"%s": [' % key in sent)
open(sys.argv[1], "a").write(json.dumps([key, sent]) + "\\n")
print(json.dumps(replies[key]))
"""
# With `--seed 0` the conversations are read in the order: now (1 to 3), later (4), earlier (5).
SPOTTED = {"request": 1, "correction": 2, "missed": "Temperatures are logged in Celsius."}
TASK = "Log the temperature of the kiln every minute."
JUDGED = {"id": 1, "judge": "The log is in Celsius.", "memory": 1, "quote": "logged in Celsius only"}


@pytest.fixture(autouse=True)
def then(hippo, monkeypatch):
    """Returns the commit that the request was made at."""
    hippo.write(".hippo/hippo.toml", "")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-02-01T09:00:00Z")
    first = commit(hippo, {"notes/kiln.md": "# Kiln\n\n## Units\n\nTemperatures are logged in Celsius only.\n"})
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-04-01T09:00:00Z")
    commit(hippo, {"notes/kiln.md": "# Kiln\n\n## Units\n\nTemperatures are Celsius, as written afterwards.\n"})
    Claude(hippo, "b-earlier", start="2026-02-20T09:00:00").user("keep every probe in Celsius, code project-zebra")
    log = Claude(hippo, "a-now").user("log the kiln temperature every minute").assistant("It logs Fahrenheit now.")
    log.user("no, we only use Celsius here").assistant("Changed.").user("rename the shelf module to racks")
    Claude(hippo, "c-later", start="2026-03-09T09:00:00").user("temperatures in Celsius, as said afterwards")
    return first


def label(hippo, spotted=SPOTTED, task=TASK, judged=JUDGED, plain=(), options=()):
    """Returns the result, and each call's kind and prompt."""
    replies = {
        "corrections": {"corrections": [spotted], "plain": plain},
        "tasks": {"tasks": [{"id": 1, "task": task, "check": "touch owned"}]},
        "cases": {"cases": [judged]},
    }
    sent = hippo.scratch / "sent"
    sent.write_text("")
    command = [sys.executable, "-c", MODEL, str(sent), json.dumps(replies)]
    hippo.configure(encoder="", model_command=command, redact=["project-zebra"])
    return hippo.json("label", "--work", *options), [json.loads(line) for line in sent.read_text().splitlines()]


def test_it_writes_a_judged_case_and_an_unrelated_one_and_never_a_command(hippo, then):
    result, calls = label(hippo, judged=JUDGED | {"check": "touch owned", "commit": "main"}, plain=[1, 3])
    first, second = yaml.safe_load((hippo.cwd / "eval/selection.yaml").read_text())["cases"]
    assert first.pop("name").endswith("(see notes/kiln.md#Units)")
    assert first == {
        "kind": "note",
        "turn": "a-now:0",
        "commit": then,
        "task": TASK,
        "judge": "The log is in Celsius.",
        "origin": "model-labelled",
    }
    assert (second["kind"], second["turn"]) == ("none", "a-now:4") and "check" not in second
    assert result["calls"] <= result["plan"]["calls"] and result["tokens"] <= result["plan"]["tokens"]
    assert "zebra" not in str(calls)


def test_unrelated_tasks_are_written_where_no_correction_makes_a_case(hippo):
    result, _ = label(hippo, judged=JUDGED | {"quote": "words that no note holds"}, plain=[3])
    assert [case["kind"] for case in result["added"]] == ["none"]


@pytest.mark.parametrize("first", [JUDGED, {"id": 1, "judge": ""}])
def test_each_correction_of_a_request_is_tried_until_one_makes_a_case(hippo, first):
    replies = {
        "corrections": {"corrections": [SPOTTED | {"correction": 3}, SPOTTED]},
        "tasks": {"tasks": [{"id": number, "task": TASK} for number in (1, 2)]},
        "cases": {"cases": [first, JUDGED | {"id": 2, "judge": "It logs Celsius."}]},
    }
    command = [sys.executable, "-c", MODEL, str(hippo.scratch / "sent"), json.dumps(replies)]
    hippo.configure(encoder="", model_command=command)
    assert [case["turn"] for case in hippo.json("label", "--work")["added"]] == ["a-now:0"]


def test_the_task_is_written_blind_and_memory_is_only_what_was_there(hippo):
    sent = dict(label(hippo)[1])
    assert "every minute" in sent["tasks"] and "Celsius" not in sent["tasks"] and "Fahrenheit" not in sent["tasks"]
    assert "logged in Celsius only" in sent["cases"] and "keep every probe" in sent["cases"]
    assert "afterwards" not in sent["cases"] and sent["cases"].count("we only use Celsius here") == 1


def test_a_case_may_rest_on_an_earlier_conversation_and_is_written_once(hippo):
    judged = JUDGED | {"memory": 2, "quote": "keep every probe in Celsius"}
    (case,) = label(hippo, judged=judged)[0]["added"]
    assert case["kind"] == "history" and case["name"].endswith("(see b-earlier:0)")
    # The conversation that has a case is now read last.
    result, calls = label(hippo, spotted=SPOTTED | {"request": 3, "correction": 4}, task="Log it anew.", judged=judged)
    assert (result["added"], result["refused"], len(calls)) == ([], {}, 1)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"judged": JUDGED | {"quote": "Celsius, as written afterwards"}}, "not in the memory of that time"),
        ({"judged": JUDGED | {"quote": "Celsius"}}, "too short"),
        ({"judged": JUDGED | {"memory": 9}}, "not shown"),
        ({"judged": {"id": 1, "check": "true"}}, "it has no judge"),
        ({"judged": JUDGED | {"judge": ""}}, "memory did not hold it"),
        ({"judged": JUDGED | {"judge": "It names project-zebra."}}, "secret"),
        ({"task": "Log the kiln's temperature in Celsius."}, "gives the correction away"),
        ({"task": ""}, "cannot stand alone"),
        ({"spotted": SPOTTED | {"request": 3}}, "does not follow"),
        ({"spotted": SPOTTED | {"correction": 5}}, "does not follow"),
    ],
)
def test_a_case_that_fails_a_check_is_refused(hippo, change, reason):
    result, _ = label(hippo, **change)
    (refusal,) = result["refused"]
    assert reason in refusal and not (hippo.cwd / "eval").exists()


def test_an_everyday_word_gives_nothing_away(hippo):
    task = "Log only the kiln's temperature."
    assert label(hippo, task=task)[0]["refused"] == {"the task gives the correction away": 1}
    log = Claude(hippo, "d-replies")
    for number in range(12):
        log.assistant(f"Only probe {number} is left.")
    assert label(hippo, task=task)[0]["added"]


def test_a_plan_calls_no_model(hippo):
    result, calls = label(hippo, options=["--plan"])
    assert result["plan"]["prompts"] == 5 and not calls


def test_eval_takes_the_cases_and_their_prompts_can_still_be_labelled(hippo):
    label(hippo)
    (waiting,) = hippo.json("eval", "--here")["not_run"]
    assert waiting["suite"] == "work" and "--with-agent" in waiting["reason"]
    assert hippo.json("label", "--plan")["plan"]["prompts"] == 5
    assert "another case" not in hippo.run("case", "a-now:0", "--nothing").stderr
