"""How often the hook tells the cure for a known error on real histories, and how many of those hints are of use.

Pass a project's name, and a HIPPO_HOME that holds its ingested sessions. Each failed command is replayed in the order
of time, and only what came before its conversation may answer.

cure-labels.json is model-labelled, by reading each hint beside the failure and what followed it. A hint is named by
hashes of the two calls' ids, so one that quotes another failure needs a new label. It is of use if doing as it says,
with today's names in place of that day's, would get past the error and do what the command was meant to do.
`--sample N` prints a seeded random sample of the hints that have no label.
"""

import argparse
import json
import os
import random
from pathlib import Path

from fix import name_of, share
from harness import table

from hippo.cli.environment import load_home
from hippo.history import Filters, open_history
from hippo.history.work.cures import hint
from hippo.text.words import one_line

LABELS = json.loads(Path(__file__).with_name("cure-labels.json").read_text())


def key_of(failure):
    return f"{name_of(failure.result)} {name_of(failure.hint.failure.call.turn)}"


def measure(history, labels, sample):
    failures = history.failures(Filters())
    hinted = [failure for failure in failures if failure.hint]
    unlabelled = [failure for failure in hinted if key_of(failure) not in labels]
    for failure in random.Random(0).sample(unlabelled, min(sample, len(unlabelled))):
        print(f"== {key_of(failure)} at {failure.result.address}\n$ {one_line(failure.attempt.call.command, 300)}")
        print(f"{one_line(failure.result.text, 500)}\n{hint(failure.hint)}\n")
    verdicts = [labels[key_of(failure)]["useful"] for failure in hinted if key_of(failure) in labels]
    conversations = sum("-agent-" not in session for session in history.session_starts())
    return [
        *map(str, (conversations, len(failures), len(hinted))),
        f"{100 * len(hinted) / max(len(failures), 1):.1f}",
        f"{100 * len(hinted) / max(conversations, 1):.1f}",
        share(sum(verdicts), len(verdicts)),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("histories", nargs="+", metavar="NAME=HOME", help=", ".join(LABELS))
    parser.add_argument("--sample", type=int, default=0, metavar="N")
    options = parser.parse_args()
    rows = []
    for given in options.histories:
        name, _, os.environ["HIPPO_HOME"] = given.partition("=")
        with open_history(load_home(print, download=False), fresh=False) as history:
            rows.append([name, *measure(history, LABELS.get(name, {}), options.sample)])
    head = ["History", "Conversations", "Failures", "Hints", "In 100 failures", "In 100 conversations", "Of use"]
    print(table(head, rows))


if __name__ == "__main__":
    main()
