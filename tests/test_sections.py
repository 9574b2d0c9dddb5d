"""The prompt hook on long docs: the right section or silence, and what it knows of the conversation and the history."""

import json
import random
import sqlite3

import pytest
from agent_events import Session, eventually, hook_log
from histories import Claude

HANDBOOK = """---
tags: [studio]
---
# Studio handbook

This page describes the studio.

## Kilns

### Relay

After a power cut the relay latches open and the kiln stays cold. Hold the red lever down for five seconds.

### Thermocouple

The thermocouple drifts by four degrees a year. Calibrate it each spring against a cone pack.
`firmware/heat/probe_reader.c` applies the offset, so never correct a reading anywhere else.

## Glazes

### Mixing

Sieve each glaze twice through an eighty mesh screen, and record its specific gravity on the bucket.

### Disposal

Leftover glaze holds barium and must never go down the drain. Dry it out and take it to the hazardous waste depot.

## Billing

Members are invoiced monthly for firings, by shelf. Everything in `office/ledger/` counts in whole cents.
"""
RELAY = "the kiln stays cold after a power cut"
GLAZE = "can I pour leftover barium glaze down the drain?"


@pytest.fixture
def hippo(hippo):
    hippo.write("docs/handbook.md", HANDBOOK)
    hippo.write("docs/branches.md", "# Branches\n\nNever force push a commit to main. Merge with a pull request.\n")
    hippo.write("docs/wheels.md", "# Wheels\n\nOil the bearings of each pottery wheel yearly, and reset its pedal.\n")
    hippo.write(".hippo/hippo.toml", 'notes_dir = "docs"\n')
    hippo.configure(encoder="", token_encoding="")
    yield hippo
    assert hook_log(hippo) == ""


@pytest.fixture(params=["by words", "by meaning"])
def either(hippo, request):
    if request.param == "by meaning":
        hippo.configure(token_encoding="")
    return hippo


def session(hippo, name="s1", agent="claude-code"):
    return Session(hippo, agent, name, "--deadline", "120")


def edit(talk, path):
    return talk.tool("Edit", {"file_path": str(talk.hippo.cwd / path)})


def test_each_prompt_gets_its_own_section_of_one_page_once(either):
    talk = session(either)
    first, second = talk.prompt(RELAY), talk.prompt(GLAZE)
    assert "## Studio handbook (docs/handbook.md)\n### Kilns > Relay\nAfter a power cut" in first
    assert "barium" not in first and "describes the studio" not in first
    assert "### Glazes > Disposal" in second and "red lever" not in second
    assert talk.prompt(RELAY) == talk.prompt(GLAZE) == ""
    event = either.json("served")["events"][0]
    assert (event["served"], event["sections"]) == (["docs/handbook.md"], ["docs/handbook.md#Kilns > Relay"])
    assert "docs/handbook.md#Glazes > Disposal" in either.run("served").stdout


def test_a_long_section_is_cut_to_what_matched_and_says_where_the_rest_is(hippo):
    filler = "Sweep the floor and wipe the benches before you leave.\n\n" * 60
    head = "---\ntags: [x]\n---\n# Closing\n\n## Each night\n\n"
    page = f"{head}{filler}Bleed the compressor tank valve.\n\n{filler}## End\n"
    hippo.write("docs/closing.md", page)
    text = session(hippo).prompt("how do I bleed the compressor tank valve")
    last = page.split("\n").index("## End") - 1
    assert "Bleed the compressor" in text and len(text) < 2200
    assert f"The whole section: docs/closing.md, lines 6 to {last}." in text


def test_a_line_that_only_opens_a_page_is_never_served_alone(hippo):
    hippo.write("docs/raku.md", "# Raku firing\n\nAll about raku firing.\n\n## Gear\n\nWear gauntlets and a visor.\n")
    assert "gauntlets" in session(hippo).prompt("tell me about raku firing")


@pytest.mark.parametrize("prompt", ["commit and push", "merge it into main", "run the tests again, then open a PR"])
def test_chores_get_nothing_and_load_no_model(hippo, prompt):
    hippo.configure(token_encoding="")
    payload = session(hippo).payload("UserPromptSubmit", prompt=prompt)
    imports = hippo.scratch / "imports"
    spy = (
        f"import sys\nsys.addaudithook(lambda e, a: e == 'import' and print(a[0], file=open({str(imports)!r}, 'a')))\n"
    )
    result = hippo.run("hook", input=payload, env={"PYTHONPATH": hippo.write("spy/sitecustomize.py", spy).parent})
    loaded = imports.read_text().split()
    assert result.stdout == "" and "hippo.context.tasks" in loaded and not {"numpy", "onnxruntime"} & set(loaded)


