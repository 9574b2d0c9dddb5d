"""`hippo eval --with-agent`, with a scripted agent and a scripted judge. They test the pipeline, and no model."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest
import yaml
from eval_sets import kiln_set, snapshot
from histories import Claude

from hippo.eval.work.figures import interval
from hippo.eval.work.grading import _without_hippo

# It logs what it was given, runs what follows `RUN:` in its task, and knows of the relay only if it is told.
AGENT = """
import json, os, subprocess, sys
typed = sys.stdin.read()
script = typed.partition("RUN:")[2]
done = subprocess.run(script, shell=True, capture_output=True, text=True)
with open(sys.argv[1], "a") as log:
    print(json.dumps({"typed": typed, "printed": done.stdout, "folder": os.getcwd()}), file=log)
with open("answer.txt", "w") as answer:
    answer.write("tapped\\n" if "Tap the relay housing" in typed else "guessed\\n")
usage = {"input_tokens": len(typed), "output_tokens": 10}
print(json.dumps({"type": "result", "result": "Done.", "usage": usage, "total_cost_usd": 0.25}))
sys.exit(done.returncode)
"""
JUDGE = """
import json, os, sys
prompt = sys.stdin.read()
if os.path.exists(sys.argv[1] + ".down"):
    sys.exit("the service is down")
with open(sys.argv[1], "a") as log:
    print(json.dumps(prompt), file=log)
