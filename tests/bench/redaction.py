"""Misses and false alarms of redaction, on invented sets and on the running Python's standard library."""

import argparse
import json
import random
import string
import sys
import sysconfig
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import secret_samples

from hippo.redact.redactor import Redactor
from hippo.text.words import without_colour

SETS = sorted(Path(__file__).with_name("secrets").glob("*.json"))
HEADER = "| Set | Secrets stored | Ordinary shapes | Hard shapes | Harmless texts altered |\n|---|---|---|---|---|"
ALPHABETS = {
    "alnum": secret_samples.ALNUM,
    "base64": secret_samples.BASE64,
    "base64url": secret_samples.URLSAFE,
    "hex": secret_samples.HEX,
    "upper": secret_samples.UPPER,
    "lower": string.ascii_lowercase + string.digits,
    "letters": string.ascii_lowercase,
    "digits": string.digits,
    "password": secret_samples.ALNUM + "!%*-_^",
}


def is_stored(secret, result):
    """Half a secret left behind counts too."""
    half = max(8, len(secret) // 2)
    return secret[:half] in result or secret[-half:] in result


def drawn(rng, value):
    """The parts of a value, which is literal parts and [alphabet, length]s."""
    return [it if isinstance(it, str) else secret_samples.chars(rng, ALPHABETS[it[0]], it[1]) for it in value]


def written_blind(redact, path, seeds, show):
    """Print a row of the table, for a set that a model wrote without sight of the redactor."""
    shapes = json.loads(path.read_text())
    stored = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        for number, shape in enumerate(shapes["secrets"]):
            parts = drawn(rng, shape["value"])
            result = redact(shape["template"].replace("{secret}", "".join(parts)), shape.get("command") or "")
            random_parts = [text for text, part in zip(parts, shape["value"], strict=True) if text != part]
            if is_stored(max(random_parts or parts, key=len), result):
                stored[number] += 1
                if show and stored[number] == 1 + len(seeds) // 20:
                    print(f"stored, {shape['name']}: {shape.get('command')!r} {result[:400]!r}", file=sys.stderr)
    results = [(it["text"], redact(it["text"], it.get("command") or "")) for it in shapes["harmless"]]
    altered = [(text, result) for text, result in results if result != without_colour(text)]
    for text, result in altered if show else ():
        print(f"altered: {text[:400]!r} to {result[:400]!r}", file=sys.stderr)
    levels = [shape.get("level", "ordinary") for shape in shapes["secrets"]]
    cells = [path.stem.removeprefix("secrets-")]
    for wanted in (("ordinary", "hard"), ("ordinary",), ("hard",)):
        counts = [stored[number] for number, level in enumerate(levels) if level in wanted]
        cells.append(f"{sum(counts) / len(seeds) / len(counts):.1%} of {len(counts)}" if counts else "")
    print(f"| {' | '.join(cells)} | {len(altered)} of {len(results)} ({len(altered) / len(results):.1%}) |")


def invented(redact, seeds, show):
    totals, faults = Counter(), Counter()
    for seed in seeds:
        for sample in secret_samples.secrets(seed) + secret_samples.harmless(seed):
            row = (sample.group, "stored" if sample.secrets else "false alarms")
            result = redact(sample.text)
            wrong = (
                any(is_stored(secret, result) for secret in sample.secrets) if sample.secrets else result != sample.text
            )
            totals[row] += 1
            faults[row] += wrong
            if wrong and show:
                print(f"{row[1]}: {result[:200]!r}", file=sys.stderr)
    print("\n| Invented set | Samples | Faults |\n|---|---|---|")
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
    parser.add_argument(
        "sets", nargs="*", type=Path, help="sets to measure, in place of all that is measured by default"
    )
    parser.add_argument("--seed", type=int, default=1000, help="the first seed; the tests use lower ones")
    parser.add_argument("--rounds", type=int, default=100, help="how many seeds to draw")
    parser.add_argument("--show", action="store_true", help="print each fault and each changed line to stderr")
    args = parser.parse_args()
    redact = Redactor().redact
    seeds = range(args.seed, args.seed + args.rounds)
    print(HEADER)
    for path in args.sets or SETS:
        written_blind(redact, path, seeds, args.show)
    if not args.sets:
        invented(redact, seeds, args.show)
        standard_library(redact, args.show)


if __name__ == "__main__":
    main()
