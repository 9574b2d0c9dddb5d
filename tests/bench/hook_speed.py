"""The prompt hook on a folder of pages, beside a bare process that loads the encoder and encodes one query.

The first hook meets a cold cache. The pages' vectors are then drawn at random, which costs a search the same.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from speed import BARE_ENCODER, FIND_ENCODER

from hippo.cli.environment import load_home
from hippo.context.prepare import prepare_notes
from hippo.models.encoder import Encoded, unit
from hippo.notes.library import open_library
from hippo.settings.config import load_workspace
from hippo.system.files import locked

PROMPT = "why does the upload fail after the session token is refreshed, and where is the retry configured?"


def seconds(*command, stdin=""):
    began = time.perf_counter()
    subprocess.run([sys.executable, *command], input=stdin, text=True, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def hook(root, prompt):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": os.urandom(8).hex(), "prompt": prompt}
    return seconds("-m", "hippo", "hook", stdin=json.dumps(event | {"cwd": str(root)}))


def fill_cache(home, root):
    pool = unit(np.random.default_rng(1).normal(size=(5000, home.models.encoder.width)).astype(np.float32))

    def stand_in(text, *_, **__):
        count, at = min(len(text) // 5 + 1, 250), hash(text) % 4700
        return Encoded(pool[at], pool[at : at + count], ["word"] * count)

    home.models.encoder.encode = stand_in
    with open_library(home, load_workspace(root, print)) as library:
        prepare_notes(library)
        return len(library.notes), sum(len(note.body) for note in library.notes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--runs", type=int, default=15)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        root = Path(scratch, "project")
        shutil.copytree(options.pages, root / "notes")
        (root / ".hippo").mkdir()
        (root / ".hippo/hippo.toml").touch()
        os.environ |= {name: f"{scratch}/{name}" for name in ("HIPPO_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME")}
        home = load_home(print)
        home.create()
        with locked(home.path / "notes.lock"):  # keeps the hook from filling the cache itself
            print(f"Cold: {hook(root, PROMPT):.2f} s")
            print("{} pages, {:,} characters".format(*fill_cache(home, root)))
        files = subprocess.check_output([sys.executable, "-c", FIND_ENCODER], text=True).splitlines()
        encode = ("-c", BARE_ENCODER, *files, PROMPT)
        runs = [(seconds(*encode), hook(root, PROMPT), hook(root, "commit and push")) for _ in range(options.runs)]
        bare, prompt, chore = map(statistics.median, zip(*runs, strict=True))
        print(f"A prompt: {prompt:.2f} s / {bare:.2f} s = {prompt / bare:.2f}. A chore: {chore:.2f} s")


if __name__ == "__main__":
    main()