@pytest.mark.parametrize("place", ["before", "after", "between"])
def test_the_question_outweighs_a_pasted_log(either, place):
    log = "".join(f"12:00:{n % 60:02} INFO members invoiced monthly for firings shelf={n}\n" for n in range(1200))
    parts = {"before": [RELAY, log, log], "after": [log, log, RELAY], "between": [log, RELAY, log]}[place]
    text = session(either).prompt("\n".join(parts))
    assert "red lever" in text and "invoiced" not in text


def test_a_launchers_block_is_not_read(hippo):
    text = session(hippo).prompt(f"<system_instruction>\n{GLAZE * 30}\n</system_instruction>\n{RELAY}")
    assert "red lever" in text and "barium" not in text


def test_a_terse_follow_up_is_read_with_the_prompt_before(either):
    wedging = "## Wedging\n\nWedge stoneware on the plaster slab to get the air out.\n"
    either.write(
        "docs/clay.md", f"# Stoneware\n\n{wedging}\n## Scraps\n\nLeftover stoneware goes in the reclaim bin.\n"
    )
    glaze, clay = session(either, "glaze"), session(either, "clay")
    assert "eighty mesh" in glaze.prompt("which mesh do I sieve a glaze through?")
    assert "plaster slab" in clay.prompt("how do I wedge the air out of stoneware?")
    after_glaze, after_clay = glaze.prompt("and the leftovers?"), clay.prompt("and the leftovers?")
    assert "barium" in after_glaze and "reclaim" not in after_glaze
    assert "reclaim" in after_clay and "barium" not in after_clay


def test_a_doc_that_the_agent_has_read_is_not_served_until_a_compaction(hippo):
    talk = session(hippo)
    talk.read("docs/handbook.md")
    assert talk.prompt(RELAY) == ""
    talk.start("compact")
    assert "red lever" in talk.prompt(RELAY)


def test_what_claude_code_imports_by_itself_is_not_served(hippo):
    assert session(hippo, "mention").prompt(f"see @docs/handbook.md, {RELAY}") == ""
    hippo.write("CLAUDE.md", "Read @docs/wheels.md first. `@docs/branches.md` is no import.\n")
    hippo.write("docs/wheels.md", "# Wheels\n\nSee @handbook.md.\n")
    assert session(hippo).prompt(RELAY) == ""
    assert "Never force push" in session(hippo).prompt("why must I never force push to main?")
    assert "red lever" in session(hippo, agent="codex").prompt(RELAY)


def test_editing_a_file_brings_the_section_that_names_it_or_its_folder_once(hippo):
    talk = session(hippo)
    assert talk.read("firmware/heat/probe_reader.c") == edit(talk, "firmware/screen/menu.c") == ""
    text = edit(talk, "firmware/heat/probe_reader.c")
    assert "### Kilns > Thermocouple" in text and "red lever" not in text
    assert edit(talk, "firmware/heat/probe_reader.c") == ""
    assert "whole cents" in edit(talk, "office/ledger/totals.py")
    assert "whole cents" in hippo.json("context", "--path", "office/ledger/totals.py")["block"]


def test_a_list_of_files_is_not_served_for_each_of_them(hippo):
    listing = "".join(f"- `tools/job_{n}.py`\n" for n in range(20))
    hippo.write("docs/layout.md", f"# Layout\n\n{listing}")
    hippo.write("docs/tree.md", "# Tree\n\n```\nbin/\n  a.py\n  b.py\n  c.py\n  start_up.py\n```\n")
    assert edit(session(hippo), "tools/job_3.py") == edit(session(hippo), "bin/start_up.py") == ""


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_subagent_starts_with_the_standing_rules_and_its_parents_subject(hippo, agent):
    hippo.write("docs/style.md", "---\nscope: '**'\n---\n# Spelling\n\nUse British spelling.\n")
    talk = session(hippo, agent=agent)
    assert "British" in talk.start() and "red lever" in talk.prompt(RELAY)
    text = talk.send("SubagentStart", agent_id="a1", agent_type="general-purpose")
    assert "British" in text and "red lever" in text and "barium" not in text
    assert talk.prompt(RELAY, agent_id="a1") == ""


