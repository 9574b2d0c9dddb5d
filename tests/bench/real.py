"""hippo on real projects: each figure for each project, through `hippo eval --here`.

    python tests/bench/real.py PROJECT... [--keys DIR]... [--suite NAME]... [--config FILE] [-- OPTIONS FOR EVAL]

A project is a folder with a checkout, `repo`, and an agent's folder, `claude`. For one called NAME, the keys are
NAME-context.jsonl (also NAME-MORE-context.jsonl), NAME-recall.jsonl and NAME-unanswerable.jsonl; for one called
NAME-stale, the key is NAME-stale.json. The README.md beside this file has the rest.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import real_keys
import tomli_w
from real_keys import LaidOut

from hippo.eval.sandbox import homeless
from hippo.models.local import Models
from hippo.notes.library import open_library
from hippo.settings.config import load_workspace
from hippo.system.times import parse_time

SUITES = ("replay", "context", "recall", "dreaming", "stale")
HISTORIES = {
    "others": "each prompt's own conversation is hidden",
    "unkeyed": "every keyed conversation is out of the archive",
    "none": "there is no history",
}
WORK = Path(__file__).resolve().parents[2] / "build" / "real"
WITH_WEIGHTS = """import json, sys
from hippo.cli.main import main
from hippo.context.tasks import WEIGHTS
WEIGHTS.update(json.loads(sys.argv.pop(1)))
main()"""


class Bench:
    """One project, with a home that is kept between runs."""

    def __init__(self, folder, options, weights=None):
        """`weights` rank notes in place of those that ship."""
        self.program = ["-c", WITH_WEIGHTS, json.dumps(weights)] if weights else ["-m", "hippo"]
        self.project = LaidOut(folder)
        self.name = self.project.folder.name
        self.work = options.work.resolve() / self.name
        self.options = options
        self.ingested = set()
        self.work.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.init()

    def keys(self, *patterns):
        return real_keys.find_keys(self.options.keys, *patterns)

    def hippo(self, home, *arguments):
        folders = {"HOME": "user", "HIPPO_HOME": home, "CLAUDE_CONFIG_DIR": "no-agent", "CODEX_HOME": "no-agent"}
        cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
        variables = {key: str(self.work / name) for key, name in folders.items()}
        variables = os.environ | variables | {"XDG_CACHE_HOME": cache}
        command = [sys.executable, *self.program, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.project.repo, env=variables, stdout=subprocess.PIPE, text=True)
        if done.returncode and not done.stdout:
            sys.exit(f"{self.name}: hippo {arguments[0]} failed")
        return done.stdout

    def home(self, name="home", without=()):
        """The name of a home that holds the project's conversations."""
        (self.work / name).mkdir(parents=True, exist_ok=True)
        config = self.work / name / "config.toml"
        if given := getattr(self.options, "config", None):
            config.write_text(tomli_w.dumps(tomllib.loads(given.read_text()) | {"transcript_roots": []}))
        elif not config.exists():
            config.write_text("transcript_roots = []\n")
        files = [path for session, path in self.project.transcripts.items() if session not in without]
        if files and name not in self.ingested:
            self.hippo(name, "ingest", *files)
            self.ingested.add(name)
        return name

    def evaluate(self, label, home, cases, *arguments):
        """The report is kept in the work folder, as JSON and as a page."""
        file, report = self.work / f"{label}.cases.json", self.work / f"{label}.json"
        file.write_text(json.dumps({"cases": cases}, indent=1, ensure_ascii=False))
        started = time.monotonic()
        report.write_text(self.hippo(home, "eval", "--json", "--file", file, *arguments, *self.options.for_eval))
        return json.loads(report.read_text()), time.monotonic() - started

    def replay(self):
        if self.project.transcripts and not self.name.endswith("-stale"):
            yield self.name, *self.evaluate("replay", self.home(), [], "--here")

    def context(self):
        with open_library(homeless(Models(None, print, "", ""), print), self.workspace, cached=False) as library:
            notes = {note.path for note in library.notes if note.servable}
        for key in self.keys(f"{self.name}-context.jsonl", f"{self.name}-*-context.jsonl"):
            label, rows = key.name.removesuffix("-context.jsonl"), real_keys.read_lines(key)
            keyed, history = {row.get("session") for row in rows}, self.options.history
            if history == "unkeyed" and keyed.issuperset(self.project.transcripts):
                history = "none"
            home = self.home(f"home-{label}", keyed) if history == "unkeyed" else "home"
            addresses = self.addresses() if history == "others" else None
            cases = real_keys.context_cases(self.project, key, notes, addresses)
            arguments = ("--encoding", "estimate") if history == "none" else ("--here", "--prompts", 0)
            written = " (model-written prompts)" if "prompt" in rows[0] else ""
            report, seconds = self.evaluate(f"context-{label}-{history}", home, cases, *arguments)
            if history == "others" and not written and not all(case["turn"] for case in report["context"]["cases"]):
                sys.exit(f"{key}: eval ran a prompt without hiding its conversation")
            yield label + written, report, seconds

    def recall(self):
        keys = self.keys(f"{self.name}-recall.jsonl", f"{self.name}-unanswerable.jsonl")
        if cases := [case for key in keys for case in real_keys.recall_cases(self.project, key)]:
            yield self.name, *self.evaluate("recall", self.home(), cases, "--here", "--prompts", 0)

    def dreaming(self):
        for key in self.keys(f"{self.name}.json"):
            cases = real_keys.stale_cases(self.project, key)
            if not self.project.transcripts:  # `eval --here` needs one prompt that was typed in the project
                turn = {"type": "user", "sessionId": "empty", "uuid": "1", "timestamp": "2026-01-01T00:00:00Z"}
                turn |= {"cwd": str(self.project.repo), "message": {"role": "user", "content": "Good morning to you."}}
                (self.work / "empty.jsonl").write_text(json.dumps(turn) + "\n")
                self.hippo(self.home(), "ingest", self.work / "empty.jsonl")
            yield self.name, *self.evaluate("dreaming", self.home(), cases, "--here", "--prompts", 0)

    def stale(self):
        """`hippo stale` against the same key, as a report like eval's."""
        for key in self.keys(f"{self.name}.json"):
            started = time.monotonic()
            claims = json.loads(self.hippo("home", "stale", "--json"))["claims"]
            totals = real_keys.stale_totals(self.project, key, claims)
            metrics = {name: part / whole for name, (part, whole) in totals.items()}
            result = {"cases": claims, "metrics": metrics, "totals": totals, "summary": "nothing is listed"}
            yield self.name, {"stale": result}, time.monotonic() - started

    def init(self):
        """Give the checkout settings, unless it has its own."""
        if not (self.project.repo / ".hippo/hippo.toml").exists():
            (self.project.repo / ".hippo").mkdir(exist_ok=True)
            (self.project.repo / ".hippo/hippo.toml").write_text(tomli_w.dumps(real_keys.settings_of(self.name)))

    @property
    def workspace(self):
        return load_workspace(self.project.repo, print)

    def addresses(self):
        """Archived turns by their time, which a keyed record shares with its turn, and one for each session."""
        lines = map(json.loads, self.hippo(self.home(), "export").split("\n")[:-1])
        found = {}
        for turn in (line["hippo"] for line in lines if line["type"] == "hippo-turn"):
            if "-agent-" not in turn["session"]:
                for name in (parse_time(turn["time"]), turn["session"]):
                    found.setdefault(name, f"{turn['session']}:{turn['ordinal']}")
        return found


