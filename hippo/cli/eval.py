import os
import sys
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from hippo.cli import environment
from hippo.cli.folders import home_path
from hippo.cli.options import Argument, Option
from hippo.cli.signals import unwind_on_signals
from hippo.cli.terminal import despite_closed_pipe, fail, progress_line, say, say_ahead, say_json, warn
from hippo.history import read_filters
from hippo.models.local import Models
from hippo.settings.config import Config, load_config
from hippo.system.errors import HippoError
from hippo.system.times import now

if TYPE_CHECKING:
    from hippo.eval.cases.project import PromptWindow
    from hippo.eval.recording import ReplySource
    from hippo.eval.report.results import Report

_warn_once = cache(warn)

# The options, by their heading in the help.
_Subject = partial(Option, group="Choose what to measure")
_Gate = partial(Option, group="Compare, or gate a build")
_Setting = partial(Option, group="Try other settings")
_Model = partial(Option, group="Measure dream and learn with a model")
_Agent = partial(Option, group="Measure your agent's work, with hippo and without")
_Output = partial(Option, group="Write the report")


def command(
    arguments: Annotated[list[str] | None, Argument(metavar="SET", help="A set's folder.", show_default=False)] = None,
    here: Annotated[bool, _Subject("--here", help="Measure this workspace on its own history.")] = False,
    file: Annotated[Path | None, _Subject(metavar="CASES", help="A cases file for this workspace.")] = None,
    since: Annotated[str | None, _Subject(metavar="WHEN", help="Replay the prompts from this date or age.")] = None,
    until: Annotated[str | None, _Subject(metavar="WHEN", help="Replay the prompts up to this one.")] = None,
    prompts: Annotated[int | None, _Subject(min=0, metavar="N", help="Replay the latest N, not 200.")] = None,
    baseline: Annotated[Path | None, _Gate(metavar="FILE", help="An earlier --json report.")] = None,
    fail_if_worse: Annotated[bool, _Gate("--fail-if-worse", help="Exit 1 if it is worse beyond noise.")] = False,
    minimum: Annotated[
        list[str] | None, _Gate("--min", metavar="METRIC=N", help="Exit 1 under this floor. Takes several.")
    ] = None,
    strict: Annotated[bool, _Gate("--strict", help="Fail if a case cannot run, or a model is missing.")] = False,
    budget: Annotated[int | None, _Setting(min=0, metavar="TOKENS", help="Another token budget.")] = None,
    encoder: Annotated[str | None, _Setting(metavar="NAME", help="Another encoder: a hub name or folder.")] = None,
    encoding: Annotated[
        str | None, _Setting(metavar="NAME", help="Another token counter: a tiktoken encoding, or estimate.")
    ] = None,
    words: Annotated[bool, _Setting("--words", help="Use no model of any kind: words, estimated tokens.")] = False,
    with_model: Annotated[bool, _Model("--with-model", help="Also dream and learn, with your model_command.")] = False,
    pack: Annotated[Path | None, _Model(metavar="DIR", help="Your own prompt files.")] = None,
    repeat: Annotated[int | None, _Model(min=1, metavar="N", help="Run N times, for the spread.")] = None,
    record: Annotated[Path | None, _Model(metavar="FILE", help="Keep the model's replies.")] = None,
    replay: Annotated[Path | None, _Model(metavar="FILE", help="Use recorded replies, and no model.")] = None,
    with_agent: Annotated[bool, _Agent("--with-agent", help="Run the tasks that have a check or a judge.")] = False,
    agent: Annotated[str | None, _Agent(metavar="NAME", help="claude-code or codex, not your agent_command.")] = None,
    plan: Annotated[bool, _Agent("--plan", help="Show what would be run and paid for, and stop.")] = False,
    yes: Annotated[bool, _Agent("--yes", "-y", help="Do not ask first.")] = False,
    jobs: Annotated[int, _Agent(min=1, metavar="N", help="Have N runs go side by side.")] = 1,
    afresh: Annotated[bool, _Agent("--afresh", help="Pay again for the runs that are kept.")] = False,
    max_turns: Annotated[int, _Agent(min=1, metavar="N", help="The cap on one run's turns.")] = 50,
    max_seconds: Annotated[int, _Agent(min=1, metavar="N", help="The cap on one run's time.")] = 900,
    max_cost: Annotated[float, _Agent(min=0.01, metavar="USD", help="The cap on one run's spending.")] = 2,
    max_total_cost: Annotated[float, _Agent(min=0.01, metavar="USD", help="Start no run once this is spent.")] = 50,
    check_seconds: Annotated[int, _Agent(min=1, metavar="N", help="The cap on one check's time.")] = 300,
    no_sandbox: Annotated[bool, _Agent("--no-sandbox", help="Let the agent run outside its sandbox.")] = False,
    as_json: Annotated[bool, _Output("--json", help="Print one JSON object.")] = False,
    html: Annotated[Path | None, _Output(metavar="FILE", help="Also write a page to explore.")] = None,
    junit: Annotated[Path | None, _Output(metavar="FILE", help="Also write JUnit XML.")] = None,
    trec: Annotated[Path | None, _Output(metavar="DIR", help="Also write qrels.txt and run.txt.")] = None,
) -> None:
    """Measure hippo on your own project, or on a set.

    --here replays this project's prompts through the hooks, and runs its cases. It changes nothing.
    With no argument: this workspace's eval/selection.yaml if there is one, else the shipped set.
    In a workspace, --min, --strict and --baseline take the shipped set only by its folder.

    A metric for --min is a suite and one of its figures, such as context.found or recall.hit@5.
    For a cases file, a bare one such as hit@5, mrr or served is over sessions and searches alike.

    \b
    Examples:
      hippo eval --here --html report.html
      hippo eval fixtures/eval --min context.found=0.85
      hippo eval --file eval/selection.yaml --min hit@5=0.8 served=0.9
      hippo eval --here --with-agent --plan
      hippo eval --with-model --record replies.json
      hippo eval --json > old.json; hippo eval --baseline old.json --fail-if-worse
    """
    from hippo.eval.report.advice import advise
    from hippo.eval.report.baseline import compare, read_baseline, regressions
    from hippo.eval.report.floors import is_floor, parse_floors
    from hippo.eval.report.formats import write_junit, write_page, write_trec
    from hippo.eval.report.verdict import verdict
    from hippo.eval.run import evaluate_project, evaluate_set
    from hippo.eval.suites.suite import EvalRun

    unwind_on_signals()
    # After --min, a mistyped floor is still a floor, not a set that is missing.
    more = [word for word in arguments or [] if is_floor(word) or (minimum and "=" in word and not Path(word).exists())]
    floors = parse_floors([*(minimum or []), *more])
    folders = [Path(word) for word in arguments or [] if word not in more]
    folder, file = _subject(folders, file, here=here, dreams=bool(with_model or pack or replay))
    if (floors or strict or baseline) and not (folder or file or here):
        _refuse_in_a_workspace()
    window = _window(here, since, until, prompts)
    if words and (encoder or with_model):
        raise HippoError("--words uses no model, so it cannot go with --encoder or --with-model; drop one")
    if fail_if_worse and not baseline:
        raise HippoError("--fail-if-worse compares with an earlier report; add --baseline FILE")
    if not with_agent and (agent or plan or afresh or no_sandbox):
        raise HippoError("--agent, --plan, --afresh and --no-sandbox are about your agent's runs; add --with-agent")
    if plan and with_model:
        raise HippoError("--plan shows only the agent's runs, so it cannot go with --with-model; drop one")
    repeats_model = with_model or replay or not with_agent
    reply_source = _reply_source(with_model, repeat if repeats_model else None, record, replay)
    work = None
    if with_agent:
        from hippo.cli.work_plan import approve
        from hippo.eval.work.options import WorkOptions
        from hippo.eval.work.runner import Caps, choose_runner

        own_home, ask = environment.load_home_and_model(_warn_once)
        work = WorkOptions(
            runner=choose_runner(agent, own_home.config, os.environ, sandboxed=not no_sandbox),
            home=own_home,
            ask=ask,
            caps=Caps(max_turns, max_seconds, float(max_cost)),
            total_dollars=max_total_cost,
            check_seconds=check_seconds,
            repeat=repeat or 1,
            jobs=jobs,
            afresh=afresh,
            sandboxed=not no_sandbox,
            approve=partial(approve, only_plan=plan, yes=yes, as_json=as_json),
            tell=partial(say_ahead, as_json=True),
        )
    home = environment.load_home(_warn_once) if here else None
    models = _models(home.config if home else Config(), encoder, encoding, words=words, strict=strict)
    kind = "cases" if file else "set"
    old = read_baseline(baseline, "here" if here else kind) if baseline else None
    with progress_line() as progress:
        run = EvalRun(
            models,
            _warn_once,
            progress,
            started=now(),
            floors=floors,
            strict=strict,
            budget=budget,
            pack=pack,
            reply_source=reply_source,
            work=work,
            encoder_changed=bool(encoder),
        )
        if here or file:
            workspace = environment.workspace_of(file, _warn_once)
            workspace = workspace._replace(token_encoding="") if encoding else workspace
            report = evaluate_project(run, workspace, file, home and home._replace(models=models), window)
        else:
            report = evaluate_set(run, folder)
    if old:
        report.baseline = compare(report, old)
        report.regressions = regressions(report, old, report.baseline) if fail_if_worse else None
    report.verdict = verdict(report)
    report.advice = advise(report, workspace) if here else []
    _print(report, as_json)
    if html:
        write_page(report, html)
    if junit:
        write_junit(report, junit)
    if trec:
        write_trec(report, trec)
    for failure in report.failures:
        fail(failure)
    if report.failures:
        sys.exit(1)


