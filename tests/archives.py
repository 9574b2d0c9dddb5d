"""Looking into an archive, and stopping hippo at a chosen point."""

import json
import os
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing

import zstandard

from hippo.cli.environment import load_home
from hippo.history import open_history

# Runs hippo with small batches, and kills it for real just before its Nth call that can touch the disk.
_KILLER = """
import os, signal, sys
import msgspec, tantivy, typer, zstandard  # before the profiler, which slows imports
from hippo.cli.main import main
from hippo.history.ingest import intake
from hippo.history.store import word_index
intake.BATCH_CHARS, word_index.COMMIT_SECONDS = 1500, 0
fatal, steps = int(sys.argv.pop(1)), 0
def count(frame, event, function):
    global steps
    if event == "c_call" and function.__name__ in ("execute", "commit", "replace", "fsync", "unlink", "mkdir", "rmdir"):
        if "/hippo/" in frame.f_code.co_filename and (function.__name__ != "replace" or function is os.replace):
            if (steps := steps + 1) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
sys.setprofile(count)
try:
    main()
finally:
    print(steps, file=sys.stderr)
"""


def killed_at(hippo, step, *args):
    """With step 0 the command runs to its end, and this returns how many steps it has."""
    argv = [sys.executable, "-c", _KILLER, str(step), *map(str, args)]
    result = subprocess.run(argv, cwd=hippo.cwd, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=300)
    assert result.returncode == (-9 if step else 0), result.stderr
    return None if step else int(result.stderr.split()[-1])


def limited(kind, amount):
    """Options that run a command under a resource limit."""
    return {"preexec_fn": lambda: resource.setrlimit(kind, (amount, amount))}


def exported(hippo, **options):
    """Every turn, by `hippo export`, which ingests first."""
    records = map(json.loads, hippo.run("export", **options).stdout.splitlines())
    return [record["hippo"] for record in records if record["type"] == "hippo-turn"]


def conversation(hippo):
    """Each turn in order, after its role, or after "failed"."""
    turns = sorted(exported(hippo), key=lambda turn: (turn["session"], turn["position"]))
    return [f"{'failed' if turn['is_error'] else turn['role']}: {turn['text']}" for turn in turns]


def said(hippo, **options):
    """Each turn's text, by address."""
    return {f"{turn['session']}:{turn['ordinal']}": turn["text"] for turn in exported(hippo, **options)}


def ingest(hippo, *args, **options):
    return hippo.json("ingest", "--no-vectors", *args, **options)


def found(hippo, query, *args, **options):
    """The addresses of the hits that hold the query."""
    hits = hippo.hits(query, "--words", *args, **options)
    return sorted(f"{hit['session']}:{hit['ordinal']}" for hit in hits if query.lower() in hit["text"].lower())


def snapshot(**options):
    """Ingest and export in this process, for tests that do so hundreds of times."""
    with open_history(load_home(print, download=False), fresh=False) as history:
        history.ingest(**options)
        return [json.loads(line) for line in history.export()]


def holders(folder, text):
    """The files under a folder that hold a text, in any case, the archive's compressed turns included."""
    needle = text.lower().encode()
    files = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
    return sorted(os.path.relpath(path, folder) for path in files if any(needle in data for data in _contents(path)))


def _contents(path):
    try:
        with open(path, "rb") as file:
            data = file.read()
    except FileNotFoundError:  # a running hippo has removed it since the folder was listed
        return
    yield data.lower()
    # Frames in free pages and in the write-ahead log count as much as live ones.
    at = -1
    while (at := data.find(zstandard.FRAME_HEADER, at + 1)) >= 0:
        try:
            yield zstandard.ZstdDecompressor().decompressobj().decompress(data[at : at + 100_000]).lower()
        except zstandard.ZstdError:
            continue
    if path.endswith("archive.sqlite"):
        with closing(sqlite3.connect(path)) as db:
            bodies = db.execute("SELECT body FROM texts WHERE typeof(body) = 'blob'").fetchall()
        yield from (zstandard.decompress(body).lower() for (body,) in bodies)
