import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from hippo.cli import environment
from hippo.cli.case import cases_file
from hippo.cli.eval import reasons_shown, unwind_on_signals
from hippo.cli.options import Json, Option
from hippo.cli.terminal import confirm, progress_line, say, say_json, tell, warn
from hippo.errors import HippoError
from hippo.text.words import counted

if TYPE_CHECKING:
    from hippo.dream.asking.calls import Caller
    from hippo.eval.cases import Entry
    from hippo.eval.labels.labeller import Labeller
    from hippo.home import Home
    from hippo.settings import Workspace


def command(
    prompts: Annotated[int, Option(min=1, metavar="N", help="How many prompts to draw.")] = 60,
    seed: Annotated[int, Option(metavar="N", help="The same seed draws the same prompts.")] = 0,
    file: Annotated[Path | None, Option(metavar="F", help="By default eval/selection.yaml.")] = None,
    plan: Annotated[bool, Option("--plan", help="Say what it would cost, and call no model.")] = False,
    yes: Annotated[bool, Option("--yes", help="On a terminal, do not ask first.")] = False,
    as_json: Json = False,
) -> None:
    """Have your model write cases from this project's history.

    A sample of your prompts, the agent's replies and your notes go to the model_command of config.toml. It never sees
    what hippo would serve. Code checks each case, and those that pass are added, marked as model-labelled.

    \b
    Examples:
      hippo label --plan
      hippo label --prompts 100 && hippo eval --here
    """
    from hippo.dream.asking.calls import Caller, Spending
    from hippo.eval.labels.labeller import RETRY
    from hippo.models.command import command_asker

    workspace, variables = environment.require_workspace(warn), dict(os.environ)
    home, target = environment.load_home(warn, download=False), cases_file(workspace, file)
    labeller = _labeller(home, workspace, target, prompts, seed)
    drawn, (calls, tokens) = sum(map(len, labeller.batches)), labeller.cost()
    cost = f"Labelling {counted(drawn, 'prompt')} will cost {counted(calls, 'call')} and about {tokens:,} tokens."
    (tell if as_json else say)(cost)
    sys.stdout.flush()
    if calls > home.config.dream_max_calls or tokens > home.config.dream_max_tokens:
        warn("that is over dream_max_calls or dream_max_tokens in config.toml, so it will stop early")
    spent, added, failure = Spending(), list["Entry"](), ""
    if not plan:
        if not yes and sys.stdin and sys.stdin.isatty():
            confirm("Go ahead?", "no model was called")
        unwind_on_signals()  # the model runs in a session of its own, and would outlive hippo
        failure = _label(
            labeller, Caller(command_asker(home.config, variables), home.config, RETRY, spent), target, added
        )
    if as_json:
        planned = {"prompts": drawn, "calls": calls, "tokens": tokens}
        say_json({"plan": planned, **vars(spent), "file": str(target), "added": added, "refused": labeller.refused})
    elif spent.calls and (added or not failure):
        _report(added, labeller, target)
    if failure:
        raise HippoError(failure)


def _labeller(home: "Home", workspace: "Workspace", file: Path, count: int, seed: int) -> "Labeller":
    from hippo.eval.labels.labeller import Labeller
    from hippo.eval.labels.sample import draw_exchanges
    from hippo.eval.own_history import Window, own_history
    from hippo.eval.suites.table import MARKING_KEYS
    from hippo.files import read_text
    from hippo.history import open_history
    from hippo.notes.library import open_library

    with open_library(home, workspace, personal=False) as library, open_history(home) as history:
        project = own_history(library, history, Window())
        if file.exists():
            project.read(read_text(file), file, MARKING_KEYS)
        with reasons_shown():
            project.finish(file)
        if not (exchanges := draw_exchanges(project, history, count, seed)):
            raise HippoError(f"every prompt has a case in {file} already; run `hippo eval --here`")
        return Labeller(project, exchanges, home.config)


def _label(labeller: "Labeller", caller: "Caller", file: Path, added: "list[Entry]") -> str:
    """Cases are written batch by batch, so that a failure loses no paid call. Returns why it stopped, if it did."""
    from hippo.dream.asking.calls import CapReached
    from hippo.eval.append import append_case

    with progress_line() as progress:
        for done, batch in enumerate(labeller.batches):
            progress("Asking the model", done, len(labeller.batches))
            try:
                cases = labeller.label(batch, caller)
            except CapReached:
                return "it stopped at dream_max_calls or dream_max_tokens of config.toml; run `hippo label` again"
            except HippoError as error:
                return str(error)
            if cases is None:
                return "the model's replies were malformed; check model_command in config.toml"
            added += [case for case in cases if append_case(file, case)]
    return ""


def _report(added: "list[Entry]", labeller: "Labeller", file: Path) -> None:
    kinds = {"turn": "prompt", "query": "recall question", "stale": "stale fact"}
    counts = ", ".join(counted(sum(key in case for case in added), noun) for key, noun in kinds.items())
    say(f"Added {counted(len(added), 'model-labelled case')} to {file}: {counts}.")
    for reason, count in labeller.refused.most_common():
        say(f"Refused {count}: {reason}.")
    if any("turn" not in case for case in added):
        say("Questions and facts quote your history: read them before you commit the file.")
    say("Run `hippo eval --here` to score them.")
