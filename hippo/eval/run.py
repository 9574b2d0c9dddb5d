"""One run of eval, on a set or on a cases file."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hippo import __version__
from hippo.dream.pack import pack_hash
from hippo.errors import HippoError
from hippo.eval import dreaming, selection, suites
from hippo.eval.cases import read_cases
from hippo.eval.checks import Checks
from hippo.eval.floors import Floor, check_floors, check_names
from hippo.eval.recording import Dreamer
from hippo.eval.results import About, Report, Suite
from hippo.eval.sandbox import open_sandbox
from hippo.eval.set_files import shipped_set, short_hash
from hippo.eval.sets import read_set
from hippo.files import read_text
from hippo.history import open_history
from hippo.home import Home
from hippo.models.local import Models
from hippo.notes.library import open_library
from hippo.progress import Progress
from hippo.settings import DEFAULT_BUDGET, Config, Warn, Workspace
from hippo.times import iso


@dataclass(frozen=True)
class Run:
    models: Models
    warn: Warn
    progress: Progress
    started: int
    floors: Sequence[Floor] = ()
    budget: int | None = None
    pack: Path | None = None
    dreamer: Dreamer | None = None

    def about(self, kind: str, name: str, digest: str, budget: int) -> About:
        """Loads the encoder and the vocabulary, so that a strict run fails before it measures anything."""
        pack, model = pack_hash(folder=self.pack), self.dreamer.label if self.dreamer else "none"
        encoder, counter = self.models.encoder_label, self.models.counter_label
        return About(kind, name, digest, __version__, pack, model, encoder, counter, budget, iso(self.started))


def evaluate_set(run: Run, folder: Path | None) -> Report:
    checks = Checks(run.warn)
    key = read_set(folder or shipped_set(), checks)
    budget = DEFAULT_BUDGET if run.budget is None else run.budget
    context, recall, dream = all_suites = [
        Suite("context", suites.CONTEXT_METRICS),
        Suite("recall", suites.recall_metrics(key.queries)),
        Suite("dreaming", dreaming.METRICS),
    ]
    config = run.dreamer.limits.config if run.dreamer else Config()
    with open_sandbox(key, config, run.models, checks, run.progress) as sandbox:
        check_names(run.floors, all_suites)
        about = run.about("set", folder.resolve().name if folder else "the shipped set", key.files.hash(), budget)
        with open_history(sandbox.home, fresh=False) as history:
            history.encode(progress=run.progress)
        _attempt(context, key.tasks, lambda: suites.run_context(context, sandbox, key.tasks, budget, run.progress))
        _attempt(recall, key.queries, lambda: suites.run_recall(recall, sandbox, key.queries, run.progress))
        dreams = dreaming.Dreaming(dream, sandbox, key, run.pack, run.progress)
        _attempt(dream, [*key.errors, *key.claims], lambda: dreams.run(run.dreamer))
    return Report(about, all_suites, floors=check_floors(run.floors, all_suites))


def _attempt(suite: Suite, cases: Sequence[object], measure: Callable[[], None]) -> None:
    """A suite that fails leaves the others to run, and no partial figures."""
    if not cases:
        suite.status, suite.text = "skipped", "no cases"
        return
    try:
        measure()
    except HippoError as error:
        suite.status, suite.text, suite.cases = "failed", str(error), []


def evaluate_cases(run: Run, file: Path, workspace: Workspace) -> Report:
    check_names(run.floors, [Suite(name, selection.METRICS) for name in selection.SURFACES])
    text = read_text(file)
    budget = workspace.budget_tokens if run.budget is None else run.budget
    with open_library(homeless(run.models, run.warn), workspace, cached=False) as library:
        cases = read_cases(text, file, library, Checks(run.warn))
        digest = short_hash([(*case[:-1], sorted(note.id for note in case.expected)) for case in cases])
        about = run.about("cases", file.name, digest, budget)
        measured, problems = selection.run_selection(library, cases, budget, run.progress)
    return Report(about, measured, problems, check_floors(run.floors, measured))


def homeless(models: Models, warn: Warn) -> Home:
    """Default settings, and a home in which nothing can be read or written."""
    return Home(Path(os.devnull), Config(), models, warn)
