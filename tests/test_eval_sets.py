"""`hippo eval SET`, on a tiny set about a kiln."""

import json
import os
import re
import shutil
import signal
import time
from xml.etree import ElementTree

import pytest
import pytrec_eval
from eval_sets import KEY, kiln_set, snapshot, summary
from histories import FIXTURES


@pytest.fixture
def kiln(hippo):
    return kiln_set(hippo)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_summary_counts_what_the_key_says(hippo, kiln):
    assert summary(hippo.run("eval", kiln, "--words")) == [
        "context: found 2/3, precision 2/3, complete 1/2, quiet 1/2",
        "recall: hit@1 2/3, hit@5 2/3, hit@20 2/3, mrr 0.67 (verbatim 1/1, tool 1/1, paraphrase 0/1)",
        "dreaming: skipped: needs --with-model",
    ]


def test_json_gives_the_hits_and_why_each_miss_missed(hippo, kiln):
    report = hippo.json("eval", kiln, "--words")
    assert [case["hits"][:1] for case in report["recall"]["cases"]] == [["s-01:1"], ["s-01:3"], []]
    assert report["recall"]["cases"][2]["misses"][0]["reason"] == "never found"
    assert report["context"]["cases"][1]["misses"][0]["reason"] == "out of scope"  # the entry note
    assert report["context"]["metrics"]["found"] == pytest.approx(2 / 3)
    assert (report["about"]["encoder"], report["about"]["token_counter"]) == ("none (words alone)", "estimate")
    tight = hippo.json("eval", kiln, "--words", "--budget", "5")
    assert tight["context"]["cases"][0]["misses"][0]["reason"] == "over budget"


def test_the_best_ranked_of_several_expected_turns_gives_the_rank(hippo, kiln):
    edit(kiln / "set.toml", 'expected = [{ session = "s-01", ordinal = 1 }', 'expected = ["s-01:0", "s-01:1"')
    assert hippo.json("eval", kiln, "--words")["recall"]["cases"][0]["rank"] == 1


def test_eval_ranks_as_the_commands_do(hippo, kiln):
    report = hippo.json("eval", kiln)
    hippo.run("init", cwd=kiln)
    hippo.run("ingest", kiln / "transcripts", cwd=kiln)
    query, task = report["recall"]["cases"][2], report["context"]["cases"][0]
    assert query["hits"] == [f"{hit['session']}:{hit['ordinal']}" for hit in hippo.hits(query["question"])] != []
    listed = hippo.json("context", "--task", task["question"], cwd=kiln)["notes"]
    assert task["hits"] == [note["path"] for note in listed] != []


def test_a_report_is_the_same_wherever_the_set_lies_and_its_hash_follows_names_and_contents(hippo, kiln):
    copy = shutil.copytree(kiln, hippo.scratch / "élse where [1]" / kiln.name)
    first, second = (re.sub(r"started: .*", "", hippo.run("eval", folder).stdout) for folder in (kiln, copy))
    assert first == second
    hashes = set()
    for change in (
        lambda: None,
        lambda: edit(copy / "notes/Firing.md", "Bisque", "# Bisque"),
        lambda: (copy / "transcripts/deep/s-01.jsonl").rename(copy / "transcripts/s-01.jsonl"),
    ):
        change()
        hashes.add(hippo.json("eval", copy, "--words")["about"]["hash"])
    assert len(hashes) == 3


def test_a_bare_eval_runs_the_shipped_set(hippo):
    assert (
        hippo.json("eval", "--words")["about"]["hash"]
        == hippo.json("eval", FIXTURES / "eval", "--words")["about"]["hash"]
    )


def test_eval_leaves_nothing_behind_and_reads_no_settings(hippo, kiln):
    hippo.run("init")
    (hippo.home / "config.toml").write_text("this is not TOML")
    before = snapshot(hippo.scratch)
    hippo.run("eval", kiln)
    assert snapshot(hippo.scratch) == before
    edit(kiln / "set.toml", "ordinal = 3", "ordinal = 99")
    before = snapshot(hippo.scratch)
    hippo.run("eval", kiln, code=1)
    assert snapshot(hippo.scratch) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("stage", ["*", "*/home/words", "*/home/vectors"])
def test_a_signal_leaves_nothing_behind(hippo, stop, stage):
    child = hippo.start("eval", FIXTURES / "eval")
    while not any((hippo.scratch / "tmp").glob(f"hippo-eval-{stage}")):
        assert child.poll() is None
        time.sleep(0.002)
    child.send_signal(stop)
    out, err = child.communicate(timeout=120)
    assert (child.returncode, out, "Traceback" in err) == (128 + stop, "", False)
    assert os.listdir(hippo.scratch / "tmp") == []