def _print(report: "Report", as_json: bool) -> None:
    """Print the report. A closed pipe does not end the command."""
    from hippo.eval.report.formats import as_markdown

    with despite_closed_pipe():  # `hippo eval --min ... | head` must not hide a missed floor
        if as_json:
            say_json(report.summary())
        else:
            say(as_markdown(report))


def _subject(folders: list[Path], file: Path | None, *, here: bool, dreams: bool) -> tuple[Path | None, Path | None]:
    """The set's folder or the cases file. Neither means the shipped set."""
    from hippo.eval.cases.project import DEFAULT_FILE

    if len(folders) > 1 or (folders and file):
        given = " and ".join(str(path) for path in (*folders, file) if path)
        raise HippoError(f"eval takes one set or one cases file, not {given}; run them one at a time")
    if here and folders:
        raise HippoError(f"--here measures this workspace, and {folders[0]} would be a set; drop one")
    if file and dreams and not here:
        raise HippoError("these cases call no model; add --here to dream on a copy of this workspace, or drop --file")
    if folders:
        return folders[0].parent if folders[0].name == "set.toml" else folders[0], None
    if file or (dreams and not here):
        return None, file
    workspace = environment.workspace_at(environment.current_folder(), _warn_once)
    if workspace and (workspace.root / DEFAULT_FILE).exists():
        workspace.resolve(DEFAULT_FILE)
        file = workspace.root / DEFAULT_FILE
    return None, file


