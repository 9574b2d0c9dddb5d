"""`hippo forget` removes the bytes, and they do not come back."""

import json
import os
import pty
import shutil

import pytest
from agent_events import Session, make_workspace
from archives import found, holders, ingest, killed_at, said, snapshot
from dreams import SAID, Studio, fix
from histories import Claude, Codex
from test_projects import clone, repository

from hippo.context.session_records import Event, editing_record
from hippo.settings.config import Workspace

WORD = "zanzibarq"


def indiscreet_history(hippo):
    log = Claude(hippo).user("keep this").user(f"The {WORD.upper()}\n  Merger is on").user("and this")
    log.tool("Bash", {"command": "cat memo"}, "filler " * 200 + f"{WORD} merger")
    log.append({"type": "ai-title", "aiTitle": f"About {WORD}"})
    Claude(hippo, "titled").user("harmless").append({"type": "ai-title", "aiTitle": f"{WORD} merger"})
    Codex(hippo).user(f"{WORD} merger, again")
    return log


KEPT = {"s1:0": "keep this", "s1:2": "and this", "s1:3": "cat memo", "titled:0": "harmless"}


def test_a_phrase_goes_for_good(hippo):
    log = indiscreet_history(hippo)
    hippo.run("ingest")
    vectors = (hippo.home / "vectors" / "rows.bin").stat().st_size
    hippo.run("export", "older.jsonl")
    assert "archive.sqlite" in holders(hippo.home, WORD)
    log.tool("Bash", {"command": f"hippo forget --phrase '{WORD} merger' --dry-run"}, f"About {WORD}")
    report = hippo.json("forget", "--phrase", f"{WORD} merger", "--yes")
    assert (report["removed"], report["addresses"]) == (True, ["codex-t1:0", "s1:1", "s1:4"])
    assert holders(hippo.home, WORD) == []
    assert (hippo.home / "vectors" / "rows.bin").stat().st_size == vectors * 3 // 5
    log.path = log.path.rename(log.path.with_name("moved.jsonl"))
    Claude(hippo, "fork").append(*({**record, "sessionId": "fork"} for record in log.records[:3]))
    log.user("afterwards")
    ingest(hippo, "--full")
    ingest(hippo, "older.jsonl")
    assert holders(hippo.home, WORD) == []
    assert said(hippo) == {**KEPT, **dict.fromkeys(("s1:5", "s1:6"), "[hippo forget: not kept]"), "s1:7": "afterwards"}
    assert "forgotten" in hippo.run("show", "s1:1", code=1).stderr


def test_nothing_goes_without_consent(hippo):
    indiscreet_history(hippo)
    assert "2 of 5 turns" in hippo.run("forget", "--phrase", WORD, "--dry-run", "--yes").stdout
    assert "--yes" in hippo.run("forget", "--phrase", WORD, code=1, input="y\n").stderr
    for args in ([], ["--phrase", " "], ["--session", "", "--phrase", WORD]):
        assert "say what to forget" in hippo.run("forget", *args, "--yes", code=1).stderr
    for answer, code, turns in ((b"\n", 1, 7), (b"y\n", 0, 4)):
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        assert "[y/N]" in hippo.run("forget", "--phrase", WORD, stdin=theirs, code=code).stderr
        os.close(ours)
        os.close(theirs)
        assert len(said(hippo)) == turns


def test_a_session_goes_with_its_subagents_and_its_future(hippo):
    log = Claude(hippo, "s1", cwd=f"/srv/{WORD}").user("one", gitBranch=WORD)
    Claude(hippo, "s1", name="agent-a.jsonl").user(WORD, isSidechain=True)
    Claude(hippo, "s10").user("another session")
    assert "give more of the id" in hippo.run("forget", "--session", "s", "--yes", code=1).stderr
    assert [hippo.json("forget", "--session", "s1", "--yes")["turns"] for _ in range(2)] == [2, 0]
    assert holders(hippo.home, WORD) == []
    log.user("later")
    Claude(hippo, "s1", name="agent-b.jsonl").user("a later subagent", isSidechain=True)
    assert said(hippo) == {"s10:0": "another session"}
    Claude(hippo, "fork").append(*({**record, "sessionId": "fork"} for record in log.records))
    assert said(hippo) == {"s10:0": "another session"}