def test_a_signal_ends_hippo_though_a_thread_is_never_told_to_stop(hippo):
    stuck = "import threading\nthreading.Thread(target=threading.Event().wait).start()"
    env = os.environ | {"PYTHONPATH": str(hippo.write("stuck/sitecustomize.py", stuck).parent)}
    child = hippo.start("eval", FIXTURES / "eval", env=env)
    try:
        while not any((hippo.scratch / "tmp").glob("hippo-eval-*")):
            assert child.poll() is None
            time.sleep(0.002)
        child.terminate()
        child.communicate(timeout=60)
    finally:
        child.kill()
    assert (child.returncode, os.listdir(hippo.scratch / "tmp")) == (128 + signal.SIGTERM, [])


def test_an_invalid_set_gives_every_reason_and_no_report(hippo, kiln):
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0" + "k1L2m3N4o5P6q7R8"
    (hippo.scratch / "outside.md").write_text("# Outside")
    (kiln / "notes/Link.md").symlink_to(hippo.scratch / "outside.md")
    (kiln / "notes/Keys.md").write_text(f"# Keys\n{secret}\n")
    (kiln / "sessions/bad.json").write_text("{")
    (kiln / "transcripts/broken.jsonl").write_text("not JSON\n")
    (kiln / "transcripts/torn.jsonl").write_text('{"type": "us')
    os.mkfifo(kiln / "notes/pipe.md")
    more = """
        [[context]]
        tsak = "a"
        expected = ["notes/Kiln rely.md", "../outside.md"]
        [[recall]]
        query = "never said"
        kind = "verbatim"
        expected = [{ session = "s-01", ordinal = 0 }, "s-01:99", "s01:1"]
        [[dreaming.error]]
        note = "notes/Firing.md"
        stale = "not written"
        fixed = ["x"]
        [[dreaming.keep]]
        note = "notes/Firing.md"
        text = "nor this"
    """
    (kiln / "set.toml").write_text(KEY + more)
    result = hippo.run("eval", kiln, "--words", code=1)
    assert result.stdout == ""
    for reason in (
        "Link.md: this symlink leaves the set",
        "Keys.md: it holds a credential",
        "bad.json: it does not parse",
        f"{kiln}/transcripts/broken.jsonl: it does not parse",
        "torn.jsonl: it does not parse",
        "pipe.md: it is not a regular file",
        "unknown key 'tsak' (did you mean 'task'?)",
        "is missing (did you mean 'notes/Kiln relay.md'?)",
        "'../outside.md' leaves the set",
        "'never said' is not in its turn s-01:0",
        "s-01:99 is missing",
        "s01:1 is missing: no transcript has that session (did you mean 's-01'?)",
        "stale text 'not written' is not in notes/Firing.md",
        "kept text 'nor this' is not in notes/Firing.md",
        "the 14 reasons",
    ):
        assert reason in result.stderr
    assert secret not in result.stderr


@pytest.mark.parametrize(
    ("key", "reason"),
    [
        ("[[context", "not valid TOML"),
        ("context = 3", "must be a list of tables"),
        ("[[context]]\ntask = 3\nexpected = []", "task must be text"),
        ("[[context]]\ntask = 'a'", "'expected' is missing"),
        ("[[recall]]\nquery = 'a'\nexpected = [{session = 's-01', ordinal = -1}]", "whole number"),
        ("[[recall]]\nquery = 'a'\nexpected = [4]", "must list turns"),
        ("[dreaming]\nnow = '01/02/2026'", "not a clear time"),
        ("entry_note = '/etc/hostname'", "leaves the set"),
    ],
)
def test_a_malformed_key_names_its_fault(hippo, kiln, key, reason):
    (kiln / "set.toml").write_text(key)
    assert reason in hippo.run("eval", kiln, "--words", code=1).stderr


def test_milder_faults_are_warnings(hippo, kiln):
    (kiln / "notes/Setup.md").write_text("---\ntags: [a\n---\nSet OPENAI_API_KEY, or keep it in ~/.ssh/id_rsa.\n")
    (kiln / "notes/Alias.txt").symlink_to("Firing.md")
    (kiln / "transcripts/empty.jsonl").write_text('{"synthetic": true}\n')
    more = '[[recall]]\nquery = "relay was stuck open"\nkind = "verbatm"\nprotocol = 2\nexpected = "s-01:0"\n'
    (kiln / "set.toml").write_text(f'protocol = 1\nblurb = "mine"\n{KEY}{more}')
    result = hippo.run("eval", kiln, "--words")
    for warning in ("asked 2 times", "did you mean 'verbatim'", "unknown key 'blurb'", f"{kiln}/notes/Setup.md"):
        assert warning in result.stderr
    assert "protocol" not in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them_give_the_same_figures(hippo, kiln, encoding):
    clean = summary(hippo.run("eval", kiln, "--words"))
    edit(kiln / "set.toml", '"notes/Kiln relay.md"', r"'.\Notes\kiln relay.md'")
    edit(kiln / "set.toml", '"2026-03-08T00:00:00Z"', "2026-03-08")
    for path in kiln.rglob("*.*"):
        path.write_text(path.read_text(), encoding, newline="\r\n")
    assert summary(hippo.run("eval", kiln, "--words")) == clean


