"""The processor time of each hook event, and of the MCP server's start, on a folder of pages, a rule and a guard.

Child processes count, and modules are loaded from bytecode, as in an install. It needs Linux.
The first hook meets a cold cache. The pages' vectors are then drawn at random, which costs a search the same.
"""

import argparse
import ctypes
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
from contextlib import suppress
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
RULE = "---\nscope: apps/api/**\n---\n# Requests\n\nValidate each request's body.\n"
GUARD = "---\ncommand: git commit*\nafter: make lint*\n---\n# Lint\n\nRun `make lint` before you commit.\n"
HIPPO = ("-P", "-c", "from hippo.cli.main import main; main()")
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER, so that a hook's detached jobs can be waited for and counted


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(*command, stdin="", cwd=None, answers=None):
    """The time of a Python process and the children that it waits for. `answers` is whether it must print."""
    before = children_seconds()
    done = subprocess.run([sys.executable, *command], input=stdin, cwd=cwd, text=True, check=True, capture_output=True)
    assert answers in (None, bool(done.stdout)), (stdin, done.stdout)
    return children_seconds() - before


def detached_seconds():
    before = children_seconds()
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return children_seconds() - before


def hook(root, session, event, answers=None, **fields):
    transcript = f"{os.environ['CLAUDE_CONFIG_DIR']}/projects/project/{session}.jsonl"
    fields |= {"hook_event_name": event, "session_id": session, "cwd": str(root), "transcript_path": transcript}
    return seconds(*HIPPO, "hook", "--agent", "claude-code", stdin=json.dumps(fields), answers=answers)


def time_a_session(root, encoder_files):
    """The seconds of each step of a new session."""
    session = os.urandom(8).hex()

    def send(event, **fields):
        return hook(root, session, event, **fields)

    def touch(tool, path, answers=None):
        return send("PostToolUse", answers=answers, tool_name=tool, tool_input={"file_path": str(root / path)})

    def ask(command, answers):
        return send("PreToolUse", answers=answers, tool_name="Bash", tool_input={"command": command})

    hello = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})
    return {
        "Python alone": seconds("-c", "pass"),
        "Loading the encoder and encoding one query": seconds("-c", BARE_ENCODER, *encoder_files, PROMPT),
        "The MCP server's start": seconds(*HIPPO, "mcp", stdin=f"{hello}\n", cwd=root),
        "Session start": send("SessionStart", source="startup"),
        "Prompt": send("UserPromptSubmit", prompt=PROMPT),
        "Subagent start": send("SubagentStart", agent_id="a1"),
        "Chore": send("UserPromptSubmit", prompt="commit and push"),
        "Read, no rule": touch("Read", "apps/web/src/App.tsx", answers=False),
        "Read, a new rule": touch("Read", "apps/api/src/main.ts", answers=True),
        "Read, a rule served already": touch("Read", "apps/api/src/app.module.ts", answers=False),
        "Edit": touch("Edit", "apps/web/src/App.tsx"),
        "Before a command that no rule guards": ask("cd apps/web && pnpm test 2>&1 | tail -20", answers=False),
        "Before a command that is stopped": ask("git add -A && git commit -m 'Retry uploads'", answers=True),
        "Before its retry": ask("git add -A && git commit -m 'Retry uploads'", answers=False),
        "Shell command, no file": send("PostToolUse", tool_name="Bash", tool_input={"command": "git status"}),
        "End of turn": send("Stop"),
        "Its work in the background": detached_seconds(),
    }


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
        (root / "notes/requests.md").write_text(RULE)
        (root / "notes/lint.md").write_text(GUARD)
        subprocess.run(["git", "init", "-q", root], check=True)
        (root / ".git/info/exclude").write_text("notes\n")
        os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))  # where the models are
        folders = ("HOME", "HIPPO_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "PYTHONPYCACHEPREFIX")
        os.environ |= {name: f"{scratch}/{name}" for name in folders}
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1, 0, 0, 0)
        home = load_home(print)
        home.create()
        (home.path / "config.toml").write_text("transcript_roots = []\n")
        files = subprocess.check_output([sys.executable, "-c", FIND_ENCODER], text=True).splitlines()
        with locked(home.path / "notes.lock"):  # keeps the hook from filling the cache itself
            hook(root, "compiles", "UserPromptSubmit", prompt=PROMPT)
            detached_seconds()
            home.note_cache.unlink()
            cold = hook(root, "cold", "UserPromptSubmit", prompt=PROMPT)
            detached_seconds()
            print("{} pages, {:,} characters".format(*fill_cache(home, root)))
        time_a_session(root, files)  # compiles the other modules
        runs = [time_a_session(root, files) for _ in range(options.runs)]
        for step in runs[0]:
            print(f"{statistics.median(run[step] for run in runs):.3f} s  {step}")
        print(f"{cold:.3f} s  Prompt, with an empty cache\nLoad: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
