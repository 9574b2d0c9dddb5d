"""The command that lays out the benchmarks' projects, on an invented one that is cloned from this machine."""

import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
import tomli_w

SCRIPT = Path(__file__).with_name("bench") / "lay_out.py"
SESSION = "0a1b2c3d-0000-4000-8000-000000000001"


def git(folder, *arguments):
    who = ("-c", "user.name=Tester", "-c", "user.email=tester@example.org")
    return subprocess.check_output(["git", "-C", folder, *who, *arguments], text=True).strip()


def commit(repo, files):
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)
    git(repo, "add", ".")
    git(repo, "commit", "-qm", f"Change {', '.join(files)}")
    return git(repo, "rev-parse", "HEAD")


def snapshot(*prompts):
    records = [
        {"sessionId": SESSION, "uuid": str(number), "cwd": "/home/dev/code/kiln/src", "message": {"content": text}}
        for number, text in enumerate(prompts)
    ]
    return "".join(json.dumps(record | {"timestamp": "2026-03-01T00:00:00Z"}) + "\n" for record in records)


def pointer(words, **place):
    return {**place, "length": len(words), "digest": hashlib.sha256(words.encode()).hexdigest()[:8]}


@pytest.fixture
def lay_out(scratch):
    repo, keys = scratch / "host/studio/kiln.git", scratch / "keys"
    repo.mkdir(parents=True)
    keys.mkdir()
    git(repo, "init", "-qb", "main")
    docs_at = commit(repo, {"docs/kiln.md": "Holds for 20 minutes.\n", "src/kiln.py": "HOLD = 20\n"})
    code = commit(repo, {"docs/kiln.md": "Holds for 35 minutes.\n", "docs/new.md": "", "src/kiln.py": "HOLD = 35\n"})
    commit(repo, {"src/kiln.py": "HOLD = 50\n"})
    git(repo, "switch", "-q", "--orphan", "entire/checkpoints/v1")
    said = ("Hello", "In /home/dev/code/kiln/src the relay sticks")
    snapshots = {"a": snapshot(said[0]), "b": snapshot(*said), "c": snapshot(*said, "x" * (4 << 20))}
    sessions = commit(repo, {f"{name}/full.jsonl": text for name, text in snapshots.items()})
    commit(repo, {"d/full.jsonl": snapshot(*said, "Later")})
    pins = {"kiln": {"repository": "studio/kiln", "code": code, "sessions": sessions}}
    (scratch / "projects.toml").write_text(tomli_w.dumps(pins))
    mark = pointer("relay sticks", session=SESSION, uuid="1", offset=said[1].index("relay"))
    (keys / "kiln-recall.jsonl").write_text(json.dumps({"query": "why cold", "marks": [mark]}))
    keep = {"note": "docs/kiln.md", "text": pointer("20 minutes", file="docs/kiln.md", line=1, offset=10)}
    (keys / "kiln-stale.json").write_text(json.dumps({"docs_at": docs_at, "stale": [], "keep": [keep]}))

    def run(source):
        options = ["--projects", scratch / "projects.toml", "--keys", keys, source, scratch / "host"]
        return subprocess.run([sys.executable, SCRIPT, scratch / "real", *options], capture_output=True, text=True)

    return run


@pytest.mark.parametrize("source", ["--host", "--mirrors"])
def test_the_code_and_the_sessions_are_laid_out_as_pinned_though_both_moved_on(scratch, lay_out, source):
    result = lay_out(source)
    assert result.stdout.count("1 sessions; 1 rows of its keys resolve") == 2, result.stderr
    plain, stale = scratch / "real/kiln/repo", scratch / "real/kiln-stale/repo"
    assert (plain / "src/kiln.py").read_text() == (stale / "src/kiln.py").read_text() == "HOLD = 35\n"
    assert "35" in (plain / "docs/kiln.md").read_text() and not (stale / "docs/new.md").exists()
    assert git(stale, "log", "-1", "--format=", "--name-only") == "src/kiln.py"
    assert git(plain, "status", "--short") == git(stale, "status", "--short") == ""
    lines = (plain.parent / f"claude/projects/repo/{SESSION}.jsonl").read_text().splitlines()
    assert [json.loads(line)["cwd"] for line in lines] == [str(plain.resolve() / "src")] * 2


def test_a_layout_that_differs_from_its_key_stops_the_run(scratch, lay_out):
    lay_out("--mirrors")
    (scratch / "real/kiln-stale/repo/docs/kiln.md").write_text("Holds for 21 minutes.\n")
    result = lay_out("--mirrors")
    assert result.returncode == 1 and "does not hold what the key points at" in result.stderr
