"""What the prompt hook gives where it is unsure: lines that point to sections."""

import json
import re

import pytest
from agent_events import Session, hook_log
from histories import Claude

HANDBOOK = """---
tags: [studio]
---
# Studio handbook

## Relay (after a power cut)

After a power cut the kiln stays cold until the relay is reset with the red lever (see [the plate](plate.png)).
Wait ten minutes before you start a firing again.

## Thermocouple

A worn thermocouple reads low, so the kiln overfires. Replace it after every hundred firings, and note the date.

## Glaze buckets

Stir each glaze bucket before dipping, and sieve it through eighty mesh if it has stood for more than a week.

## Clay delivery

Clay comes on Tuesdays. Stack the new bags behind the old ones, so that the oldest are used first.

## Wheels

Wipe the wheel head and empty the splash pan into the settling tank, and never into the sink.

## Shelves

Brush kiln wash on the top of each shelf, and grind off any drips of glaze before it goes back in.

## Opening hours

Members may come in from eight until ten at night. The last one out locks the yard and turns off the lights.
"""
OTHERS = {
    "invoices": "Invoices are numbered per customer and sent on the first of the month.",
    "classes": "A beginners' class has eight places, and is booked through the website.",
    "parking": "Visitors park behind the bakery, as the yard is kept free for deliveries.",
}
SURE = "the kiln stays cold after a power cut, how do I reset the relay?"
UNSURE = "who locks up"
REPLY = (
    "The firing never began. After the power cut the kiln stays cold, as its relay has not been reset. Shall I go on?"
)
TERSE = "why is that?"
RELAY, HOURS = "notes/handbook.md:6", "notes/handbook.md:31"


@pytest.fixture
def hippo(hippo):
    hippo.write(".hippo/hippo.toml", 'notes_dir = "notes"\n')
    hippo.write("notes/handbook.md", HANDBOOK)
    for name, text in OTHERS.items():
        hippo.write(f"notes/{name}.md", f"# {name.title()}\n\n{text}\n")
    yield hippo
    assert hook_log(hippo) == ""


def session(hippo, name="s1"):
    return Session(hippo, "claude-code", name, "--deadline", "120")


def pointers(text):
    """The lines of pointers, by their places."""
    return {found[1]: found[0] for found in re.finditer(r"(?m)^- .*, (\S+:\d+) .*", text)}


def test_an_unsure_prompt_gets_a_pointer_once_and_the_text_later(hippo):
    talk = session(hippo)
    text = talk.prompt(UNSURE)
    assert pointers(text)[HOURS].startswith(f"- Opening hours, {HOURS} - Members may come in")
    assert "the lights" not in text and "(" not in text
    assert talk.prompt(UNSURE) == ""

    talk.start("compact")
    assert talk.prompt(UNSURE) == text

    first = hippo.json("served")["events"][0]
    assert first["served"] == [] and "notes/handbook.md#Opening hours" in first["pointed"]
    assert "pointed to   notes/handbook.md#Opening hours" in hippo.run("served").stdout

    later = talk.prompt("what are the opening hours for members, and who locks the yard at night?")
    assert "the lights" in later and HOURS not in later


def test_explain_shows_the_pointers_that_the_hook_would_give(hippo):
    places = [f"{it['path']}:{it['line']}" for it in hippo.json("context", "--task", UNSURE, "--explain")["pointers"]]
    assert places == list(pointers(session(hippo).prompt(UNSURE))) != []
    assert f"pointer to {HOURS}" in hippo.run("context", "--task", UNSURE, "--explain").stdout


@pytest.mark.parametrize(
    "setting", ['prompt_hook = "silent"', 'prompt_hook = "quiet"', "budget_tokens = 12", 'on_request = ["notes"]']
)
def test_pointers_follow_the_settings(hippo, setting):
    hippo.write(".hippo/hippo.toml", f'notes_dir = "notes"\n{setting}\n')
    assert session(hippo).prompt(UNSURE) == ""


def test_a_page_that_the_agent_has_read_gets_no_pointer(hippo):
    talk = session(hippo)
    talk.read("notes/handbook.md")
    assert "handbook" not in talk.prompt(UNSURE)


def test_a_terse_prompt_is_read_with_the_last_reply(hippo):
    assert session(hippo, "alone").prompt(TERSE) == ""
    talk = session(hippo)
    for chatter in ("thanks, looks good", "commit and push", "はい、コミットしてください"):
        talk.send("Stop", last_assistant_message=REPLY)
        assert talk.prompt(chatter) == ""
    talk.send("Stop", last_assistant_message=REPLY)
    line = pointers(talk.prompt(TERSE))[RELAY]
    assert line.startswith("- Relay after a power cut, ") and not set("()") & set(line)


def test_a_bare_stop_keeps_the_reply_where_forget_finds_it(hippo):
    for name in ("told", "forgotten"):
        session(hippo, name).send("Stop", last_assistant_message=REPLY)
    assert RELAY in pointers(session(hippo, "told").prompt(TERSE))
    hippo.run("forget", "--phrase", "The firing never began", "--yes", cwd=hippo.scratch)
    assert session(hippo, "forgotten").prompt(TERSE) == ""