def test_a_project_goes_and_options_narrow_each_other(hippo):
    Claude(hippo, "in").user("a").user("b")
    Codex(hippo, cwd=hippo.cwd / "deleted" / "folder").user("a")
    Claude(hippo, "beside", cwd=f"{hippo.cwd}-two").user("a")
    assert hippo.json("forget", "--project", ".", "--phrase", "a", "--dry-run")["addresses"] == ["codex-t1:0", "in:0"]
    assert "exclude" in hippo.run("forget", "--project", ".", "--yes").stderr
    assert said(hippo) == {"beside:0": "a"}


@pytest.mark.parametrize("target", [("--phrase", WORD), ("--session", "s1")])
def test_records_and_receipts_are_scrubbed_from_any_folder(hippo, target):
    Claude(hippo).user(f"about {WORD}")
    hippo.write(".hippo/hippo.toml", "not valid TOML")
    with editing_record(Workspace(hippo.cwd, hippo.cwd), "s1") as record:
        record.add(Event(kind="prompt", prompt=f"about {WORD}"))
    receipt = {"version": 1, "old": "a", "new": "b", "evidence": [{"turn": "s1:0", "quote": f"about {WORD}"}]}
    hippo.write(".hippo/receipts/r1.json", json.dumps(receipt))
    hippo.write(".hippo/reports/r1.md", f"# Dream\n\n## Proposals\ns1:0 says: about {WORD}\n")
    (hippo.cwd / ".hippo" / "dream").mkdir()
    assert len(holders(hippo.cwd, WORD)) == 3
    hippo.run("forget", *target, "--yes", cwd=hippo.scratch)
    assert holders(hippo.cwd, WORD) == []


def test_a_killed_forget_did_nothing_or_is_finished_by_the_next_ingest(hippo):
    indiscreet_history(hippo)
    before = snapshot()
    saved = shutil.copytree(hippo.home, hippo.scratch / "saved")
    command = ("forget", "--phrase", WORD, "--yes")
    steps = killed_at(hippo, 0, *command)
    after, outcomes = snapshot(), []
    for step in range(steps - 1, steps - 56, -5):
        shutil.rmtree(hippo.home)
        shutil.copytree(saved, hippo.home)
        killed_at(hippo, step, *command)
        outcomes.append(snapshot())
        assert outcomes[-1] == before or (outcomes[-1] == after and holders(hippo.home, WORD) == []), step
    assert before in outcomes and after in outcomes
    assert found(hippo, "keep this") == ["s1:0"]


def test_a_phrase_planted_through_every_writer_leaves_no_byte(hippo):
    phrase, shared = f"{WORD} Mérger", hippo.scratch / "shared"
    studio = Studio(hippo)
    log = studio.session(gitBranch=f"{WORD} mérger").user(f"{SAID} So says the {phrase}.")
    log.assistant(f"The \x1b[1m{WORD}\x1b[0m\n me\u0301rger").run(f"echo {phrase}", "filler " * 200 + phrase)
    log.user("an innocent turn on that branch")
    for title in (f"Earlier {phrase}", "A later title"):
        log.append({"type": "ai-title", "sessionId": "s1", "aiTitle": title})
        ingest(hippo)
    hooks = Session(hippo, "claude-code", "never-archived", "--deadline=0")
    hooks.prompt(f"the \x1b[31m{WORD}\x1b[0m mérger")
    hooks.read(f"docs/{phrase}.md")
    hippo.run("remember", f"The {phrase} closes in May.", "--title", phrase)
    hippo.run("context", "--task", f"when does the {phrase} close")
    hippo.run("recall", phrase)
    next(path for path in hippo.cwd.glob("notes/*") if path != studio.note).unlink()
    proposal = {**fix(quote=f"holds for 35 minutes. So says the {phrase}"), "reason": phrase}
    studio.script(proposal, review=[{"verdict": "confirm", "notes": phrase}])
    studio.dream("--dry-run")
    assert holders(hippo.cwd / ".hippo" / "review", WORD)
    hippo.run("review", "accept", *(item["id"] for item in studio.pending()))
    hippo.run("sync", shared)
    places = (hippo.home, hippo.cwd, shared, hippo.scratch / "tmp")
    planted = {path.partition("/")[0] for path in holders(hippo.home, WORD) + holders(hippo.cwd / ".hippo", WORD)}
    assert planted >= {"archive.sqlite", "sessions", "receipts", "reports"}
    hippo.run("forget", "--phrase", phrase.upper(), "--yes", cwd=hippo.scratch)
    hippo.run("sync", shared)
    assert [holders(place, WORD) for place in places] == [[]] * len(places)
    assert list(said(hippo).values()) == ["an innocent turn on that branch"]


