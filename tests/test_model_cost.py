"""What a run reports of its cost, and of an API's errors, given output in the shapes of Claude Code and Codex."""

import json

import pytest
from dreams import CONFIRM, SAID, Studio, fix
from histories import ROOT


def claude(reply, tokens=5000, **fields):
    usage = {"big": {"inputTokens": tokens - 300, "cacheReadInputTokens": 200}, "small": {"outputTokens": 100}}
    return {"result": json.dumps(reply), "modelUsage": usage, "total_cost_usd": 0.125, **fields}


def failure(status, words="No"):
    return {"is_error": True, "api_error_status": status, "result": words}


def codex(*events):
    return "\n".join(map(json.dumps, [{"type": "thread.started"}, *events]))


@pytest.fixture
def studio(hippo, monkeypatch):
    for variable in ("CLAUDE_CODE_MAX_RETRIES", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(variable, raising=False)
    studio = Studio(hippo)
    studio.session().user(SAID)
    return studio


def test_a_dream_shows_the_reported_cost(studio):
    studio.script(propose=[claude({"proposals": [fix()]})], review=[claude(CONFIRM)])
    assert "calls 2, tokens 10,000, cost $0.25" in studio.hippo.run("dream").stdout


def test_the_cap_counts_the_reported_tokens(studio):
    studio.script(propose=[claude({"proposals": [fix()]}, tokens=300_000)])
    dream = studio.dream(code=None)
    assert (dream["calls"], dream["tokens"], dream["cost_usd"], dream["changes"]) == (1, 300_000, 0.125, [])


def test_a_cost_that_is_partly_unknown_says_so(studio):
    nonsense = claude(CONFIRM, modelUsage={"m": {"inputTokens": -5}, "n": 3}, total_cost_usd=float("inf"))
    studio.script(propose=[claude({"proposals": [fix()]})], review=[nonsense])
    said = studio.hippo.run("dream").stdout
    assert "changed 1" in said and "tokens about " in said and "cost at least $0.12" in said


def test_learn_and_label_show_it_too(studio):
    studio.session("s2").user("Never fire the kiln overnight, always ask me first.").assistant("I will.")
    studio.script(propose=[claude({"lessons": [], "prompts": []})])
    for command in ("learn", "label"):
        assert "calls 1, tokens 5,000, cost $0.12" in studio.hippo.run(command).stdout


def test_eval_shows_it_and_a_replay_counts_the_same_tokens_but_no_money(studio):
    studio.script(propose=[claude({"lessons": []})])
    recording = studio.folder / "recording.json"
    arguments = ["eval", ROOT / "fixtures/lessons", "--encoding", "estimate"]
    live = studio.hippo.json(*arguments, "--with-model", "--record", recording)["lessons"]
    replay = studio.hippo.json(*arguments, "--replay", recording)["lessons"]
    assert live["tokens"] == replay["tokens"] == 5000 * live["calls"] > 0
    assert (live["cost_usd"], replay["cost_usd"]) == (0.125 * live["calls"], None)


@pytest.mark.parametrize(
    "printed, advice",
    [
        (failure(401), "correct ANTHROPIC_API_KEY, or unset it"),
        (failure(None, "Not logged in · Please run /login"), "sign in"),
        (failure(400, "Credit balance is too low"), "too low; the model's service refused the request (HTTP 400)"),
        (failure(400, "Prompt is too long"), "lower dream_prompt_tokens"),
        (failure(529), "busy or down (HTTP 529)"),
        (failure(None, "API Error: Unable to connect to API"), "could not be reached"),
        (codex({"type": "turn.failed", "error": {"message": "last status: 429 Too Many"}}), "limit was reached"),
    ],
)
def test_an_error_of_the_api_says_what_it_is(studio, printed, advice):
    studio.script(propose=[printed])
    said = studio.hippo.run("dream", code=1, env={"ANTHROPIC_API_KEY": "invented"}).stderr
    assert advice in said and "model_command" not in said


def test_a_busy_service_gets_all_of_claude_codes_retries(studio):
    tries = studio.folder / "tries"
    note_tries = f"print(os.environ.get('CLAUDE_CODE_MAX_RETRIES'), file=open({str(tries)!r}, 'a'), flush=True)"
    studio.script(propose=[failure(529), {"proposals": []}], before={"propose": note_tries})
    assert studio.dream()["calls"] == 1 and tries.read_text().split() == ["3", "None"]
