"""One run of eval, on a set or on a project: read the cases, check them, and let each suite measure."""

from pathlib import Path

from hippo import __version__
from hippo.context.prepare import learn_habits, prepare_notes
from hippo.eval.cases.answer_key import AnswerKey
from hippo.eval.cases.checks import Checks
from hippo.eval.cases.project import MODEL_LABELLED, ProjectKey, PromptWindow, no_history, own_history
from hippo.eval.cases.sets import SetFolder, SetKey, shipped_set, short_hash
from hippo.eval.not_run import find_not_run, strict_problems
from hippo.eval.report.floors import check_floors, check_names
from hippo.eval.report.results import About, Report, SuiteResult
from hippo.eval.sandbox import Sandbox, homeless, project_sandbox, set_sandbox
from hippo.eval.suites.compactions import CompactionsSuite
from hippo.eval.suites.context import ContextSuite, read_context_case
from hippo.eval.suites.dreaming import DreamingSuite
from hippo.eval.suites.errors import ErrorsSuite
from hippo.eval.suites.guards import GuardsSuite
from hippo.eval.suites.lessons import LessonsSuite
from hippo.eval.suites.recall import RecallSuite
from hippo.eval.suites.replay import ReplaySuite
from hippo.eval.suites.selection import selection_suites
from hippo.eval.suites.suite import EvalRun, Suite
from hippo.eval.suites.work import WorkSuite
from hippo.llm.prompts import load_pack
from hippo.notes.library import open_library
from hippo.settings.config import DEFAULT_BUDGET, Config, Workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.times import iso
from hippo.text.words import counted


def read_suites(key: AnswerKey) -> list[Suite]:
    """The suites that the report lists, in its order, each with its cases. A new suite is added here."""
    context_cases = key.read("context", read_context_case)
    suites = [
        WorkSuite(key),  # first, as it asks before it spends
        ReplaySuite(key),
        GuardsSuite(key),
        ErrorsSuite(key),
        CompactionsSuite(key),
        ContextSuite(key, context_cases),
        RecallSuite(key),
        DreamingSuite(key),
        LessonsSuite(key),
        *selection_suites(key, context_cases),
    ]
    left_out = {kind.partition(".")[0] for kind, case in key.cases if case.left_out}
    return [
        suite
        for suite in suites
        if suite.cases or suite.name in left_out or (key.is_set and suite.is_listed_without_cases)
    ]


def evaluate_set(run: EvalRun, root: Path | None) -> Report:
    """Measure a copy of the set in a folder, or of the shipped one."""
    folder = SetFolder(root or shipped_set(), Checks(run.warn))
    config = run.reply_source.limits.applied_to(Config()) if run.reply_source else Config()
    with (
        set_sandbox(folder, config, run.models, run.progress) as sandbox,
        open_library(sandbox.home, sandbox.workspace) as library,
    ):
        key = SetKey(folder, library, sandbox.history)
        suites = read_suites(key)
        key.checks.finish(f"the set {folder.root}")
        check_names(run.floors, _blank_results(suites))
        name = root.resolve().name if root else "the shipped set"
        about = _about(run, "set", name, folder.hash(), DEFAULT_BUDGET if run.budget is None else run.budget)
        sandbox.history.encode(progress=run.progress)
        return _measure(run, about, suites, key, sandbox)


def evaluate_project(
    run: EvalRun, workspace: Workspace, file: Path | None, home: Home | None, window: PromptWindow
) -> Report:
    """Measure a workspace by its cases file. With the user's `home`, as for `--here`, also by its own history."""
    if run.budget is not None:
        workspace = workspace._replace(budget_tokens=run.budget)
    source = home or homeless(run.models, run.warn)
    if run.reply_source:  # a recording brings the limits that shaped its prompts
        source = source._replace(config=run.reply_source.limits.applied_to(source.config))
    if home and not home.archive.exists():
        raise no_history(workspace)
    with (
        open_library(source, workspace, cached=bool(home)) as library,
        project_sandbox(source, workspace, file) as sandbox,
    ):
        key = own_history(library, sandbox.history, window) if home else ProjectKey(library)
        if file:
            key.load_file(file)
        suites = read_suites(key)
        key.finish()
        if not (home or key.cases):
            raise HippoError(f"{file} holds no cases; add one with `hippo case`")
        check_names(run.floors, _blank_results(suites))
        about = _about_project(run, key, file)
        if home:
            prepare_notes(library, progress=run.progress)
            learn_habits(library, sandbox.history)
        if home and run.encoder_changed:
            sandbox.history.encode(progress=run.progress)
        report = _measure(run, about, suites, key, sandbox)
        report.problems[:0] = _missing_turns(key, run)
        return report


