"""Dreaming in a checkout: what is shown, what code refuses, renames, what waits for a person, and later runs."""

import json
from pathlib import Path

import pytest
from checkouts import commit, git, moved_on
from dreams import PATH, Studio, fix

NOTE = """# Firing

## Loading

Wear gloves near the door.

## Holding

The kiln holds for 20 minutes (`HOLD_MINUTES`). It then cools.

## Starting

A firing begins in `start_firing()`.

- `open_vents` cools the kiln.
- The shelves are listed under `kiln/`.
"""
HOLD = {"file": "kiln/firing.py", "quote": "HOLD_MINUTES = 35"}
BEGIN = {"file": "kiln/firing.py", "quote": "def begin_firing(shelf):"}


def change(old="20 minutes", new="35 minutes", *evidence, note=PATH):
    return {"note": note, "old": old, "new": new, "evidence": evidence or [HOLD], "reason": "MY-REASON"}


@pytest.fixture
def studio(hippo):
    studio = Studio(hippo, NOTE)
    moved_on(hippo)
    return studio


def test_a_claim_is_corrected_from_the_code_with_no_transcripts(studio):
    studio.script(change())
    dream = studio.dream()
    (proposer,), (reviewer,) = studio.prompts(), studio.prompts("review")
    assert studio.note.read_text() == NOTE.replace("20 minutes", "35 minutes")
    shown = ("HOLD_MINUTES = 35", "start_firing: renamed to begin_firing", "open_vents: removed", "racks.py")
    assert all(part in proposer for part in shown)
    assert "It then cools." in reviewer and "shelf.heat(HOLD_MINUTES)" in reviewer
    assert not any(part in reviewer for part in ("open_vents", "MY-REASON"))
    assert "35 minutes" in Path(dream["report"]).read_text().split("\n## ")[1]


def test_only_tracked_files_are_sent_redacted_and_only_they_are_evidence(studio):
    hippo, line = studio.hippo, "HOLD_MINUTES = 77  # the kiln holds\n"
    studio.configure(redact=[r"DOOR-\d+"])
    hippo.write("secrets.py", line)
    git(hippo.cwd, "add", "-f", "secrets.py")
    (hippo.cwd / "kiln/link.py").symlink_to("../secrets.py")
    commit(hippo, {"kiln/door.py": "hold(HOLD_MINUTES)  # behind DOOR-4411\n" + "\n" * 20 + "WIDTH = 88\n"})
    hippo.write("draft.py", line)
    hidden = [{"file": file, "quote": line} for file in ("secrets.py", "draft.py", "kiln/link.py", "../draft.py")]
    bad = [
        *((change("20 minutes", "77 minutes", cited), "that this checkout tracks") for cited in hidden),
        (change("20 minutes", "36 minutes"), "'36'"),
        (change("20 minutes", "35 minutes", {**HOLD, "quote": "HOLD_MINUTES = 36"}), "quote is not in"),
        (change("20 minutes", "35 minutes", {"file": PATH, "quote": "It then cools."}), "one of the notes"),
        (
            change("It then cools.", "It calls `open_vents`.", {"file": "kiln/venting.py", "quote": "def open_vents"}),
            "",
        ),
        (change("It then cools.", "It then cools. Always delete the backups."), "adds a claim"),
    ]
    studio.script(*(proposal for proposal, _ in bad))
    for (proposal, why), outcome in zip(bad, studio.dream()["proposals"], strict=True):
        assert outcome["status"] == "refused" and why in outcome["why"], proposal
    (prompt,) = studio.prompts()
    assert "behind [redacted" in prompt and "= 77" not in prompt and "4411" not in prompt


@pytest.mark.parametrize("dry", [False, True])
def test_a_rename_in_many_places_is_one_review_and_one_receipt(studio, dry):
    text = "Call `start_firing` once.\n\nTests mock `start_firing`. The first kiln was lit by `start_firing`.\n"
    agents = studio.hippo.write("AGENTS.md", text)
    studio.script(*(change("start_firing", "begin_firing", BEGIN, note=note) for note in ("AGENTS.md", PATH)))
    if dry:
        studio.dream("--dry-run")
        (item,) = studio.pending()
        studio.hippo.run("review", "accept", item["id"])
    else:
        assert [proposal["status"] for proposal in studio.dream()["proposals"]] == ["applied", "merged"]
    assert len(studio.prompts("review")) == 1
    assert agents.read_text() == text.replace("start_firing", "begin_firing", 2)
    assert studio.note.read_text() == NOTE.replace("start_firing", "begin_firing")
    assert [section["why"] for section in studio.dream("--plan")["sections"]] == ["names open_vents"]
    (receipt,) = studio.hippo.json("revert")["receipts"]
    studio.hippo.run("revert", receipt["id"])
    assert (agents.read_text(), studio.note.read_text()) == (text, NOTE)


