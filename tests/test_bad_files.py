"""A wrong type or value in any file that hippo reads, or a full disk, costs one line that names the file."""

import copy
import gc
import json
import random
import resource
import sys
import tomllib

import pytest
import tomli_w
from agent_events import Session
from dreams import SAID, Studio

from hippo.cli.main import main
from hippo.settings.config import Config, Workspace

ODD = [
    *(True, 0, -1, 2**62, 10**400, 1.5, float("inf"), float("nan")),
    *("", " ", "x", "..", "/", "~nobody/x", "a\nb", "\0", "[", "**/" * 50, "é" * 5000, "9" * 5000, "²"),
    *([], [1], [""], [[]], [{}], ["~nobody"], ["a" * 5000], {}, {"a": 1}, {"a": [1]}, {"a": "b"}),
]
NOT_IN_TOML = [None, [None], "\ud800", ["\ud800"]]
FRONTMATTER_KEYS = "id title scope paths globs applyTo alwaysApply repo status kind teams tags aliases score sources"
READING = [["context", "--words", "--task", "glaze firing", "--path", "a.py"], ["doctor"], ["trust", "--yes"]]


@pytest.fixture
def run(hippo, monkeypatch, capsys):
    """Runs a command in this process, as there are thousands to run. Any exception but an exit fails the test."""
    monkeypatch.chdir(hippo.cwd)
    thresholds = gc.get_threshold()

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["hippo", *words])
        try:
            main()
        except SystemExit as leaving:
            return leaving.code, *capsys.readouterr()
        return 0, *capsys.readouterr()

    yield run
    gc.set_threshold(*thresholds)
    gc.unfreeze()


def with_one_odd_value(value, rng):
    """A copy of some JSON in which one value, at any depth, is replaced or removed."""
    root = [copy.deepcopy(value)]
    places, pending = [], [root]
    while pending:
        parent = pending.pop()
        keys = list(parent) if isinstance(parent, dict) else range(len(parent))
        places += [(parent, key) for key in keys]
        pending += [parent[key] for key in keys if isinstance(parent[key], list | dict)]
    parent, key = rng.choice(places)
    parent[key] = rng.choice(ODD + NOT_IN_TOML)
    if parent is not root and rng.random() < 0.1:
        del parent[key]
    return root[0]


def assert_named(result, file, change):
    code, stdout, stderr = result
    errors = [line for line in stderr.splitlines() if "hippo: error:" in line]
    assert code in (0, 1, None) and len(errors) <= 1, (change, stderr)
    assert not errors or file.name in stdout + stderr, (change, stdout, stderr)


@pytest.mark.parametrize("kind", [Config, Workspace])
def test_settings(hippo, run, kind):
    Studio(hippo).session().user(SAID)
    file = hippo.home / "config.toml" if kind is Config else hippo.cwd / ".hippo/hippo.toml"
    good, rng = tomllib.loads(file.read_text()), random.Random(1)
    for key in kind._field_defaults:
        # "/" is a sound value that would have hippo search the whole machine.
        for value in rng.sample([value for value in ODD if value not in ("/", "..", "**/" * 50)], 12):
            if key == "encoder" and isinstance(value, str):  # or it would be asked for on the hub
                value = f"/{value}"
            file.write_text(tomli_w.dumps({**good, key: value}))
            for words in (READING[0], rng.choice([*READING[1:], ["ingest", "--no-vectors"], ["dream"]])):
                assert_named(run(*words), file, (key, str(value)[:40], words))


@pytest.mark.parametrize(
    ("name", "commands"),
    [
        ("project/.hippo/sessions/s1.json", ["served", "served --list", "served --json", "forget --phrase zebra -y"]),
        ("project/.hippo/dream/state.json", ["dream", "context", "doctor", "forget --phrase zebra -y"]),
        ("project/.hippo/receipts/*.json", ["revert", "revert RECEIPT", "dream", "forget --phrase zebra -y"]),
        ("hippo-home/dreamers.json", ["context", "forget --phrase zebra -y"]),
        ("hippo-home/trust.json", ["context", "trust --yes", "trust --revoke"]),
    ],
)
def test_state_and_records(hippo, run, name, commands):
    studio = Studio(hippo)
    receipt = studio.corrected()
    studio.script()
    Session(hippo).prompt(SAID)
    hippo.write(".hippo/hippo.toml", 'notes_dir = ["notes", "../model"]')
    run("trust", "--yes")
    (file,) = hippo.scratch.glob(name)
    good, note, rng = json.loads(file.read_text()), studio.note.read_bytes(), random.Random(2)
    for _ in range(80):
        odd, words = with_one_odd_value(good, rng), rng.choice(commands).replace("RECEIPT", receipt).split()
        file.write_text(json.dumps(odd))
        studio.note.write_bytes(note)
        code, _, stderr = run(*words)
        assert code in (0, 1, None) and stderr.count("hippo: error:") <= 1, (odd, stderr)
        assert "damaged" not in stderr or file.name in stderr


def test_a_wrong_type_deep_in_a_record_is_named_and_the_rest_is_kept(hippo, run):
    Studio(hippo)
    hippo.write(".hippo/sessions/s1.json", json.dumps({"id": "s1", "task": "fire it", "events": [{"paths": [1]}]}))
    code, stdout, stderr = run("served", "--json")
    assert not code and "fire it" in stdout
    assert len(stderr.splitlines()) == 1 and "s1.json: the key 'events' is damaged" in stderr and "paths[0]" in stderr


def test_frontmatter(hippo, run):
    Studio(hippo)
    hippo.write("notes/good.md", "---\nscope: '**'\n---\nWear gloves.\n")
    rng = random.Random(3)
    marks = ['"', "'", "[", "{", "*a", "&a", "!!x", "|", ">", "- ", "? ", "\n", "\t", "\n  - ", ": ", "#", "%", "\x1b"]
    for _ in range(30):
        for number in range(10):
            values = [json.dumps(rng.choice(ODD + NOT_IN_TOML)), "".join(rng.choices(marks, k=4)), "'**'"]
            keys = rng.sample([*FRONTMATTER_KEYS.split(), "review_after"], 3)
            head = "".join(f"{key}: {rng.choice(values)}\n" for key in keys)
            hippo.write(f"notes/{number}.md", f"---\n{head}---\nGlaze {number}.\n")
        code, stdout, stderr = run(*READING[0], "--budget", "100000")
        assert not code and "Wear gloves." in stdout
        assert all(".md: " in line for line in stderr.splitlines()), stderr
        run("doctor")


@pytest.mark.parametrize("words", [["init"], ["remember", "Cool overnight."], ["trust", "--yes"], ["dream"]])
def test_a_full_disk_is_one_line_that_names_a_file_and_changes_no_note(hippo, words):
    studio = Studio(hippo)
    studio.corrected()
    hippo.write(".hippo/hippo.toml", 'notes_dir = ["notes", "../model"]')
    notes = {path: path.read_bytes() for path in hippo.cwd.glob("notes/*")}
    result = hippo.run(*words, code=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8)))
    (error,) = [line for line in result.stderr.splitlines() if "hippo: error:" in line]
    assert str(hippo.scratch) in error
    assert {path: path.read_bytes() for path in hippo.cwd.glob("notes/*")} == notes