def test_a_suite_with_no_cases_is_skipped_and_questions_stay_text(hippo, kiln):
    (kiln / "set.toml").write_text('[[context]]\ntask = "a | <b> \\u001b[2J\\nrecall: hit"\nexpected = []')
    shutil.rmtree(kiln / "transcripts")
    result = hippo.run("eval", kiln, "--words", "--junit", "out.xml")
    assert summary(result)[1:] == ["recall: skipped: no cases", "dreaming: skipped: no cases"]
    assert r"a \| \<b>" in result.stdout and "\x1b" not in result.stdout
    assert ElementTree.parse(hippo.cwd / "out.xml").getroot().get("skipped") == "2"


def test_floors_take_a_sets_figures(hippo, kiln):
    hippo.run("eval", "--words", "--min", "context.found=0.6", "recall.tool.hit@1=1", kiln)
    missed = hippo.run("eval", kiln, "--words", "--min", "recall.hit@5=0.9", "--min", "dreaming.corrected=0", code=1)
    assert summary(missed) and "recall.hit@5 is 0.667, under its floor of 0.9" in missed.stderr
    assert "dreaming.corrected was not measured" in missed.stderr
    unknown = hippo.run("eval", kiln, "--words", "--min", "found=0.5", code=1)
    assert unknown.stdout == "" and "did you mean 'context.found'" in unknown.stderr


def test_a_missing_model_falls_back_and_says_so_unless_strict(hippo, kiln):
    absent = hippo.scratch / "absent"
    about = hippo.json("eval", kiln, "--encoder", absent, "--encoding", absent)["about"]
    assert (about["encoder"], about["token_counter"]) == ("none (words alone)", "estimate")
    for options in (("--encoder", absent, "--encoding", "estimate"), ("--words", "--encoding", absent)):
        result = hippo.run("eval", kiln, "--strict", *options, code=1)
        assert result.stdout == "" and "unavailable" in result.stderr
    assert "pass --encoding gpt2, or --encoding estimate" in result.stderr
    hippo.run("eval", kiln, "--strict", "--words")


def test_a_baseline_shows_what_moved(hippo, kiln):
    old = hippo.write("old.json", json.dumps(hippo.json("eval", kiln, "--words")))
    assert "No case flipped" in hippo.run("eval", kiln, "--words", "--baseline", old).stdout
    edit(kiln / "notes/Kiln relay.md", "The kiln stays cold when its relay sticks.", "Moved.")
    moved = hippo.json("eval", kiln, "--words", "--baseline", old, "--budget", "5")["baseline"]
    assert [line.partition(":")[0] for line in moved["differences"]] == ["the hashes differ", "the budget differs"]
    assert moved["suites"]["context"]["metrics"]["found"]["change"] == pytest.approx(-2 / 3)
    assert moved["suites"]["recall"]["cases"] == []
    text = hippo.run("eval", kiln, "--baseline", old, "--budget", "5").stdout
    assert all(part in text for part in ("the encoder differs", "now fails", "within noise"))
    assert "not an eval report" in hippo.run("eval", kiln, "--baseline", hippo.write("x.json", "[]"), code=1).stderr


def test_junit_and_trec_files_give_the_reports_figures(hippo, kiln):
    report = hippo.json("eval", kiln, "--words", "--junit", "ci/eval.xml", "--trec", "trec", "--min", "recall.mrr=0.1")
    top = ElementTree.parse(hippo.cwd / "ci/eval.xml").getroot()
    assert [top.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["12", "3", "0", "4"]
    qrels = pytrec_eval.parse_qrel((hippo.cwd / "trec/qrels.txt").read_text().splitlines())
    run = pytrec_eval.parse_run((hippo.cwd / "trec/run.txt").read_text().splitlines())
    scores = pytrec_eval.RelevanceEvaluator(qrels, {"recip_rank"}).evaluate(run)
    ranks = [score["recip_rank"] for topic, score in scores.items() if topic.startswith("recall")]
    assert sum(ranks) / 3 == pytest.approx(report["recall"]["metrics"]["mrr"])
    assert scores["context-1"]["recip_rank"] == 1
