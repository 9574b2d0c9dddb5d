"""A new `redact` or `exclude` pattern holds at once for what was archived before it."""

import json

import pytest
from agent_events import Session, make_workspace
from archives import found, holders, ingest, killed_at, said
from dreams import SAID, Studio, fix
from histories import Claude
from lessons import Pupil, lesson
from test_mcp import talk

ACCOUNT = "ACME-481516"
READERS = [
    *("recall customer --words", "recall account", "recall account --here", "recall $$", "sessions", "export"),
    *("show s1", "show s1:1", "show s1 --digest", "export --session s1 --markdown", "fix ledger-is-locked"),
    *("sessions --file ledger.py", "sessions --branch main"),
]


def indiscreet(hippo, session="s1", **options):
    log = Claude(hippo, session, **options).user(f"the customer's account is {ACCOUNT}, worth $$")
    log.assistant("filler " * 200 + f"The customer's account {ACCOUNT} is open.", gitBranch=f"fix/{ACCOUNT}")
    log.run(f"pay {ACCOUNT}", f"Error: ledger-is-locked for {ACCOUNT}", error=True).edit(f"{log.cwd}/ledger.py")
    return log.append({"type": "ai-title", "sessionId": session, "aiTitle": f"About {ACCOUNT}"})


def everything_shown(hippo):
    shown = [hippo.run(*command.split(), code=None).stdout for command in READERS]
    shown += [hippo.run(*command.split(), "--json", code=None).stdout for command in READERS]

    async def conversation(call, client):
        shown.append(await call("recall", query="the customer's account", all_projects=True))
        shown.append(await call("sessions", all_projects=True))

    talk(hippo, conversation)
    return shown


@pytest.mark.parametrize("ingested_since", [False, True])
def test_a_new_pattern_hides_at_once_but_rewrites_nothing(hippo, ingested_since):
    indiscreet(hippo)
    hippo.run("ingest")
    before = said(hippo)
    hippo.configure(redact=[r"ACME-\d+", "(filler ){100}"])
    if ingested_since:
        assert "hidden in 4 earlier turns" in hippo.run("ingest", "--full").stderr
    shown = everything_shown(hippo)
    assert all(shown[: len(READERS)]) and [text for text in shown if "481516" in text] == []
    hippo.configure()
    assert said(hippo) == before and ingest(hippo)["unredacted"] == 0


def test_the_archive_is_rewritten_only_after_the_count_and_a_yes(hippo):
    indiscreet(hippo).path.rename(hippo.scratch / "gone.jsonl")
    ingest(hippo, hippo.scratch / "gone.jsonl")
    addresses = list(said(hippo))
    hippo.configure(redact=[r"ACME-\d+"])
    refused = hippo.run("redact", code=1)
    assert "To rewrite: 4 turns, with custom (4)" in refused.stdout and "--yes" in refused.stderr
    assert not hippo.json("redact", "--dry-run", "--yes")["rewritten"] and holders(hippo.home, "481516")
    assert hippo.json("redact", "--yes")["addresses"] == ["s1:0", "s1:1", "s1:2", "s1:3"]
    assert holders(hippo.home, "481516") == [] and ingest(hippo)["unredacted"] == 0
    hippo.configure()
    ingest(hippo, "--full", hippo.scratch / "gone.jsonl")
    assert list(said(hippo)) == addresses and holders(hippo.home, "481516") == []
    assert found(hippo, "is open") == ["s1:1"]


def test_a_killed_rewrite_loses_no_turn_and_shows_no_secret(hippo):
    indiscreet(hippo)
    addresses = list(said(hippo))
    hippo.configure(redact=[r"ACME-\d+"])
    for step in range(40, 100, 12):
        killed_at(hippo, step, "redact", "--yes")
        assert list(turns := said(hippo)) == addresses and "481516" not in json.dumps(turns)
        if not holders(hippo.home, "481516"):
            break
    hippo.run("redact", "--yes")
    assert holders(hippo.home, "481516") == []


