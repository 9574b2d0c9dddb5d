"""Fit the redactor's judge, and measure it on each set in turn with that set left out of the fit."""

import argparse
import json
import random
import re
import sysconfig
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import redaction
import secret_mixer
import secret_samples
from scipy.sparse import csr_matrix
from sklearn.neural_network import MLPClassifier

from hippo.redact import judge
from hippo.redact.candidates import candidates
from hippo.redact.cues import scan
from hippo.redact.redactor import Redactor
from hippo.redact.scan import sure_by_form
from hippo.redact.signals import signals
from hippo.text.words import without_colour

EVERYDAY = Path(__file__).with_name("secrets") / "everyday.txt"
DRAWS = 8  # of each example
MIXED = 30_000
UNITS = 24
EPOCHS = 14
# The shares of words and of other signals that each epoch hides, so that the judge leans on no single one.
HIDDEN_WORDS = 0.5
HIDDEN_SIGNALS = 0.2
HEAVIEST_REAL = 8  # real text does hold a few passwords, which must not come to count for much
PENALTY = 0.1
FEWEST_FOR_A_WORD = 5  # examples that a word must occur in to get weights of its own


class Row(NamedTuple):
    example: str  # nothing for real text, which may add no signal to the weights
    signals: frozenset[str]
    secret: bool
    tested: bool = False  # whether a test demands the right verdict


def rows_of(example, marked, call="", only=""):
    """The candidates of a text whose secrets stand between « and », or `only` those that share text with a value."""
    marked = without_colour(marked) if example else marked
    text = re.sub("[«»]", "", marked) if example else marked
    marks = re.finditer("«[^»]*»", marked) if example else ()
    secrets = [(mark.start() - 2 * count, mark.end() - 2 * count - 2) for count, mark in enumerate(marks)]
    found = scan(text)
    places = candidates(text, call, found)
    sure = list(sure_by_form(text, found))
    for start, end in places:
        secret = next(((first, last) for first, last in secrets if start < last and first < end), None)
        if only and not secret and text[start:end] not in only and only not in text[start:end]:
            continue
        if not secret and any(start < last and first < end for first, last, *_ in sure):
            continue
        if secret and secret != (start, end) and secret in places:
            if start >= secret[0] and end <= secret[1]:
                continue  # a part of a secret may go or stay, as the whole is judged too
            secret = None
        yield Row(example, frozenset(signals(text, start, end, call)), bool(secret))


def tested(rows):
    return [row._replace(tested=True) for row in rows]


def is_chosen(value):
    return all(isinstance(part, str) or part[0] == "password" or part[1] <= 4 for part in value)


