"""`hippo label`, with a scripted reply. This tests the checks and the plumbing, not a model."""

import json
import os
import pty
import shutil
import sys
from contextlib import suppress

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


def test_a_failing_model_gets_one_line(hippo):
    replying(hippo, "I would rather not.")
    assert "malformed" in hippo.run("label", code=1).stderr
    hippo.configure(encoder="", model_command=["no-such-model"])
    stderr = hippo.run("label", code=1).stderr
    assert "model_command" in stderr and stderr.count("\n") == 1


# Chooses, for every prompt, the lines that hold "Relay", and calls the first section that it is shown needed.
READER = """
import json, re, sys
sent = sys.stdin.read()
open(sys.argv[1], "a").write(sent)
read = re.findall(r"(?m)^(\\d+) .*(?:Relay|Kiln)", sent)
print(json.dumps({"prompts": [{"id": 1, "read": read, "needed": [1]}, {"id": 2, "read": [9999], "needed": []}]}))
"""


def write_pages(hippo, count, words):
    for number in range(count):
        hippo.write(f"notes/glaze/g{number}.md", f"# Glaze {number}\n\n## Mixing\n\n{'feldspar ' * words}\n")


@pytest.mark.parametrize("pages", [30, 400], ids=["one list", "a list in parts"])
def test_of_long_docs_the_model_reads_what_it_chose_from_an_outline(hippo, pages):
    write_pages(hippo, pages, 100)
    Claude(hippo, "s2").user("the kiln stays cold again")
    sent = hippo.scratch / "sent"
    hippo.configure(encoder="", model_command=[sys.executable, "-c", READER, str(sent)], dream_prompt_tokens=3000)
    result = hippo.json("label")
    assert [case["expect"] for case in written(hippo)] == [["notes/kiln.md#Relay"]]
    assert result["refused"] == {"the prompt was not judged": 1}
    assert result["calls"] <= result["plan"]["calls"] and result["tokens"] <= result["plan"]["tokens"]
    assert all(f"g{number}.md: Glaze {number}" in sent.read_text() for number in range(pages))
    assert "cool for 20 minutes" in sent.read_text() and "feldspar" not in sent.read_text()


def test_longer_pages_cost_no_more(hippo):
    replying(hippo, GOOD, dream_prompt_tokens=3000)
    plans = []
    for words in (100, 1000):
        write_pages(hippo, 30, words)
        plans.append(hippo.json("label", "--plan")["plan"])
    assert plans[0] == plans[1]


ASKED = 'how long must the relay cool?\n\tnote:\xa0"é" #1, door code project-zebra'
STORED = ASKED.removesuffix("project-zebra")
COMMANDS = [("case", "s1:0", "--expect", "notes/kiln.md#Relay"), ("label",)]


@pytest.fixture
def asked(hippo):
    shutil.rmtree(hippo.claude)
    Claude(hippo).user(ASKED).assistant("Twenty minutes.")
    hippo.run("ingest")  # before the pattern is known, so the archive holds the secret
    replying(
        hippo,
        GOOD | {"questions": [{"id": 1, "query": "wait", "answer": "must the relay cool"}]},
        redact=["project-zebra"],
    )


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_case_with_its_words_runs_with_no_archive(hippo, asked, command):
    hippo.run(*command, "--store-words")
    (case,) = written(hippo)
    assert case["turn"] == "s1:0" and case["task"].startswith(STORED) and "zebra" not in case["task"]
    shutil.rmtree(hippo.claude)
    shutil.rmtree(hippo.home)
    hippo.configure(encoder="", token_encoding="")
    report = hippo.json("eval", "--file", "eval/selection.yaml", "--strict", "--words")
    (result,) = report["context"]["cases"]
    assert "how long must the relay cool" in json.dumps(result)


@pytest.mark.parametrize(
    ("command", "answers", "is_shown", "is_stored"),
    [
        (COMMANDS[0], b"y\n", True, True),
        (COMMANDS[0], b"\n", True, False),
        ((*COMMANDS[0], "--no-store-words"), b"y\n", False, False),
        (("label",), b"y\ny\n", True, True),
        (("label",), b"y\nn\n", True, False),
        (("label", "--yes"), b"y\ny\n", False, False),
    ],
)
def test_a_terminal_shows_the_words_and_asks(hippo, asked, command, answers, is_shown, is_stored):
    ours, theirs = pty.openpty()
    os.write(ours, answers)
    shown = b""
    with hippo.start(*command, stdin=theirs, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):  # how a closed terminal ends
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0 and b"zebra" not in shown
    assert (b"must the relay cool" in shown.partition(b"Store these words")[0]) == is_shown
    assert ("task" in written(hippo)[0]) == is_stored


@pytest.mark.parametrize("command", [COMMANDS[0], ("label", "--yes")], ids=lambda command: command[0])
def test_a_piped_yes_stores_no_words(hippo, asked, command):
    hippo.run(*command, input="y\ny\n")
    assert "task" not in written(hippo)[0]
