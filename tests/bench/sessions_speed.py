"""The processor time of the commands that read, in the terminal and over MCP, on the archive in HIPPO_HOME.

Run it in the project's workspace. Each run asks about another session, file, commit, failure or prompt, drawn from a
seed. In the terminal it is a whole process; over MCP, one call of a server that is running.
"""

import argparse
import os
import random
import sys
from statistics import median

from harness import table
from speed import mcp_tools, run

from hippo.cli.environment import load_home
from hippo.history import Filters, Work, open_history

HIPPO = [sys.executable, "-m", "hippo"]
# Each command's tool, the argument that takes the subject, and any others.
TOOLS = {
    "sessions --since": ("sessions", "since", {}),
    "sessions --branch": ("sessions", "branch", {}),
    "sessions --file": ("sessions", "file", {}),
    "sessions --commit": ("sessions", "commit", {}),
    "show --digest": ("show", "address", {"digest": True}),
    "show --last": ("show", "address", {"last": True}),
    "fix": ("fix", "error", {}),
    "search": ("search", "query", {}),
    "context --task": ("context", "task", {}),
}


def questions(history, runs):
    draw = random.Random(1)
    sessions = history.sessions(Filters(), Work())
    digests = [history.digest(listed.session.id) for listed in sessions]
    failures = [turn.text[-8000:] for turn in history.select(Filters(role="tool_result")) if turn.is_error]
    prompts = [" ".join(turn.text.split()[:10]).lstrip("-") for digest in digests for turn in digest.asked]
    subjects = {
        "sessions --since": [listed.summary()["started"] for listed in sessions],
        "sessions --branch": [listed.session.branch for listed in sessions],
        "sessions --file": [path for digest in digests for path in digest.files],
        "sessions --commit": [commit.hash for digest in digests for commit in digest.commits],
        "show --digest": [listed.session.id for listed in sessions],
        "show --last": [listed.session.id for listed in sessions],
        "fix": failures,
        "search": prompts,
        "context --task": prompts,
    }
    return {command: draw.choices(among, k=runs) for command, among in subjects.items() if among}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs = parser.parse_args().runs
    with open_history(load_home(print, download=False)) as history:
        asked = questions(history, runs)
    times = {command: ([], []) for command in asked}
    with mcp_tools(HIPPO) as call:
        for number in range(runs):
            for command, subjects in asked.items():
                tool, argument, others = TOOLS[command]
                typed = run([*HIPPO, *command.split(), subjects[number], "--json"], os.environ, None)
                called = call(tool, **{argument: subjects[number]}, **others)
                for each, result in zip(times[command], (typed, called), strict=True):
                    each.append(round(result["cpu"] * 1000))
    rows = [
        [f"`{command}`", *(f"{median(each):.0f} ({max(each)})" for each in both)] for command, both in times.items()
    ]
    print(table(["Median ms (slowest)", "Terminal", "MCP"], rows))


if __name__ == "__main__":
    main()