def test_with_no_stop_the_reply_is_read_from_the_transcript(hippo):
    log = Claude(hippo).user("good morning " * 9000).assistant(REPLY).append({"type": "system"})
    assert RELAY in pointers(session(hippo).prompt(TERSE, transcript_path=str(log.path)))
    log.run("ls", "")  # it went on working, and was interrupted
    for path in (log.path, hippo.cwd, hippo.cwd / "notes/handbook.md"):
        assert session(hippo, path.name).prompt(TERSE, transcript_path=str(path)) == ""


def test_a_pointer_gives_the_words_that_stand_at_its_place(hippo):
    filler = "Sweep the floor and stack the stools at the end of the day. " * 40
    hippo.write("notes/handbook.md", HANDBOOK.partition("## Opening")[0])
    late = HANDBOOK.partition("## Opening hours")[2]
    hippo.write("notes/closing.md", f"---\ntitle: Closing\n---\n\n\nBegin here. {filler}{late}")
    hippo.write(".hippo/hippo.toml", 'notes_dir = "notes"\nprompt_hook = "eager"\n')
    assert " - Begin here. Sweep" in pointers(session(hippo).prompt(UNSURE))["notes/closing.md:6"]


def test_routine_wording_counts_as_a_chore(hippo):
    def stock(number):
        return f"Do job {number} on the rota.\nStir each glaze bucket before dipping, and sieve it through the mesh."

    error = "KilnError: the thermocouple reads low and the kiln overfires"
    for number in range(3):
        assert "Glaze buckets" in session(hippo, f"early{number}").prompt(stock(7))
        Claude(hippo, f"old{number}").user(stock(number)).user(stock(number + 10)).user(SURE).user(error)
        hippo.run("ingest")
    assert session(hippo).prompt(stock(7)) == ""
    assert "Glaze buckets" in session(hippo, "old0").prompt(stock(7))  # only two others were sent it
    text = session(hippo, "more").prompt(f"{stock(8)} Then stack the bags from Tuesday's clay delivery.")
    assert "Clay delivery" in text and "Glaze buckets" not in text
    assert "red lever" in session(hippo, "question").prompt(SURE)
    assert "Thermocouple" in session(hippo, "error").prompt(error)


def test_only_related_sections_follow_served_text(hippo):
    text = session(hippo).prompt("the yard at night")
    assert "the lights" in text and list(pointers(text)) == ["notes/parking.md:1"]
    assert not pointers(session(hippo, "s2").prompt(SURE))


def test_eval_reads_a_prompt_with_the_reply_before_it_and_counts_pointers(hippo):
    Claude(hippo, "told").user("good morning").assistant(REPLY).user(TERSE).tool(
        "Read", {"file_path": f"{hippo.cwd}/notes/handbook.md"}, "..."
    )
    Claude(hippo, "cut").user("good morning").assistant(REPLY).run("ls", "").user(TERSE)
    hippo.run("ingest")
    cases = [{"turn": turn, "expect": ["handbook#Relay (after a power cut)"]} for turn in ("told:2", "cut:4")]
    cases += [{"task": task, "expect": []} for task in (UNSURE, "what is the capital of France")]
    hippo.write("eval/selection.yaml", json.dumps({"cases": cases}))
    report = hippo.json("eval", "--here", "--encoding", "estimate")
    context, replay = report["context"], report["replay"]
    assert context["metrics"] == {"found": 0, "precision": None, "quiet": 1, "arrived": 0.5, "silent": 0.5}
    assert context["settings"]["normal"] == context["metrics"] and context["settings"]["silent"]["silent"] == 1
    assert [case["turn"] for case in replay["cases"] if case["pointed"]] == ["told:2"]
    assert (replay["fired"], replay["metrics"]["offered"], replay["metrics"]["arrived"]) == (0, 0, 1)
    assert replay["settings"]["normal"]["tokens"] == replay["tokens"] > replay["settings"]["silent"]["tokens"] == 0
    assert [(page["id"], page["tokens"]) for page in replay["tokens_by_page"]] == [("handbook", replay["tokens"])]
    assert "to 0 of 4 prompts, and pointers alone to 1 more." in str(report["verdict"])


def test_identical_sections_are_served_once(hippo):
    hippo.write("notes/annex.md", HANDBOOK.replace("Studio handbook", "Annex guide").replace("\n", "\r\n"))
    assert hippo.run("context", "--task", SURE).stdout.count("Wait ten minutes") == 1
    talk = session(hippo)
    first = talk.prompt(SURE)
    assert first.count("After a power cut the kiln") == 1
    again = [talk.prompt(f"{page}: {SURE}") for page in ("annex guide", "studio handbook")]
    assert not any("After a power cut the kiln" in text for text in again)


@pytest.mark.parametrize(
    ("note", "noise", "question"),
    [
        (
            "Releases are signed at https://forge.example/potters/kilnlog/releases by the studio's key.",
            "https://forge.example/potters/kilnlog/pull/45 has failed, please fix it",
            "who signs releases, and with which key?",
        ),
        (
            "署名の証明書は毎年更新されています。期限が切れていないかを確認しておいてください。",
            "修正されていないかを確認しておいてください。",
            "署名の証明書の期限はいつですか",
        ),
    ],
)
def test_links_and_particles_are_no_subject(hippo, note, noise, question):
    hippo.write("notes/signing.md", f"{note}\n")
    assert session(hippo).prompt(noise) == ""
    assert "signing.md" in session(hippo).prompt(question)
