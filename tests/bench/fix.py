"""How often `hippo fix` finds a failure that recurs, and says nothing of one that is new, on real histories.

Pass a repository's name, and a HIPPO_HOME that holds its ingested sessions. Each labelled failure's whole output is
asked about, and only earlier turns may answer.

fix-labels.json is model-labelled, by reading, and was written before the matcher. It names failed shell commands by a
hash of their call's id:

  same    a group makes the same complaint about the same thing, apart from paths, ids and line numbers
  kin     a group makes one kind of complaint about different things, such as one lint rule on other names
  alone   each is like no other

A failure recurs if an earlier one is the same, and is new if no earlier one is the same or kin. No other is scored.
Errors that the person pasted have no labels. The last column counts those that come first; the others omit them.
"""

import argparse
import hashlib
import json
import os
from pathlib import Path

from harness import table

from hippo.cli.environment import load_home
from hippo.history import Filters, open_history

LABELS = json.loads(Path(__file__).with_name("fix-labels.json").read_text())


def name_of(turn):
    return hashlib.sha256((turn.call_id or "").encode()).hexdigest()[:8]


def fellows(name, groups):
    return {other for group in groups if name in group for other in group.split()}


def answers(history, labels):
    """For each scored failure: its turn, the earlier ones that are the same, and the answers."""
    labelled = " ".join([*labels["same"], *labels["kin"], labels["alone"]]).split()
    results = history.select(Filters(role="tool_result"))
    failures = {name_of(turn): turn for turn in results if turn.is_error and name_of(turn) in labelled}
    for name, turn in failures.items():
        earlier = {other for other, failure in failures.items() if failure.time < turn.time}
        same = fellows(name, labels["same"]) & earlier
        if same or not fellows(name, labels["kin"]) & earlier:
            fixes = history.fixes(turn.text, limit=10, filters=Filters(until=turn.time))
            yield turn, same, [fix.match.failure for fix in fixes]


def share(count, total):
    return f"{count}/{total} ({count / total:.2f})" if total else "-"


def score(rows):
    found = [bool(failures) and name_of(failures[0]) in same for same, failures in rows if same]
    silent = [not failures for same, failures in rows if not same]
    return [share(sum(found), len(found)), share(sum(silent), len(silent))]


def measure(history, labels):
    """Failures whose exit code a pipe hid have no labels. As answers they are first left out, then counted as wrong."""
    found = [(same, failures) for _, same, failures in answers(history, labels)]
    pasted = sum(turn.role == "user" for _, failures in found for turn in failures[:1])
    rows = [(same, [turn for turn in failures if turn.role != "user"]) for same, failures in found]
    labelled = [(same, [turn for turn in failures if turn.is_error]) for same, failures in rows]
    return [*score(labelled), *score(rows), pasted]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("histories", nargs="+", metavar="REPOSITORY=HOME", help=", ".join(LABELS))
    rows = []
    for given in parser.parse_args().histories:
        repository, _, os.environ["HIPPO_HOME"] = given.partition("=")
        with open_history(load_home(print, download=False), fresh=False) as history:
            rows.append([repository, *measure(history, LABELS[repository])])
    columns = ["Recurs: found first", "New: nothing", "Unlabelled as wrong: found first", "nothing", "A paste first"]
    print(table(["History", *columns], rows))


if __name__ == "__main__":
    main()
