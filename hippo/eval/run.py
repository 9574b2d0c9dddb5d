"""One run of eval, on a set or on a cases file."""

import os
from pathlib import Path

from hippo import __version__
from hippo.dream.asking.pack import pack_hash
from hippo.errors import HippoError
from hippo.eval.cases import read_cases
from hippo.eval.checks import Checks
from hippo.eval.floors import check_floors, check_names
from hippo.eval.key import read_key
from hippo.eval.results import About, Report, Result
from hippo.eval.sandbox import Sandbox, open_sandbox
from hippo.eval.set_files import shipped_set, short_hash
from hippo.eval.suites import selection
from hippo.eval.suites.suite import Run, Suite
from hippo.eval.suites.table import SET_SUITES
from hippo.files import read_text
from hippo.home import Home
from hippo.models.local import Models
from hippo.notes.library import open_library
from hippo.settings import DEFAULT_BUDGET, Config, Warn, Workspace
from hippo.times import iso


def evaluate_set(run: Run, folder: Path | None) -> Report:
    key = read_key(folder or shipped_set(), SET_SUITES, Checks(run.warn))
    suites = {name: read(key) for name, read in SET_SUITES.items()}
    results = [Result(name, suite.metrics) for name, suite in suites.items()]
    budget = DEFAULT_BUDGET if run.budget is None else run.budget
    config = run.dreamer.limits.config if run.dreamer else Config()
    with open_sandbox(key, config, run.models, run.progress) as sandbox:
        check_names(run.floors, results)
        about = _about(run, "set", folder.resolve().name if folder else "the shipped set", key.files.hash(), budget)
        sandbox.history.encode(progress=run.progress)
        for result in results:
            _attempt(suites[result.name], result, sandbox, run)
    return Report(about, results, floors=check_floors(run.floors, results))


def _about(run: Run, kind: str, name: str, digest: str, budget: int) -> About:
    """Loads the encoder and the vocabulary, so that a strict run fails before it measures anything."""
    pack, model = pack_hash(folder=run.pack), run.dreamer.label if run.dreamer else "none"
    encoder, counter = run.models.encoder_label, run.models.counter_label
    return About(kind, name, digest, __version__, pack, model, encoder, counter, budget, iso(run.started))


def _attempt(suite: Suite, result: Result, sandbox: Sandbox, run: Run) -> None:
    """A suite that fails leaves the others to run, and no partial figures."""
    if not suite.cases:
        result.status, result.text = "skipped", "no cases"
        return
    try:
        suite.measure(result, sandbox, run)
    except HippoError as error:
        result.status, result.text, result.cases = "failed", str(error), []


def evaluate_cases(run: Run, file: Path, workspace: Workspace) -> Report:
    check_names(run.floors, [Result(name, selection.METRICS) for name in selection.SURFACES])
    text = read_text(file)
    budget = workspace.budget_tokens if run.budget is None else run.budget
    with open_library(homeless(run.models, run.warn), workspace, cached=False) as library:
        cases = read_cases(text, file, library, Checks(run.warn))
        digest = short_hash([(*case[:-1], sorted(note.id for note in case.expected)) for case in cases])
        about = _about(run, "cases", file.name, digest, budget)
        measured, problems = selection.run_selection(library, cases, budget, run.progress)
    return Report(about, measured, problems, check_floors(run.floors, measured))


def homeless(models: Models, warn: Warn) -> Home:
    """Default settings, and a home in which nothing can be read or written."""
    return Home(Path(os.devnull), Config(), models, warn)