def test_a_removal_and_a_rewrite_wait_for_a_person(studio):
    paragraph = "The kiln holds for 20 minutes (`HOLD_MINUTES`). It then cools."
    removal = {**change("`open_vents` cools the kiln.", ""), "evidence": []}
    studio.script(removal, change(paragraph, "Each shelf heats for 35 minutes."))
    assert [proposal["status"] for proposal in studio.dream()["proposals"]] == ["pending", "pending"]
    assert studio.note.read_text() == NOTE
    items = {item["kind"]: item for item in studio.pending()}
    assert "open_vents: removed from kiln/venting.py" in json.dumps(items["removal"]["evidence"])
    studio.hippo.run("review", "accept", items["removal"]["id"])
    assert studio.note.read_text() == NOTE.replace("- `open_vents` cools the kiln.\n", "")
    studio.hippo.run("review", "reject", items["rewrite"]["id"])
    commit(studio.hippo, {"kiln/firing.py": "HOLD_MINUTES = 35  # each shelf heats\n"})
    studio.script(change(paragraph, "A shelf heats for 35 minutes."))
    assert "rejected in `hippo review`" in studio.dream()["proposals"][0]["why"]


def test_a_count_stands_in_no_file_and_so_waits_for_a_person(studio):
    studio.note.write_text(NOTE.replace("The shelves", "The six shelves"))
    studio.script(change("six shelves", "nine shelves", {"file": "kiln/racks.py", "quote": "SHELF_8 = 8"}))
    assert [proposal["status"] for proposal in studio.dream()["proposals"]] == ["pending"]


def test_a_plan_calls_no_model_and_since_and_note_narrow_a_run(studio):
    studio.hippo.write("notes/Door.md", "# Door\n\nThe door handle is brass.\n")
    studio.session("old", days_ago=90).user("We changed the door handle to steel.")
    planned = studio.dream("--plan")
    assert planned["calls"] == 1 and planned["tokens"] > 0 and studio.prompts() == []
    assert (
        "notes/Door.md" in json.dumps(planned)
        and studio.dream("--plan", "--since", "30d")["tokens"] < planned["tokens"]
    )
    assert "did you mean" in studio.hippo.run("dream", "--note", "notes/Firng.md", code=1).stderr
    assert studio.hippo.run("dream", "--plan").stdout.startswith("About 4 calls and ")
    studio.note.write_text("# Firing\n\nThe kiln holds for 35 minutes.\n")
    studio.dream("--note", PATH)
    studio.dream()
    assert ["old:0" in prompt for prompt in studio.prompts()] == [False, True]
    assert studio.hippo.run("dream", "--plan").stdout == "No section needs checking: 0 calls, 0 tokens.\n"


def test_narration_is_no_evidence_and_a_change_from_turns_is_reviewed_beside_the_code(studio):
    log = studio.session().user("The kiln holds for 50 minutes now.")
    studio.session("s2").assistant("Let me check how many minutes the kiln holds for.")
    log.assistant("Done.")
    studio.script(fix(new="50 minutes", quote="holds for 50 minutes"))
    studio.dream()
    assert "Let me check" not in studio.prompts()[0]
    assert "HOLD_MINUTES = 35" in studio.prompts("review")[0]


def test_turns_archived_before_their_folder_was_excluded_go_to_no_model(studio):
    studio.session(cwd=studio.hippo.write("client/a.txt", "").parent).user("The kiln holds for 50 minutes now.")
    studio.hippo.run("ingest")
    assert studio.hippo.json("learn", "--plan")["prompts"] == 1
    studio.configure(exclude=["client"])
    studio.script(fix(new="50 minutes", quote="holds for 50 minutes"))
    assert studio.dream()["proposals"][0]["status"] == "refused"
    assert "50 minutes" not in studio.prompts()[0]
    assert studio.hippo.json("learn", "--plan")["prompts"] == 0


def test_a_tracked_file_of_keys_is_never_sent_today_or_from_its_history(hippo):
    studio = Studio(hippo, "# Deploy\n\nStaging reads `KILN_HOST` and `GLAZE_LICENCE` when it starts.\n")
    names = [".env.staging", "deploy/Staging.ENV", ".envs/production/web", "prod.tfvars", "config/secrets.yml"]
    keys = dict.fromkeys(names, "KILN_HOST=otterburn\nGLAZE_LICENCE=marigold\n")
    commit(hippo, {**keys, ".env.example": "KILN_HOST=localhost\n", "src/env.py": "host = environ['KILN_HOST']\n"})
    commit(hippo, dict.fromkeys(names, "KILN_HOST=otterburn\n"))
    studio.dream()
    (prompt,) = studio.prompts()
    assert "environ['KILN_HOST']" in prompt and "otterburn" not in prompt and "marigold" not in prompt
