"""A seeded random sample of what `hippo stale` lists, scored by keys/alarms.jsonl. An alarm with no label is shown.

    python tests/bench/stale_sample.py CHECKOUT... [--size N] [--seed N] [--hippo PROGRAM]

Each checkout needs its whole history. Its docs are those that `hippo init` finds, unless it has settings already. An
alarm is true if the passage speaks of this repository as it is today, and the code shows that it is wrong.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from real_keys import KEYS, read_lines

from hippo.system.files import read_text

AROUND = 3  # lines


def listed(program, checkout, scratch):
    homes = dict.fromkeys(("HOME", "HIPPO_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"), scratch)
    subprocess.run([*program, "init"], cwd=checkout, env=os.environ | homes, check=True, capture_output=True)
    command = [*program, "stale", "--json"]
    return json.loads(subprocess.check_output(command, cwd=checkout, env=os.environ | homes))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", nargs="+", type=Path, metavar="CHECKOUT")
    parser.add_argument("--size", type=int, default=15, help="the most alarms to show for each checkout")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--hippo", help="another build's program, to compare with")
    options = parser.parse_args()
    program = [options.hippo] if options.hippo else [sys.executable, "-m", "hippo"]
    labels = {(row["project"], row["note"], row["line"]): row["true"] for row in read_lines(KEYS / "alarms.jsonl")}
    verdicts = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "config.toml").write_text('encoder = ""\ntoken_encoding = ""\n')
        for checkout in options.checkouts:
            started = time.monotonic()
            claims = listed(program, checkout, scratch)["claims"]
            print(f"# {checkout}: {len(claims)} alarms in {time.monotonic() - started:.1f} s")
            for claim in random.Random(options.seed).sample(claims, min(options.size, len(claims))):
                verdict = labels.get((checkout.resolve().parent.name, claim["note"], claim["line"]))
                verdicts[verdict] += 1
                if verdict is not None:
                    continue
                print(f"\n{claim['note']}:{claim['line']} {claim['name']}: {claim['why']}")
                lines = list(enumerate(read_text(checkout / claim["note"]).split("\n"), 1))
                for number, line in lines[max(0, claim["line"] - 1 - AROUND) : claim["line"] + AROUND]:
                    print(">" if number == claim["line"] else " ", line[:400])
    print(f"\nModel-labelled: {verdicts[True]} true, {verdicts[False]} false, {verdicts[None]} with no label")


if __name__ == "__main__":
    main()
