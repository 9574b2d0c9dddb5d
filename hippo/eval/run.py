"""One run of eval, on a set or on a workspace."""

from dataclasses import replace
from pathlib import Path

from hippo import __version__
from hippo.context.learning import learn_habits
from hippo.context.prepare import prepare_notes
from hippo.errors import HippoError
from hippo.eval.cases import MODEL_LABELLED, Project
from hippo.eval.checks import Checks
from hippo.eval.floors import check_floors, check_names
from hippo.eval.key import read_key
from hippo.eval.own_history import Window, no_history, own_history
from hippo.eval.results import About, Report, Result
from hippo.eval.sandbox import Sandbox, homeless, project_sandbox, set_sandbox
from hippo.eval.set_files import shipped_set, short_hash
from hippo.eval.suites.suite import Run, Suite
from hippo.eval.suites.table import MARKING_KEYS, PROJECT_SUITES, SET_SUITES
from hippo.files import read_text
from hippo.home import Home
from hippo.llm.prompts import load_pack
from hippo.notes.library import open_library
from hippo.settings import DEFAULT_BUDGET, Config, Workspace
from hippo.text.words import counted
from hippo.times import iso


def evaluate_set(run: Run, folder: Path | None) -> Report:
    key = read_key(folder or shipped_set(), SET_SUITES, Checks(run.warn))
    suites = {name: read(key) for name, read in SET_SUITES.items()}
    results = [Result(name, it.metrics) for name, it in suites.items() if it.cases or it.is_listed_without_cases]
    budget = DEFAULT_BUDGET if run.budget is None else run.budget
    config = run.dreamer.limits.applied_to(Config()) if run.dreamer else Config()
    with set_sandbox(key, config, run.models, run.progress) as sandbox:
        check_names(run.floors, results)
        about = _about(run, "set", folder.resolve().name if folder else "the shipped set", key.files.hash(), budget)
        sandbox.history.encode(progress=run.progress)
        for result in results:
            _attempt(suites[result.name], result, sandbox, run)
    return Report(about, results, floors=check_floors(run.floors, results))


def _about(run: Run, kind: str, name: str, digest: str, budget: int) -> About:
    """Loads the encoder and the vocabulary, so that a strict run fails before it measures anything."""
    pack, model = load_pack(folder=run.pack).hash, run.dreamer.label if run.dreamer else "none"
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


def evaluate_project(run: Run, workspace: Workspace, file: Path | None, home: Home | None, window: Window) -> Report:
    """A workspace's cases. With the user's `home`, also its own history: what `--here` measures."""
    text = read_text(file) if file else ""
    if run.budget is not None:
        workspace = workspace._replace(budget_tokens=run.budget)
    source = home or homeless(run.models, run.warn)
    if run.dreamer:  # a recording brings the limits that shaped its prompts
        source = source._replace(config=run.dreamer.limits.applied_to(source.config))
    if home and not home.archive.exists():
        raise no_history(workspace)
    with (
        open_library(source, workspace, cached=bool(home)) as library,
        project_sandbox(source, workspace, file) as sandbox,
    ):
        project = own_history(library, sandbox.history, window) if home else Project(library, Checks(run.warn))
        if file:
            project.read(text, file, MARKING_KEYS)
        return _measure_project(run, project, file, sandbox)


def _measure_project(run: Run, project: Project, file: Path | None, sandbox: Sandbox) -> Report:
    library, here = project.library, project.history is not None
    suites = {name: read(project) for name, (read, _) in PROJECT_SUITES.items()}
    project.finish(file)
    if file and not (here or project.entries):
        raise HippoError(f"{file} holds no cases; add one with `hippo case`")
    results = [Result(name, suite.metrics) for name, suite in suites.items() if suite.cases]
    check_names(run.floors, results)
    about = _about_project(run, project, file)
    if here:
        prepare_notes(library, progress=run.progress)
        learn_habits(library, sandbox.history)
    if here and run.encoder_changed:
        sandbox.history.encode(progress=run.progress)
    for result in results:
        if suites[result.name].needs_history and not here:
            result.status, result.text = "skipped", "needs --here"
        else:
            _attempt(suites[result.name], result, sandbox, run)
    problems = _left_out(project, run) + [problem for result in results for problem in result.problems]
    if labelled := sum(entry.get("origin") == MODEL_LABELLED for _, entry in project.entries):
        about.labels = f"{labelled:,} of {counted(len(project.entries), 'case')} are {MODEL_LABELLED}"
    return Report(about, results, problems, check_floors(run.floors, results))


def _about_project(run: Run, project: Project, file: Path | None) -> About:
    library, budget = project.library, project.library.workspace.budget_tokens
    plain = [(*case[:4], sorted(target.note.id for target in case.expected)) for case in project.cases if case.plain]
    cases = short_hash(plain if len(plain) == len(project.entries) else [entry for _, entry in project.entries])
    if project.history is None and file:
        return _about(run, "cases", file.name, cases, budget)
    hashes = {
        "notes": short_hash([(note.path, note.digest, note.scope, note.status) for note in library.notes]),
        "cases": cases if project.entries else "none",
        "prompts": short_hash([(prompt.turn.address, prompt.text) for prompt in project.replayed]),
    }
    return replace(_about(run, "here", library.workspace.root.name, short_hash(hashes), budget), hashes=hashes)


def _left_out(project: Project, run: Run) -> list[str]:
    """Cases may point into a teammate's archive. Where most do, the figures say too little to pass."""
    if not project.left_out:
        return []
    count = f"left out {counted(len(project.left_out), 'case')} of {len(project.entries):,}"
    if project.history is None:
        run.warn(f"{count}, for pointing at archived prompts; add --here to run all")
        return []
    why = f"{count}, as the archive has no such prompt ({project.left_out[0]}); run `hippo ingest`, or correct the turn"
    if len(project.left_out) * 2 > len(project.entries):
        return [why]
    run.warn(why)
    return []