def _blank_results(suites: list[Suite]) -> list[SuiteResult]:
    return [SuiteResult(suite.name, suite.metrics) for suite in suites]


def _measure(run: EvalRun, about: About, suites: list[Suite], key: AnswerKey, sandbox: Sandbox) -> Report:
    """Run each suite. One that fails leaves no partial figures, and the others still run."""
    if run.work and not any(isinstance(suite, WorkSuite) for suite in suites):
        raise HippoError("--with-agent found no task with a check or a judge; write one, or let `hippo label` do it")
    results = _blank_results(suites)
    for suite, result in zip(suites, results, strict=True):
        if not suite.cases:
            result.skip("no cases")
        elif suite.needs_history and key.history is None:
            result.skip("needs --here")
        else:
            try:
                suite.measure(result, sandbox, run)
            except HippoError as error:
                result.fail(str(error))
    problems = [problem for result in results for problem in result.problems]
    not_run = list(find_not_run(key, suites, results))
    report = Report(about, results, problems, check_floors(run.floors, results, not_run), not_run=not_run)
    if run.strict:
        report.problems += strict_problems(report, has_key=bool(key.top.where))
    return report


def _about(run: EvalRun, kind: str, name: str, digest: str, budget: int) -> About:
    """The report's header. This loads the encoder and the tokenizer, so `--strict` fails before any measuring."""
    return About(
        kind=kind,
        name=name,
        hash=digest,
        hippo=__version__,
        pack=load_pack(folder=run.pack).hash,
        model="; ".join(source.label for source in (run.reply_source, run.work) if source) or "none",
        encoder=run.models.encoder_label,
        token_counter=run.models.counter_label,
        budget=budget,
        started=iso(run.started),
    )


def _about_project(run: EvalRun, key: ProjectKey, file: Path | None) -> About:
    workspace = key.library.workspace
    cases = [case.values for _, case in key.cases]
    if key.history is None and file:
        about = _about(run, "cases", file.name, short_hash(cases), workspace.budget_tokens)
    else:
        hashes = {
            "notes": short_hash([(note.path, note.digest, note.scope, note.status) for note in key.library.notes]),
            "cases": short_hash(cases) if cases else "none",
            "prompts": short_hash([(prompt.turn.address, prompt.text) for prompt in key.replayed]),
        }
        about = _about(run, "here", workspace.root.name, short_hash(hashes), workspace.budget_tokens)
        about.hashes = hashes
    if labelled := sum(case.get("origin") == MODEL_LABELLED for case in cases):
        about.labels = f"{labelled:,} of {counted(len(cases), 'case')} are {MODEL_LABELLED}"
    return about


def _missing_turns(key: ProjectKey, run: EvalRun) -> list[str]:
    """Warn of cases whose turns are not in this archive. If that is most cases, return it as a reason to exit 1."""
    addresses = list(key.missing_turns.values())
    if not addresses:
        return []
    count = f"left out {counted(len(addresses), 'case')} of {len(key.cases):,}"
    if key.history is None:
        run.warn(f"{count}, for pointing at archived prompts; add --here, or store their words")
        return []
    why = f"{count}, as the archive has no such turn ({addresses[0]}); run `hippo ingest`, or correct the turn"
    if len(addresses) * 2 > len(key.cases):
        return [why]
    run.warn(why)
    return []