def test_the_setting_makes_the_hook_more_eager_or_silent_and_asking_still_works(hippo):
    prompts = [RELAY, "spring is here, time for a walk", "bucket list", "a lever arch file for my cold cases"]
    fired = []
    for setting in ("silent", "quiet", "normal", "eager"):
        hippo.write(".hippo/hippo.toml", f'notes_dir = "docs"\nprompt_hook = "{setting}"\n')
        fired.append(sum(bool(session(hippo, f"{setting}{at}").prompt(text)) for at, text in enumerate(prompts)))
        assert "red lever" in hippo.json("context", "--task", RELAY)["block"]
    assert fired == sorted(fired) and 0 == fired[0] < fired[1] < fired[3]
    hippo.write(".hippo/hippo.toml", 'prompt_hook = "loud"\n')
    assert "prompt_hook must be one of" in hippo.run("context", code=1).stderr


def test_a_section_near_every_prompt_here_needs_a_closer_match_until_those_are_forgotten(hippo):
    prompt = "oil the pottery wheel bearings"
    hippo.configure(token_encoding="")

    def chance(**case):
        case |= {"task": prompt, "expect": ["docs/wheels.md#Wheels"]}
        hippo.write("cases.json", json.dumps({"cases": [case]}))
        report = hippo.json("eval", "--here", "--prompts", 0, "--file", "cases.json")
        return report["context"]["cases"][0]["served"][0]["score"]

    Claude(hippo, "first").user("good morning")
    hippo.run("ingest")
    before = chance()
    talk = Claude(hippo, "old")
    for number in range(40):
        talk.user(f"{prompt}, ticket {number}")
    hippo.run("ingest")
    assert chance() < before
    assert chance(turn="old:0") == before  # no conversation learns from itself
    hippo.run("forget", "--session", "old", "--yes")
    hippo.run("ingest")
    assert chance() == before


def test_with_a_cold_cache_words_answer_and_the_vectors_follow_in_the_background(hippo):
    hippo.configure(token_encoding="")
    draw, words = random.Random(1), ["bowl", "vase", "mug", "plate", "jug", "tile", "teapot", "saucer"]
    hippo.write("docs/stock.md", "# Stock\n\n" + "\n\n".join(" ".join(draw.choices(words, k=90)) for _ in range(60)))
    assert "red lever" in Session(hippo, "claude-code", "s1", "--deadline", "1").prompt(RELAY)

    def encoded():
        with sqlite3.connect(hippo.home / "notes.cache") as db:
            return db.execute("SELECT count(*) FROM sentences WHERE digest != ''").fetchone()[0] == 4

    eventually(encoded)


def test_with_no_time_at_all_the_likeliest_of_many_new_notes_is_still_read(hippo):
    for number in range(200):
        hippo.write(f"docs/a{number}.md", f"# Shelf {number}\n\nIt holds bowls.\n")
    assert "red lever" in Session(hippo, "claude-code", "s1", "--deadline", "0").prompt(RELAY)


def test_context_says_in_words_why_a_section_was_or_was_not_served(hippo):
    assert "none is a standing rule" in hippo.run("context").stderr
    weak = hippo.run("context", "--task", "plan a spring party with music, food and lanterns for the neighbours")
    assert weak.stdout == "" and 'handbook > Kilns > Thermocouple: it shares "spring"' in weak.stderr
    explained = hippo.run("context", "--task", RELAY, "--explain").stdout
    assert "handbook > Kilns > Relay: it shares" in explained and "shares no word" in explained
    assert hippo.json("context", "--task", RELAY)["notes"][0]["sections"] == [["Kilns", "Relay"]]


def test_context_ranks_a_long_page_as_the_hook_does_but_needs_less_certainty(hippo):
    hippo.configure(token_encoding="")
    hippo.write("docs/handbook.md", f"{HANDBOOK}\n## Shelves\n\n{'Wipe the shelf and stack the bowls by size. ' * 45}")

    def first_sections(task):
        return [note["sections"][0] for note in hippo.json("context", "--task", task)["notes"]]

    # The weights for short notes would lead with Disposal here, and serve nothing for the bill.
    assert first_sections("make a new glaze") == [["Glazes", "Mixing"]]
    assert "Glazes > Mixing\nSieve" in session(hippo).prompt("make a new glaze")
    assert first_sections("a power bill") == [["Billing"]]
    assert "whole cents" not in session(hippo, "s2").prompt("a power bill")


def test_eval_shows_what_each_setting_would_have_done(hippo):
    Claude(hippo).user(RELAY).record("assistant", "Done.").user("commit and push")
    hippo.run("ingest")
    hippo.write(".hippo/hippo.toml", 'notes_dir = "docs"\nprompt_hook = "silent"\n')
    replay = json.loads(hippo.run("eval", "--here", "--json").stdout)["replay"]
    assert replay["fired"] == 0
    assert {name: row["fired"] for name, row in replay["settings"].items()} == {
        "silent": 0,
        "quiet": 1,
        "normal": 1,
        "eager": 1,
    }