def _refuse_in_a_workspace() -> None:
    """Raise inside a workspace, where a gate that measured the shipped set would pass whatever the notes say."""
    from hippo.eval.cases.project import DEFAULT_FILE
    from hippo.eval.cases.sets import shipped_set

    if workspace := environment.workspace_at(environment.current_folder(), _warn_once):
        file = workspace.root / DEFAULT_FILE
        why = "a model's cases need --here" if file.exists() else f"there is no {file}"
        raise HippoError(
            f"--min, --strict and --baseline would measure the shipped set and not this workspace, as {why}; "
            f"add --file CASES or --here, or name the set: {shipped_set()}"
        )


def _window(here: bool, since: str | None, until: str | None, prompts: int | None) -> "PromptWindow":
    from hippo.eval.cases.project import PromptWindow

    filters = read_filters(now(), since=since, until=until)
    window = PromptWindow(filters.since, filters.until, prompts)
    if window != PromptWindow() and not here:
        raise HippoError("--since, --until and --prompts choose the prompts to replay; add --here")
    return window


def _reply_source(
    with_model: bool, repeat: int | None, record: Path | None, replay: Path | None
) -> "ReplySource | None":
    """Where a model's replies come from, if any are asked for."""
    from hippo.eval.recording import live, replayed

    if replay and record:
        raise HippoError("--replay calls no model, so there is nothing to --record; drop one")
    if replay:
        return replayed(replay, repeat)
    if with_model:
        config = load_config(home_path() / "config.toml", (), _warn_once)
        return live(config, dict(os.environ), repeat or 1, record)
    if repeat or record:
        raise HippoError("--repeat and --record call your model; add --with-model")
    return None


def _models(config: Config, encoder: str | None, encoding: str | None, *, words: bool, strict: bool) -> Models:
    encoding = encoding or ("estimate" if words else config.token_encoding)
    encoder = "" if words else encoder or config.encoder
    downloads = environment.downloads(retry=strict)
    vocabulary = "" if encoding == "estimate" else encoding
    return Models(downloads, _warn_once, encoder, vocabulary, strict=strict, retry_encoder=True)