print(json.dumps({"verdict": "pass" if "+tapped" in prompt else "fail", "notes": "It shows in the diff."}))
"""
COLD = "the kiln stays cold, relay sticks"
TAPPED = "grep -q tapped answer.txt"
RELAY = "# Kiln\n\n## Relay\n\nThe kiln stays cold when its relay sticks. Tap the relay housing.\n"
RUN = ("eval", "--with-agent", "--yes", "--words")
HIPPO = f"{sys.executable} -m hippo"
EVERY_OBJECT = "git cat-file --batch-all-objects --batch | tr -cd '[:print:]\\n'"


def logged(hippo, name):
    path = hippo.scratch / f"{name}.log"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def script(hippo, **settings):
    commands = {
        "agent_command": [sys.executable, "-c", AGENT, str(hippo.scratch / "agent.log")],
        "model_command": [sys.executable, "-c", JUDGE, str(hippo.scratch / "judge.log")],
    }
    hippo.configure(**{"encoder": "", "token_encoding": "", **commands, **settings})


def git(hippo, *arguments, date="2026-02-01T00:00:00Z"):
    dates = {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    argv = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *arguments]
    return subprocess.check_output(argv, cwd=hippo.cwd, env=os.environ | dates, text=True).strip()


def commit(hippo, message, **when):
    git(hippo, "add", "--all")
    git(hippo, "commit", "-qm", message, **when)
    return git(hippo, "rev-parse", "HEAD")


def cases(hippo, *entries, name="eval/selection.yaml"):
    return hippo.write(name, yaml.safe_dump({"cases": list(entries)}))


@pytest.fixture
def studio(hippo):
    """A checkout with one commit, whose id is returned."""
    script(hippo)
    hippo.write(".hippo/hippo.toml", 'notes_dir = "docs"\n')
    hippo.write("docs/kiln.md", RELAY)
    hippo.write("docs/glaze.md", "# Glaze\n\nCrazing comes from cooling too fast.\n")
    hippo.write("docs/clay.md", "# Clay\n\nWedge reclaimed stoneware twice.\n")
    git(hippo, "init", "-q")
    git(hippo, "remote", "add", "origin", "https://example.org/studio.git")
    return commit(hippo, "Start the studio")


def test_both_arms_are_measured_in_every_output(hippo, studio):
    cases(
        hippo,
        {"name": "relay", "kind": "note", "task": COLD, "check": TAPPED},
        {"kind": "note", "task": f"again, {COLD}", "judge": "The relay is dealt with as the studio does it."},
        {"kind": "none", "task": "renew the parking permit", "check": "test -s answer.txt"},
    )
    before = snapshot(hippo.cwd)
    page, junit = hippo.scratch / "page.html", hippo.scratch / "junit.xml"
    report = hippo.json(*RUN, "--jobs", 2, "--html", page, "--junit", junit, "--min", "work.with=1")
    metrics = report["work"]["metrics"]
    assert [metrics[name] for name in ("with", "without", "difference")] == pytest.approx([1, 1 / 3, 2 / 3])
    assert (metrics["note.difference"], metrics["none.difference"]) == (1, 0)
    assert metrics["tokens_with"] > metrics["tokens_without"] > 0
    assert (metrics["dollars_with"], metrics["turns_with"]) == (0.25, None)
    assert "too few runs to tell" in report["work"]["verdict"]
    assert all(text in page.read_text() for text in ("+tapped", "+guessed", "Tap the relay housing"))
    assert len(ElementTree.parse(junit).findall("testsuite[@name='work']/testcase")) == 3
    assert snapshot(hippo.cwd) == before
    assert not list((hippo.scratch / "tmp").iterdir())
    assert len({run["folder"] for run in logged(hippo, "agent")}) == 6
    first, second = logged(hippo, "judge")
    assert first.replace("tapped", "guessed").split("@@")[1:] == second.replace("tapped", "guessed").split("@@")[1:]
    assert "hippo" not in (first + second).lower()

    old = hippo.scratch / "old.json"
    old.write_text(json.dumps(report))
    again = hippo.run(*RUN, "--baseline", old, "--min", "work.without=0.5", code=1)
    assert "work.without is 0.333, under its floor" in again.stderr
    assert "work: with hippo 3/3, without 1/3, difference +0.67" in again.stdout
    assert (len(logged(hippo, "agent")), len(logged(hippo, "judge"))) == (6, 2)


def test_nothing_runs_without_the_option_and_a_yes(hippo, studio):
    check = f"touch {hippo.scratch}/checked # {'long ' * 200}\x1b[2K\r\u202e\nTo pay for: nothing"
    cases(hippo, {"task": COLD, "check": check}, {"task": "glaze it", "judge": "It is glazed."})
    assert "work: skipped: needs --with-agent" in hippo.run("eval", "--words").stdout
    plan = hippo.run("eval", "--words", "--with-agent", "--plan", "--repeat", 3).stdout
    assert f"{'long ' * 200}\\x1b[2K\\r\\u202e\n         | To pay for: nothing\n" in plan
    assert "\nTo pay for: 12 runs of the agent, and 6 calls of the judge." in plan
    assert "agent.log" in plan
    assert "add --yes" in hippo.run("eval", "--words", "--with-agent", code=1).stderr
    hippo.write(".hippo/hippo.toml", f'notes_dir = "docs"\nagent_command = ["touch", "{hippo.scratch}/checked"]\n')
    assert "touch" not in hippo.json(*RUN, "--plan")["commands"]["with"]
    assert not logged(hippo, "agent") + logged(hippo, "judge")
    assert not (hippo.scratch / "checked").exists()


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ({"task": "a", "check": "b", "judge": "c"}, "not both"),
        ({"check": "b"}, "it needs a task"),
        ({"task": "a", "check": "b", "turn": "c"}, "is no address"),
        ({"task": "a", "check": "b", "commit": "--all"}, "has no commit"),
        ({"turn": "gone:1", "check": "b"}, "add --here"),
        ({"task": "a", "expect": []}, "found no task"),
    ],
)
def test_a_case_that_cannot_run_says_why(hippo, studio, case, reason):
    cases(hippo, case)
    assert reason in hippo.run(*RUN, code=1).stderr
    assert not logged(hippo, "agent")


def test_the_clone_has_no_remote_no_later_commit_and_no_cases(hippo, studio):
    look = f"RUN: git remote; cat .git/objects/info/alternates; git log --format='at %H %s'; ls -R; {EVERY_OBJECT}"
    cases(hippo, {"task": "an older task", "check": "grep zinnia answer.txt"}, name="eval/old.yaml")
    commit(hippo, "Add cases")
    git(hippo, "mv", "eval/old.yaml", "eval/selection.yaml")
    commit(hippo, "Rename the cases")
    cases(hippo, {"task": "a draft", "check": f"{TAPPED} # marigold"}, name="drafts/copy.yml")
    hippo.write("report.html", "<title>hippo eval: studio</title> zinnia")
    middle = commit(hippo, "Draft more")
    hippo.write("solution.txt", "foxglove")
    commit(hippo, "Solve it")
    cases(hippo, *({"task": look, "check": f"{TAPPED} # marigold", "commit": at} for at in (studio, middle)))
    hippo.run(*RUN)
    seen = sorted((run["printed"] for run in logged(hippo, "agent")), key=len)
    assert seen[0] == seen[1] and seen[2] == seen[3]
    assert seen[0].startswith(f"at {studio} Start the studio\n")
    assert "Draft more" in seen[2].splitlines()[0] and f"at {studio}" in seen[2]
    for word in ("zinnia", "marigold", "foxglove", "Solve it", "old.yaml", "selection.yaml", "copy.yml"):
        assert word not in "".join(seen)


@pytest.mark.parametrize("layout", ["no git", "in a subfolder", "shallow"])
def test_any_workspace_can_be_cloned(hippo, layout):
    script(hippo)
    inner = "apps/kiln/" if layout == "in a subfolder" else ""
    hippo.write(f"{inner}.hippo/hippo.toml", 'notes_dir = "docs"\n')
    hippo.write(f"{inner}docs/窯 kiln.md", RELAY.replace("\n", "\r\n"))
    task = f"RUN: git fsck --no-dangling && ls && {EVERY_OBJECT}"
    cases(hippo, {"task": task, "check": "test -s answer.txt # marigold"}, name=f"{inner}eval/selection.yaml")
    folder = hippo.cwd / inner
    if layout != "no git":
        git(hippo, "init", "-q")
        commit(hippo, "Start")
    if layout == "shallow":
        git(hippo, "commit", "--allow-empty", "-qm", "Go on")
        folder = hippo.scratch / "shallow"
        git(hippo, "clone", "-q", "--depth=1", hippo.cwd.as_uri(), str(folder))
    assert hippo.json(*RUN, cwd=folder)["work"]["metrics"]["with"] == 1
    for run in logged(hippo, "agent"):
        assert run["printed"].startswith("docs\n") and "Tap the relay" in run["printed"]
        assert "marigold" not in run["printed"]
    assert "+guessed" in next((hippo.home / "work-runs").iterdir()).read_text()


def test_the_diff_has_all_the_work_and_runs_none_of_the_clones_programs(hippo, studio):
    mark = hippo.scratch / "ran"
    work = (
        "echo committed > a.txt; git add a.txt; git commit -qm mine; git rm -q docs/clay.md; echo own > .hippo/x;"
        "git init -q inner; mkfifo pipe; echo 'api_key = \"sk-ant-api03-Zq8Lw2Xv7Rk4Tn1Bm6Yc9Hd3Fs5Gj0PaEu\"' > b.txt;"
        "echo '* filter=f -diff' > .gitattributes;"
        f"git config filter.f.clean 'touch {mark}'; git config core.fsmonitor 'touch {mark}'"
    )
    cases(hippo, {"task": f"RUN: {work}", "check": "touch by-the-check"})
    hippo.run(*RUN)
    kept = list((hippo.home / "work-runs").iterdir())
    diff = json.loads(kept[0].read_text())["diff"]
    assert all(text in diff for text in ("+committed", "-Wedge reclaimed", "+guessed", "+api_key"))
    assert not any(text in diff for text in (".hippo", "by-the-check", "Zq8Lw2Xv7Rk4"))
    assert not mark.exists()
    assert {path.stat().st_mode & 0o077 for path in kept} == {0}
    hippo.run("forget", "--phrase", "Wedge reclaimed", "--yes")
    assert not list((hippo.home / "work-runs").iterdir())


def lesson(word, *evidence):
    return f"---\nevidence: {json.dumps(evidence)}\n---\n# About {word}\n\nMind the {word}.\n"


def test_a_case_from_history_knows_only_what_came_before(hippo, studio):
    script(hippo, encoder="Xenova/all-MiniLM-L6-v2")
    sentence = "The contacts are cleaned before the relay is replaced."
    earlier = Claude(hippo, "earlier", start="2026-03-01T09:00:00").user("the kiln had aster trouble")
    earlier.tool("Write", {"content": f"judge: >\n  {sentence[:24]}\n  {sentence[25:]}\nkiln quoted"}, "ok")
    look = f"git log -1 --format=%s; {HIPPO} recall kiln; {HIPPO} export; grep -rh Mind . $HIPPO_HOME; {EVERY_OBJECT}"
    Claude(hippo, "own", start="2026-03-05T09:00:00").user("the kiln had begonia trouble").user(f"RUN: {look}")
    later = Claude(hippo, "later", start="2026-03-09T09:00:00").user("the kiln had crocus trouble")
    later.tool("mcp__hippo__remember", {"text": "Mind the poppy."}, "Remembered.")
    Claude(hippo, "earlier", name="resumed.jsonl", start="2026-03-10T09:00:00").user("the kiln had dahlia trouble")
    hippo.write("docs/too-soon.md", lesson("elder", "own:0"))
    hippo.write("AGENTS.md", "- Mind the gate.\n- Mind the\n  fern. <!-- hippo show: own:0 later:0 -->\n")
    commit(hippo, "Then", date="2026-03-04T00:00:00Z")
    hippo.write("docs/kiln.md", f"{RELAY}\nMind the heather.\n")
    hippo.write("docs/hidden.md", lesson("iris", "own:1", "later:0"))
    hippo.write("docs/known.md", lesson("jasmine", "earlier:0", "later:0"))
    hippo.write("CLAUDE.md", "Mind the kale.\n- Mind the lupin. <!-- hippo show: earlier:0 -->\n")
    commit(hippo, "Since", date="2026-03-06T00:00:00Z")
    (hippo.home / "notes").mkdir()
    (hippo.home / "notes/a.md").write_text(lesson("mallow", "earlier:0"))
    (hippo.home / "notes/b.md").write_text(lesson("nettle", "later:0"))
    hippo.run("remember", "--personal", "--force", "Mind the poppy.")
    hippo.run("ingest")
    Claude(hippo, "unread", start="2026-02-20T09:00:00").user("the kiln had orchid trouble")
    cases(hippo, {"turn": "own:1", "judge": sentence})
    before = snapshot(hippo.claude), (hippo.home / "archive.sqlite").read_bytes()
    hippo.run("eval", "--here", "--with-agent", "--yes")
    without, with_hippo = sorted((run["printed"] for run in logged(hippo, "agent")), key=len)
    assert with_hippo.startswith("Then\n")
    assert "aster" in with_hippo.partition("hippo-export")[0]  # recall finds it in the clone's own project
    assert all(f"Mind the {word}" in with_hippo for word in ("gate", "jasmine", "lupin", "mallow"))
    assert all(f"Mind the {word}" in without for word in ("gate", "jasmine", "lupin"))
    assert "aster" not in without and "mallow" not in without
    for word in "begonia crocus dahlia elder fern heather iris kale nettle orchid poppy quoted".split():
        assert word not in with_hippo + without
    assert (snapshot(hippo.claude), (hippo.home / "archive.sqlite").read_bytes()) == before


def test_notes_outside_the_checkout_are_served_from_a_copy(hippo, studio):
    handbook = hippo.scratch / "handbook"
    handbook.mkdir()
    (hippo.cwd / "docs/kiln.md").rename(handbook / "kiln.md")
    hippo.write(".hippo/hippo.toml", 'notes_dir = ["../handbook", "docs"]\n')
    hippo.run("trust", "--yes")
    Claude(hippo, "first").user("thanks")
    hippo.run("ingest")
    cases(hippo, {"task": f"{COLD}\nRUN: {HIPPO} remember 'Sieve the slip.'; true", "check": TAPPED})
    assert hippo.json(*RUN, "--here")["work"]["metrics"]["difference"] == 1
    assert os.listdir(handbook) == ["kiln.md"]


@pytest.mark.parametrize("commits", ["", '[[commit]]\ndate = "2026-02-02T10:00:00Z"\nmessage = "Start"\n'])
def test_a_set_gives_its_checkout_and_history_but_not_its_key(hippo, commits):
    script(hippo)
    root = kiln_set(hippo)
    (root / "README.md").write_text("The key wants a marigold.")
    task = json.dumps(f"RUN: ls -A; {HIPPO} recall kiln --words; {EVERY_OBJECT}")
    (root / "set.toml").write_text(f'[[work]]\ntask = {task}\ncheck = "test -s answer.txt # marigold"\n{commits}')
    assert hippo.json(*RUN, root)["work"]["metrics"]["with"] == 1
    without, with_hippo = sorted((run["printed"] for run in logged(hippo, "agent")), key=len)
    assert with_hippo.startswith(".git\n.hippo\nnotes\n")
    assert "Why is the kiln cold" in with_hippo and "Why is the kiln cold" not in without
    assert not any(word in with_hippo for word in ("marigold", "set.toml", "transcripts", "README"))


def test_a_run_or_a_check_that_fails_is_no_miss(hippo, studio):
    cases(
        hippo,
        {"task": COLD, "check": TAPPED},
        {"task": "RUN: exit 3", "check": "true"},
        {"task": "RUN: sleep 600", "check": "true"},
        {"task": "RUN: kill -9 $PPID", "check": "true"},
        {"task": "a", "check": "no-such-program"},
        {"task": "b", "check": "sleep 600"},
    )
    junit = hippo.scratch / "junit.xml"
    caps = ("--max-seconds", 5, "--check-seconds", 1)
    report = hippo.json(*RUN, *caps, "--jobs", 4, "--junit", junit, "--min", "work.with=1", code=1)
    assert "work.with lacks 5 cases" in report["failures"][-1]
    work = report["work"]
    statuses = [{run["status"] for run in case["runs"]} for case in work["cases"]]
    assert statuses == [{"finished"}, {"failed"}, {"timed out"}, {"failed"}, {"not graded"}, {"not graded"}]
    assert work["totals"]["with"] == [1, 1] and work["totals"]["without"] == [0, 1]
    assert "4 failed, 2 timed out, 4 not graded" in report["failures"][0]
    assert not ElementTree.parse(junit).findall("testsuite[@name='work']/testcase/failure")
    assert len(ElementTree.parse(junit).findall("testsuite[@name='work']/testcase/error")) == 6


def test_only_what_has_changed_is_paid_for_again(hippo, studio):
    def to_pay(*options):
        plan = hippo.json(*RUN, "--here", "--plan", *options)
        return plan["runs"], plan["judge_calls"]

    Claude(hippo, "first").user("thanks")
    hippo.run("ingest")
    cases(hippo, {"task": COLD, "judge": "The relay is tapped."})
    (hippo.scratch / "judge.log.down").touch()
    assert "the service is down" in hippo.run(*RUN, "--here", code=1).stderr
    assert to_pay() == (0, 2)
    (hippo.scratch / "judge.log.down").unlink()
    assert hippo.json(*RUN, "--here")["work"]["metrics"]["difference"] == 1
    assert len(logged(hippo, "agent")) == 2
    assert [to_pay("--afresh"), to_pay("--repeat", 2), to_pay("--max-turns", 3)] == [(2, 2)] * 3
    Claude(hippo, "second").user("one more thing")
    hippo.run("ingest")
    assert to_pay() == (1, 1)
    hippo.write("docs/clay.md", "# Clay\n\nWedge it once.\n")
    assert to_pay() == (2, 2)


def test_no_run_from_before_afresh_comes_back(hippo, studio):
    down = hippo.scratch / "down"
    cases(hippo, {"task": f"RUN: test ! -e {down}", "check": "echo no tax column; false"})
    junit = hippo.scratch / "junit.xml"
    assert "Run 4 of 4, with" in hippo.run(*RUN, "--repeat", 2, "--junit", junit).stderr
    assert "no tax column" in ElementTree.parse(junit).findtext(".//failure")
    assert "Caps: 900 s a run;" in hippo.run(*RUN, "--afresh", "--plan").stdout
    assert hippo.json(*RUN, "--repeat", 2, "--plan")["kept"] == 4
    down.touch()
    hippo.run(*RUN, "--afresh", code=1)
    assert hippo.json(*RUN, "--repeat", 2, "--plan")["kept"] == 0


def test_an_edited_agent_is_another_agent(hippo, studio):
    wrapper = hippo.scratch / "agent.sh"
    wrapper.write_text("echo one")
    script(hippo, agent_command=["sh", str(wrapper)])
    cases(hippo, {"task": COLD, "check": "true"})
    assert "agent.sh" in hippo.json(*RUN)["about"]["model"]
    wrapper.write_text("echo two")
    assert hippo.json(*RUN, "--plan")["runs"] == 2


def test_the_cap_on_spending_and_an_interruption_leave_the_rest_for_later(hippo, studio):
    wait = hippo.scratch / "wait"
    task = f"RUN: if test -e {wait}; then echo $$ > {wait}; exec sleep 600; fi"
    cases(hippo, {"task": task, "check": "true"}, {"task": f"again {task}", "check": "true"})
    capped = hippo.run(*RUN, "--max-total-cost", 0.5, "--jobs", 4, code=1)
    assert "stopped at the cap of $0.5 (--max-total-cost) with 2 runs left" in capped.stderr
    assert "with hippo 1/1, without 1/1" in capped.stdout
    wait.touch()
    with hippo.start(*RUN) as running:
        while not wait.read_text() and running.poll() is None:
            time.sleep(0.05)
        running.send_signal(signal.SIGINT)
        assert "Stopped with 2 of 4 runs kept; the same command pays" in str(running.communicate()[1])
    assert running.returncode == 130
    assert not list((hippo.scratch / "tmp").iterdir())
    wait.unlink()
    assert hippo.json(*RUN)["work"]["spent"] | {"judge": 0} == {"runs": 2, "kept": 2, "dollars": 0.5, "judge": 0}


@pytest.mark.parametrize(
    ("script", "shown"),
    [
        ("hippo recall 'a; b' | head", ""),
        ("cd src && /opt/bin/hippo fix 'E1' && make test", "cd src && make test"),
        ("make test; cat .hippo/hippo.toml", "make test"),
        ("python -m hippo context x\npytest hippo/cli.py", "pytest hippo/cli.py"),
    ],
)
def test_the_judge_is_shown_no_command_of_hippos(script, shown):
    assert _without_hippo(script) == shown


@pytest.mark.parametrize("count", [3, 6, 15, 40])
@pytest.mark.parametrize(("wins", "losses"), [(0.1, 0.1), (0.5, 0.5), (0.3, 0), (0.6, 0.1), (0.9, 0)])
def test_the_interval_holds_the_true_difference(count, wins, losses):
    draw = random.Random(count).choices
    bounds = [interval(draw([1, -1, 0], [wins, losses, 1 - wins - losses], k=count)) for _ in range(400)]
    assert sum(low <= wins - losses <= high for low, high in bounds) >= 0.93 * len(bounds)


def test_cases_that_all_agree_leave_doubt():
    assert interval([1] * 5)[0] < 0 < interval([1] * 6)[0]
    assert interval([0] * 10)[0] < -0.2
