"""Misses and false alarms of redaction, on an invented set and on the running Python's standard library."""

import argparse
import sys
import sysconfig
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import secret_samples

from hippo.text.redact import Redactor


def invented(redact, seeds, show):
    totals, faults = Counter(), Counter()
    for seed in seeds:
        for sample in secret_samples.secrets(seed) + secret_samples.harmless(seed):
            row = (sample.group, "missed" if sample.secrets else "false alarms")
            result = redact(sample.text)
            # Half a secret left behind is a miss too.
            halves = [half for s in sample.secrets for half in (s[: max(8, len(s) // 2)], s[-max(8, len(s) // 2) :])]
            wrong = any(half in result for half in halves) if sample.secrets else result != sample.text
            totals[row] += 1
            faults[row] += wrong
            if wrong and show:
                print(f"{row[1]}: {result[:200]!r}", file=sys.stderr)
    print("| Invented set | Samples | Faults |\n|---|---|---|")
    for row, total in totals.items():
        print(f"| {row[0]} | {total:,} | {faults[row]:,} {row[1]} ({faults[row] / total:.2%}) |")


def standard_library(redact, show):
    root = Path(sysconfig.get_path("stdlib"))
    lines, changed, texts = Counter(), Counter(), []
    for path in sorted(root.rglob("*.py")):
        parts = set(path.relative_to(root).parts)
        if parts & {"site-packages", "dist-packages"}:
            continue
        # The library's own tests hold made-up passwords and keys, so a change there is often right.
        group = "its tests" if parts & {"test", "tests", "idle_test"} else "modules"
        text = path.read_text(encoding="utf-8", errors="replace")
        texts += [text[start : start + 1200] for start in range(0, len(text), 1200)]
        marked = [line for line in redact(text).split("\n") if "[redacted:" in line]
        lines[group] += text.count("\n")
        changed[group] += len(marked)
        for line in marked if show else ():
            print(f"{path.relative_to(root)}: {line.strip()[:160]}", file=sys.stderr)
    print("\n| Standard library | Lines | Lines changed |\n|---|---|---|")
    for group, count in lines.items():
        print(f"| {group} | {count:,} | {changed[group]} |")
    started = time.process_time()
    for text in texts:
        redact(text)
    seconds, megabytes = time.process_time() - started, sum(map(len, texts)) / 1e6
    print(f"\n{megabytes:.0f} MB in {len(texts):,} calls: {seconds:.2f} s of CPU, {megabytes / seconds:.0f} MB/s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1000, help="the first seed; the tests use lower ones")
    parser.add_argument("--rounds", type=int, default=100, help="how many seeds to draw")
    parser.add_argument("--show", action="store_true", help="print each fault and each changed line to stderr")
    args = parser.parse_args()
    redact = Redactor().redact
    invented(redact, range(args.seed, args.seed + args.rounds), args.show)
    standard_library(redact, args.show)


if __name__ == "__main__":
    main()