def figures(suite, report):
    result = report[suite]
    if suite == "replay" or not result["cases"]:
        return result["summary"].removeprefix(f"{suite}: ")
    shown = []
    for name, value in result["metrics"].items():
        part, whole = result["totals"][name]
        if "." not in name and value is not None:
            shown.append(f"{name} {value:.2f}" if name == "mrr" else f"{name} {value:.2f} ({part:.0f}/{whole:.0f})")
    if "tokens_per_case" in result:
        shown.append(f"{result['tokens_per_case']:.0f} tokens a prompt")
    return ", ".join(shown) + (with_model(result) if "with_review" in result else "")


def with_model(dreaming):
    """What a model did to the notes, alone and with all that waits in review accepted, and what that cost."""
    facts, claims = (int(dreaming["totals"][name][1]) for name in ("corrected", "kept"))
    lines = [
        f"{label}: corrected {counts['corrected']}/{facts}, true claims harmed {counts['damaged']}/{claims}"
        for label, counts in (("with no person", dreaming), ("with review", dreaming["with_review"]))
    ]
    words = dreaming["words"]
    for label, scale in ((f"for {words:,} words", 1), ("for 10,000 words", 10_000 / words)):
        calls, tokens, characters = (dreaming[name] * scale for name in ("calls", "tokens", "characters"))
        lines.append(
            f"{label}: {calls:.3g} calls, {tokens:,.0f} tokens by hippo's estimate, {characters:,.0f} characters"
        )
    return "".join(f"\n  {line}" for line in lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="+", type=Path, metavar="PROJECT")
    parser.add_argument("--keys", action="append", default=[], type=Path, help="a folder of keys besides our own")
    parser.add_argument("--suite", action="append", choices=SUITES, help="by default, all")
    parser.add_argument("--history", choices=HISTORIES, default="others", help="what the context suite may learn from")
    parser.add_argument("--work", type=Path, default=WORK, help="where homes, cases and reports are kept")
    parser.add_argument("--config", type=Path, help="a config.toml for the homes, as for model_command")
    ours = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
    options = parser.parse_args(ours)
    options.for_eval = sys.argv[len(ours) + 2 :]
    print(f"All keys are model-labelled. For the context suite, {HISTORIES[options.history]}.")
    for folder in options.projects:
        bench = Bench(folder, options)
        for suite in options.suite or SUITES:
            for label, report, seconds in getattr(bench, suite)():
                print(f"{label}: {suite}: {figures(suite, report)} [{seconds:.0f} s]", flush=True)
    print(f"Reports: {options.work}")


if __name__ == "__main__":
    main()