def set_rows(path):
    """Each shape is drawn with its own value, and then with those of others, so that no place is tied to one value."""
    rng = random.Random(path.stem)
    data = json.loads(path.read_text())
    values = ["".join(redaction.drawn(rng, shape["value"])) for shape in data["secrets"]]
    plain = [
        shape["value"] for shape, value in zip(data["secrets"], values, strict=True) if re.fullmatch(r"\S{6,99}", value)
    ]
    chosen = [value for value in plain if is_chosen(value)]
    generated = [value for value in plain if not is_chosen(value)]
    for number, shape in enumerate(data["secrets"]):
        for draw in range(DRAWS):
            value = shape["value"]
            if draw >= 3 and value in plain:
                takes_chosen = is_chosen(value) or re.search("(?i)passw", shape["template"] + shape.get("name", ""))
                value = rng.choice(chosen if takes_chosen and draw % 3 else generated)
            secret = "".join(redaction.drawn(rng, value))
            if draw == DRAWS - 1 and is_chosen(shape["value"]) and value in plain:
                secret = secret_mixer.chosen(rng)
            text = re.sub("[«»]", "", shape["template"]).replace("{secret}", f"«{secret}»")
            yield from rows_of(f"{path.stem}{number}", text, shape.get("command") or "")
    for number, sample in enumerate(data["harmless"]):
        rows = list(rows_of(f"{path.stem}-{number}", re.sub("[«»]", "", sample["text"]), sample.get("command") or ""))
        yield from (tested(rows) if path.stem in "abc" else rows) * (DRAWS // 2)


def sample_rows():
    """The examples that the tests hold, and those that were written for the fit."""
    rng = random.Random(0)
    everyday = EVERYDAY.read_text("utf-8").replace("\\t", "\t").split("\n")[2:]
    for _ in range(DRAWS):
        for example in secret_samples.MARKED:
            call, text = secret_samples.filled(example)
            yield from tested(rows_of(example, text, call))
        for example in everyday:
            yield from rows_of(example, *secret_mixer.filled(rng, example.replace("\\n", "\n")))
    for seed in range(100, 100 + 4 * DRAWS):
        for sample in secret_samples.secrets(seed) + secret_samples.harmless(seed):
            if sample.group not in ("private key", "provider key"):
                text = (
                    sample.text.replace(sample.secrets[0], f"«{sample.secrets[0]}»") if sample.secrets else sample.text
                )
                yield from tested(rows_of(sample.text[:12], text))


def mixed_rows(paths):
    """The mixer's examples, among the lines and calls of these sets."""
    rng = random.Random(0)
    samples = [it for path in paths for part in json.loads(path.read_text()).values() for it in part]
    texts = [re.sub("[«»]", "", it.get("text") or it["template"]) for it in samples]
    lines = [text.replace("{secret}", secret_mixer.generated(rng))[:400].rstrip() for text in texts]
    calls = [it.get("command") or "" for it in samples]
    for number in range(MIXED):
        yield from rows_of(f"mixed{number % 50}", *secret_mixer.mixed(rng, lines, calls))


def real_rows(texts):
    """Candidates at their true frequency, all taken for harmless."""
    return list({row: None for text, call in texts for row in rows_of("", text, call)})


def files_in(folder):
    """A folder's texts. Tests are left out, as they hold made-up passwords."""
    for path in sorted(folder.rglob("*")):
        name = str(path.relative_to(folder))
        if path.is_file() and not re.search(r"test|spec|-packages|\.git/|\.pyc|\.so|\.a$", name):
            text = path.read_bytes()[:200_000].decode(errors="replace")
            if "\0" not in text:
                yield text, name


def is_word(signal):
    return bool(re.match(r"\w+=", signal))


def fit(rows):
    """The judge's table of weights."""
    examples = Counter(signal for _, signal in {(row.example, it) for row in rows if row.example for it in row.signals})
    names = sorted(it for it, count in examples.items() if count >= (FEWEST_FOR_A_WORD if is_word(it) else 2))
    numbers = {signal: number for number, signal in enumerate(names)}
    columns = [sorted(numbers[it] for it in row.signals if it in numbers) for row in rows]
    starts = np.cumsum([0, *map(len, columns)])
    table = csr_matrix((np.ones(starts[-1], "f4"), np.concatenate(columns), starts), (len(rows), len(names)))
    labels = np.array([row.secret for row in rows])
    hidden = np.array([HIDDEN_WORDS if is_word(it) else HIDDEN_SIGNALS for it in names], "f4")[table.indices]
    network = MLPClassifier([UNITS], alpha=PENALTY, batch_size=512, learning_rate_init=0.003, random_state=0)
    rng = np.random.default_rng(0)
    heaviest = np.array([np.inf if row.tested else 1 if row.example else HEAVIEST_REAL for row in rows])
    weights = np.ones(len(rows), "f4")
    epochs = []
    for _ in range(EPOCHS):
        table.data = (rng.random(starts[-1], "f4") > hidden) / (1 - hidden)
        network.partial_fit(table, labels, classes=[False, True], sample_weight=weights)
        # What a test demands, and real text, count for more as long as they are in doubt.
        table.data[:] = 1
        doubtful = abs(network.predict_proba(table)[:, 1] - labels) > 0.15
        weights[doubtful] = np.minimum(weights * 3, heaviest)[doubtful]
        epochs.append([it.copy() for it in network.coefs_ + network.intercepts_])
    # The mean of the later epochs is steadier than the last.
    first, second, first_bias, second_bias = (np.mean(it, 0) for it in zip(*epochs[EPOCHS // 2 :], strict=True))
    used = abs(second[:, 0]) > 0.02
    lines = {
        "BIAS": first_bias[used],
        "OUTPUT": [second_bias[0], *second[used, 0]],
        **{name: row for name, row in zip(names, first[:, used], strict=True) if abs(row).max() > 0.02},
    }
    return "".join(f"{name}\t{' '.join(str(round(it * judge.SCALE)) for it in row)}\n" for name, row in lines.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--turns", type=Path, nargs="*", default=[], help="real turns: a JSON [text, call] on each line"
    )
    parser.add_argument("--code", type=Path, nargs="*", default=[], help="folders of real code, which holds no secret")
    parser.add_argument("--rounds", type=int, default=10, help="how many seeds to measure each set with")
    parser.add_argument("--write", action="store_true", help="fit on every set, and replace the shipped weights")
    parser.add_argument("--only", nargs="*", help="the sets to leave out in turn, in place of all")
    args = parser.parse_args()
    turns = [json.loads(line) for path in args.turns for line in path.open()]
    files = [it for folder in [Path(sysconfig.get_path("stdlib")), *args.code] for it in files_in(folder)]
    always = [*sample_rows(), *mixed_rows(redaction.SETS[:4]), *real_rows(turns + files)]
    by_set = {path: list(set_rows(path)) for path in redaction.SETS}

    def fitted_without(left_out):
        return fit(always + [row for path, rows in by_set.items() if path != left_out for row in rows])

    if args.write:
        judge.WEIGHTS.write_text(fitted_without(None), "utf-8")
        return
    print(redaction.HEADER)
    for path in [it for it in redaction.SETS if not args.only or it.stem in args.only]:
        with mock.patch.object(judge, "shipped", return_value=judge.Judge(fitted_without(path))):
            redaction.written_blind(Redactor().redact, path, range(1000, 1000 + args.rounds), show=False)


if __name__ == "__main__":
    main()