def test_a_title_does_not_come_back_through_a_fork(hippo):
    def fork(log, name):
        return Claude(hippo, name).append(*({**record, "sessionId": name} for record in log.records)).user("go on")

    told = Claude(hippo, "told").user(WORD).append({"type": "ai-title", "sessionId": "told", "aiTitle": "Paraphrased"})
    titled = Claude(hippo, "titled").user("plain").append({"type": "ai-title", "sessionId": "titled", "aiTitle": WORD})
    fork(told, "before")
    hippo.run("forget", "--phrase", WORD, "--yes")
    fork(told, "after")
    fork(titled, "after-too")
    assert {each["title"] for each in hippo.json("sessions")["sessions"]} == {"go on", "plain"}
    assert holders(hippo.home, WORD) == holders(hippo.home, "paraphrased") == []


def test_codex_subagents_and_reviews_go_with_their_session(hippo):
    def child(name, parent, **options):
        return Codex(hippo, name, source={"subagent": {"thread_spawn": {"parent_thread_id": parent}}}, **options)

    Codex(hippo, "main").user("the task")
    child("helper", "main", cwd="/srv/elsewhere").user(WORD)
    child("review", "helper").user(f"It said {WORD}")
    assert hippo.json("forget", "--session", "main", "--yes")["turns"] == 3
    child("later", "review").user(WORD)
    assert said(hippo) == {} and holders(hippo.home, WORD) == []


def test_a_forgotten_session_that_goes_on_has_no_prompt_recorded(hippo):
    Claude(hippo).user("hello")
    make_workspace(hippo).run("forget", "--session", "s1", "--yes")
    Session(hippo, "claude-code", "s1", "--deadline=0").prompt(f"more about {WORD}")
    assert holders(hippo.cwd, WORD) == holders(hippo.home, WORD) == []


@pytest.mark.parametrize("target", [("--project", "."), ("--session", "unarch")])
def test_a_record_goes_although_its_transcript_was_never_archived(hippo, target):
    Session(make_workspace(hippo), "claude-code", "unarchived", "--deadline=0").prompt(f"about {WORD}")
    assert holders(hippo.cwd, WORD)
    hippo.run("forget", *target, "--yes")
    assert holders(hippo.cwd, WORD) == []


def test_a_project_takes_the_records_in_the_clones_that_it_lists(hippo):
    Session(make_workspace(hippo), "claude-code", "unarchived", "--deadline=0").prompt(f"about {WORD}")
    repository(hippo.cwd)
    other = clone(hippo, "other")
    Claude(hippo, cwd=hippo.cwd).user("archived")
    assert str(hippo.cwd) in hippo.run("forget", "--project", other, "--yes", cwd=other).stdout
    assert holders(hippo.cwd / ".hippo", WORD) == []


def test_a_workspace_that_has_moved_is_found_after_an_ingest_there(hippo):
    Session(make_workspace(hippo), "claude-code", "s1", "--deadline=0").prompt(f"about {WORD}")
    moved = hippo.cwd.rename(hippo.scratch / "moved")
    hippo.run("ingest", "--no-vectors", cwd=moved)
    assert holders(moved, WORD)
    hippo.run("forget", "--phrase", WORD, "--yes", cwd=hippo.scratch)
    assert holders(moved, WORD) == []


def test_reading_a_forgotten_session_again_leaves_no_trace_of_its_branch(hippo):
    Claude(hippo, gitBranch=WORD).user("hello")
    hippo.run("forget", "--session", "s1", "--yes")
    ingest(hippo, "--full")
    assert holders(hippo.home, WORD) == []
