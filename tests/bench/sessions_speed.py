"""The processor time of `sessions`, `show` and `fix` beside that of `recall --words`, on the archive in HIPPO_HOME.

Each run is a whole process, and asks about another session, file, commit or failure, drawn from a seed.
"""

import argparse
import os
import random
import subprocess
import sys
from statistics import median

from harness import table

from hippo.cli.environment import load_home
from hippo.history import Filters, Work, open_history


def questions(history, runs):
    draw = random.Random(1)
    sessions = history.sessions(Filters(), Work())
    digests = [history.digest(listed.session.id) for listed in sessions]
    failures = [turn.text[-8000:] for turn in history.select(Filters(role="tool_result")) if turn.is_error]
    subjects = {
        "recall --words": [" ".join(turn.text.split()[:10]) for digest in digests for turn in digest.asked],
        "sessions --since": [listed.summary()["started"] for listed in sessions],
        "sessions --branch": [listed.session.branch for listed in sessions],
        "sessions --file": [path for digest in digests for path in digest.files],
        "sessions --commit": [commit.hash for digest in digests for commit in digest.commits],
        "show --digest": [listed.session.id for listed in sessions],
        "show --last": [listed.session.id for listed in sessions],
        "fix": failures,
    }
    return {command: draw.choices(among, k=runs) for command, among in subjects.items() if among}


def milliseconds(*arguments):
    process = subprocess.Popen([sys.executable, "-m", "hippo", *arguments, "--json"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"hippo {arguments[0]} failed")
    return round((usage.ru_utime + usage.ru_stime) * 1000)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs = parser.parse_args().runs
    with open_history(load_home(print, download=False)) as history:
        asked = questions(history, runs)
    times = {command: [] for command in asked}
    for run in range(runs):
        for command, subjects in asked.items():
            times[command].append(milliseconds(*command.split(), subjects[run]))
    rows = [[f"`{command}`", round(median(each)), max(each)] for command, each in times.items()]
    print(table(["Command", "Median ms", "Slowest"], rows))


if __name__ == "__main__":
    main()
