"""How often `sessions --file PATH:LINE` names a right conversation, and the processor time that it takes.

    python tests/bench/lines.py FOLDER HOME [--lines N]

FOLDER is a project as lay_out.py makes it, and HOME a HIPPO_HOME that holds its ingested sessions. The lines are drawn
from the files that those edited, among the lines of three words or more that their file has only once. The judge is
the raw transcripts, which keep an edit's old and new text apart, as the archive does not: an answer is right if that
conversation has an edit that gains the line.
"""

import argparse
import json
import os
import random
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median

from harness import table

from hippo.cli.environment import load_home
from hippo.history import Filters, Work, open_history


def lines_in(text):
    return Counter(" ".join(line.split()) for line in text.split("\n"))


def writers(folder):
    """By a file's path, and then by a line, the conversations that added it there."""
    found = {}
    for transcript in folder.glob("claude/projects/*/*.jsonl"):
        for record in (line for line in transcript.open("rb") if b'"tool_use"' in line):
            with suppress(ValueError, KeyError, TypeError):
                for given in (block["input"] for block in json.loads(record)["message"]["content"] if "input" in block):
                    new = given.get("new_string", given.get("content", ""))
                    for line in lines_in(new) - lines_in(given.get("old_string", "")):
                        found.setdefault(given["file_path"], {}).setdefault(line, set()).add(transcript.stem)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("home")
    parser.add_argument("--lines", type=int, default=200)
    options = parser.parse_args()
    os.environ["HIPPO_HOME"] = options.home
    repo, key = options.folder / "repo", writers(options.folder)
    files = sorted(path for path in key if Path(path).is_relative_to(repo) and os.path.isfile(path))
    numbered = ((path, *each) for path in files for each in enumerate(Path(path).read_text().split("\n"), 1))
    places = [(path, number, " ".join(line.split())) for path, number, line in numbered]
    repeats = Counter((path, line) for path, _, line in places)
    places = [(path, number, line) for path, number, line in places if repeats[path, line] == 1 and line.count(" ") > 1]
    counts, seconds = Counter(), []
    with open_history(load_home(print, download=False), fresh=False) as history:
        for path, number, line in random.Random(1).sample(places, options.lines):
            before = sum(os.times()[:4])
            found = history.sessions(Filters(), Work(f"{path}:{number}", folder=str(repo)), 1, subagents=False)
            seconds.append(sum(os.times()[:4]) - before)
            right = key[path].get(line, set())
            anywhere = {name for lines in key.values() for name in lines.get(line, ())}  # the file may have moved
            answer = "nothing" if not found else "right" if found[0].session.id in anywhere else "wrong"
            counts["an edit added it" if right else "none did", answer] += 1
    answers = ["right", "wrong", "nothing"]
    rows = [[kind, *(counts[kind, each] for each in answers)] for kind in ("an edit added it", "none did")]
    print(table(["Lines", *answers], rows))
    print(f"Median {median(seconds) * 1000:.0f} ms, slowest {max(seconds) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
