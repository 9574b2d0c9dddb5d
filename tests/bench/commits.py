"""How often `sessions --commit` puts a right conversation first, for commits whose hash no conversation printed.

    python tests/bench/commits.py NAME FOLDER HOME [--misses]

FOLDER is the project as lay_out.py makes it, and HOME a HIPPO_HOME that holds its ingested sessions. The key is
keys/NAME-commits.jsonl, from commits_key.py. Where it names no conversation, any answer counts as wrong.
"""

import argparse
import json
import os
from collections import Counter
from pathlib import Path

from harness import table

from hippo.cli.environment import load_home
from hippo.history import Filters, Work, open_history


def outcome(first, right):
    if not right:
        return "absent: wrong" if first else "absent: nothing"
    return "nothing" if not first else "right" if first in right else "wrong"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("name", "folder", "home"):
        parser.add_argument(name)
    parser.add_argument("--misses", action="store_true", help="print each, with what it was matched by")
    options = parser.parse_args()
    os.environ["HIPPO_HOME"] = options.home
    repo = str(Path(options.folder, "repo").resolve())
    counts = {}
    with open_history(load_home(print, download=False), fresh=False) as history:
        for row in map(json.loads, (Path(__file__).parent / f"keys/{options.name}-commits.jsonl").open()):
            found = history.sessions(Filters(), Work(commit=row["commit"], folder=repo), 1, subagents=False)
            result = outcome(found and found[0].session.id, row["sessions"])
            counts.setdefault(row["kind"] + ", cut short" * row["cut_short"], Counter())[result] += 1
            if options.misses and result not in ("right", "absent: nothing"):
                print(
                    result, row["kind"], row["cut_short"], row["commit"], *(listed.commit.summary() for listed in found)
                )
    columns = ["right", "wrong", "nothing", "absent: nothing", "absent: wrong"]
    print(
        table(
            ["Commits", *columns], [[kind, *(each[name] for name in columns)] for kind, each in sorted(counts.items())]
        )
    )


if __name__ == "__main__":
    main()
