"""What hippo archives of the transcripts that the real Claude Code writes."""

from agent_events import RELAY_PROMPT
from archives import exported, ingest
from live import LiveClaude

OPTIONS = [{"label": "Celadon", "description": "Green"}, {"label": "Tenmoku", "description": "Brown"}]
QUESTION = {"question": "Which glaze?", "header": "Glaze", "multiSelect": False, "options": OPTIONS}
TYPED = 'use the "shino", always'
REFUSED = "never delete the kiln log"
REPORT = "Three shelves.\n\n  Two are cracked."


def permit(request):
    if request["tool_name"] == "AskUserQuestion":
        return {"behavior": "allow", "updatedInput": {**request["input"], "answers": {"Which glaze?": TYPED}}}
    if "kiln.log" in request["input"].get("command", ""):
        return {"behavior": "deny", "message": REFUSED}
    return {"behavior": "allow", "updatedInput": request["input"]}


def test_answers_refusals_big_outputs_and_a_subagents_report(hippo):
    hippo.configure(token_encoding="", encoder="")
    steps = [
        ["AskUserQuestion", {"questions": [QUESTION]}],
        ["Bash", {"command": "make clean LOG=kiln.log"}],
        ["Bash", {"command": "seq 20000"}],
        ["Agent", {"description": "Count", "prompt": "count the shelves", "run_in_background": False}],
        ["Bash", {"command": "seq 30000"}],
        REPORT,
        "Done.",
    ]
    session = LiveClaude(hippo).run(steps, permit=permit).session
    assert ingest(hippo)["skipped"] == {}
    turns = exported(hippo)
    own = [turn for turn in turns if turn["session"] == session]
    assert [turn["text"] for turn in own if turn["role"] == "user"] == [RELAY_PROMPT, TYPED, REFUSED]
    _, refusal, output, report = [turn["text"] for turn in own if turn["role"] == "tool_result"]
    assert refusal == "Permission to run this was denied." and report == REPORT
    assert output.split() == [str(number) for number in range(1, 20001)]
    (in_subagent,) = [turn["text"] for turn in turns if turn not in own and turn["role"] == "tool_result"]
    assert in_subagent.endswith("29999\n30000")
    assert "kiln.log" not in hippo.run("show", session, "--digest").stdout  # as a failed command