def test_records_and_the_review_queue_follow_too(hippo):
    studio = Studio(hippo)
    studio.session().user(f"{SAID} So says {ACCOUNT}.")
    Session(hippo, "claude-code", "s1", "--deadline=0").prompt(f"bill {ACCOUNT}")
    studio.script(fix(quote=f"holds for 35 minutes. So says {ACCOUNT}"))
    studio.dream("--dry-run")
    studio.configure(redact=[r"ACME-\d+"])
    for command in ("served", "served --list --json", "review", "review --json"):
        assert "[redacted:custom]" in (shown := hippo.run(*command.split()).stdout) and ACCOUNT not in shown
    assert hippo.json("redact", "--dry-run")["files"] == len(holders(hippo.cwd, ACCOUNT)) > 1
    hippo.run("redact", "--yes")
    assert holders(hippo.cwd, ACCOUNT) == []
    hippo.run("review", "accept", studio.pending()[0]["id"])
    assert "35 minutes" in studio.note.read_text()


@pytest.mark.parametrize("ingested_since", [False, True])
def test_an_excluded_project_is_shown_to_no_one_but_is_kept_and_can_be_forgotten(hippo, ingested_since):
    indiscreet(hippo, cwd="/srv/bank").user("the customer's account, from another folder", cwd=str(hippo.cwd))
    indiscreet(hippo, "s2", cwd="/srv/bank/api")
    hippo.run("ingest")
    before = said(hippo)
    make_workspace(hippo).configure(exclude=["/srv/bank"])
    if ingested_since:
        hippo.run("ingest", "--full")
    shown = everything_shown(hippo)
    assert [text for text in shown if "481516" in text or "/srv/bank" in text] == []
    assert "from another folder" in shown[0] and "from another folder" in shown[-2]
    assert "Left out 12 archived turns" in hippo.run("export").stderr
    assert "/srv/bank" in hippo.run("projects").stdout
    hippo.configure()
    assert said(hippo) == before and len(found(hippo, "481516")) == 8
    hippo.configure(exclude=["/srv/bank"])
    assert hippo.json("forget", "--project", "/srv/bank", "--yes")["turns"] == 12
    assert holders(hippo.home, "481516") == []


def test_the_recorded_prompts_of_an_excluded_workspace_are_not_shown(hippo):
    Session(make_workspace(hippo), "claude-code", "s1", "--deadline=0").prompt(f"bill {ACCOUNT}")
    assert ACCOUNT in hippo.run("served").stdout
    hippo.configure(exclude=[str(hippo.cwd)])
    assert ACCOUNT not in hippo.run("served").stdout + hippo.run("served", "--list", "--json").stdout
    hippo.run("case", "--session", "s1", "--event", 1, "--expect", "notes/relay.md", code=None)
    assert holders(hippo.cwd / "eval", ACCOUNT) == []


def test_the_preview_of_forgetting_an_excluded_folder_does_not_show_the_turns_that_stay(hippo):
    Claude(hippo, cwd="/srv/bank").user("hidden").user("it stays", cwd="/srv/shop")
    ingest(hippo)
    hippo.configure(exclude=["/srv/bank"])
    preview = hippo.run("forget", "--project", "/srv/bank", "--dry-run").stdout
    assert "1 turn that `exclude` hides" in preview and "it stays" not in preview and "/srv/shop" not in preview


def test_a_lesson_that_waits_for_more_evidence_is_sent_redacted(hippo):
    pupil = Pupil(hippo)
    pupil.session().user(f"always bill {ACCOUNT} first")
    pupil.replies(lesson(("s1:0", f"always bill {ACCOUNT} first"), title="Bill first", text=f"Bill {ACCOUNT} first."))
    pupil.learn()
    pupil.configure(redact=[r"ACME-\d+"])
    pupil.session("s2").user("bill the customer first, as I said")
    pupil.replies()
    pupil.learn()
    (prompt,) = pupil.prompts()
    assert "Bill first: once" in prompt and ACCOUNT not in prompt
