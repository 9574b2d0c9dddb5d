"""`hippo label`, with a scripted reply. This tests the checks and the plumbing, not a model."""

import json

import pytest
import yaml
from histories import Claude

GOOD = {
    "prompts": [{"id": 1, "needed": [2], "acceptable": [1, 2]}],
    "questions": [{"id": 1, "query": "what jammed the switch", "answer": "spider had nested between"}],
    "stale": [{"id": 1, "section": 2, "stale": "20 minutes", "fixed": "35 minutes"}],
}


@pytest.fixture(autouse=True)
def studio(hippo):
    hippo.write(".hippo/hippo.toml", "")
    hippo.write("notes/kiln.md", "# Kiln\n\n## Door\n\nShut it.\n\n## Relay\n\nLet the relay cool for 20 minutes.\n")
    Claude(hippo).user("the kiln stays cold").assistant("A spider had nested between the contacts. Wait 35 minutes.")


def replying(hippo, reply, **settings):
    """Returns the file that collects what the model is sent."""
    sent, text = hippo.scratch / "sent", reply if isinstance(reply, str) else json.dumps(reply)
    command = ["sh", "-c", 'cat >> "$0"; printf %s "$1"', str(sent), text]
    hippo.configure(encoder="", token_encoding="", model_command=command, **settings)
    return sent


def written(hippo):
    return yaml.safe_load((hippo.cwd / "eval/selection.yaml").read_text())["cases"]


def test_it_says_its_cost_then_writes_marked_cases_that_eval_scores(hippo):
    sent = replying(hippo, GOOD)
    assert "1 call and about" in hippo.run("label", "--plan").stdout and not sent.exists()
    assert hippo.run("label").stdout.startswith("Labelling 1 prompt will cost 1 call")
    assert [case.pop("origin") for case in written(hippo)] == ["model-labelled"] * 3
    assert [{key: value for key, value in case.items() if key != "origin"} for case in written(hippo)] == [
        {"turn": "s1:0", "expect": ["notes/kiln.md#Relay"], "acceptable": ["notes/kiln.md#Door"]},
        {"query": "what jammed the switch", "answer": ["spider had nested between"]},
        {"note": "notes/kiln.md", "stale": "20 minutes", "fixed": ["35 minutes"]},
    ]
    report = hippo.json("eval", "--here")
    assert [len(report[name]["cases"]) for name in ("context", "recall", "dreaming")] == [1, 1, 1]
    assert "3 of 3 cases are model-labelled" in hippo.run("eval", "--here").stdout
    assert "every prompt has a case" in hippo.run("label", code=1).stderr


def test_cases_that_fail_a_check_are_refused(hippo):
    question, stale = GOOD["questions"][0], GOOD["stale"][0]
    reply = {
        "prompts": [{"id": 1, "needed": [7]}],
        "questions": [
            question | {"answer": "words that nobody said"},
            question | {"query": "how a spider had nested between them"},
            question | {"query": "what about project-zebra"},
            question | {"answer": "spider"},
            question | {"id": [1]},
            "not an object",
        ],
        "stale": [stale | {"section": 1}, stale | {"fixed": "50 minutes"}, {"stale": 4}],
    }
    replying(hippo, reply, redact=["project-zebra"])
    result = hippo.json("label")
    assert result["added"] == [] and sum(result["refused"].values()) == 9
    assert not (hippo.cwd / "eval").exists()


def test_the_sample_follows_the_seed_and_secrets_stay_home(hippo):
    log = Claude(hippo, "s2")
    for number in range(30):
        log.user(f"prompt number {number}")
    hippo.write("notes/keys.md", "# Keys\n\nThe door code is project-zebra.\n")
    sent, samples = replying(hippo, {"prompts": []}, redact=["project-zebra"]), []
    for seed in (1, 1, 2):
        hippo.run("label", "--prompts", 5, "--seed", seed)
        samples.append(sent.read_text())
        sent.unlink()
    assert samples[0] == samples[1] != samples[2]
    assert samples[0].count('"prompt": ') == 5 and "door code" in samples[0] and "zebra" not in samples[0]


def test_long_notes_go_in_parts_and_each_part_has_its_say(hippo):
    hippo.write("notes/long.md", "".join(f"## Part {number}\n\n{'word ' * 30}\n\n" for number in range(12)))
    replying(hippo, {"prompts": [{"id": 1, "needed": [1]}]}, dream_prompt_tokens=600)
    result = hippo.json("label")
    assert result["calls"] == result["plan"]["calls"] == len(written(hippo)[0]["expect"]) > 1


def test_a_failing_model_gets_one_line(hippo):
    replying(hippo, "I would rather not.")
    assert "malformed" in hippo.run("label", code=1).stderr
    hippo.configure(encoder="", model_command=["no-such-model"])
    stderr = hippo.run("label", code=1).stderr
    assert "model_command" in stderr and stderr.count("\n") == 1
