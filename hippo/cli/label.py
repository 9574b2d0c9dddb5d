import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from hippo.cli import environment
from hippo.cli.options import Json, Option
from hippo.cli.signals import unwind_on_signals
from hippo.cli.terminal import confirm, progress_line, say, say_ahead, say_json, warn
from hippo.errors import HippoError
from hippo.text.words import counted

if TYPE_CHECKING:
    from hippo.eval.cases import Entry
    from hippo.eval.labels.labeller import Labeller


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
    from hippo.eval.cases import default_file
    from hippo.eval.labels.labeller import RETRY
    from hippo.eval.labels.run import plan_labelling, run_labelling
    from hippo.llm.calls import Caller, Spending

    workspace = environment.require_workspace(warn)
    home, ask = environment.load_home_and_model(warn, download=False)
    target = file or default_file(workspace, environment.current_folder())
    labeller = plan_labelling(home, workspace, target, prompts, seed)
    drawn, (calls, tokens) = sum(map(len, labeller.batches)), labeller.cost()
    cost = f"Labelling {counted(drawn, 'prompt')} will cost {counted(calls, 'call')} and about {tokens:,} tokens."
    say_ahead(cost, as_json)
    if calls > home.config.dream_max_calls or tokens > home.config.dream_max_tokens:
        warn("that is over dream_max_calls or dream_max_tokens in config.toml, so it will stop early")
    spent, added, failure = Spending(), list["Entry"](), ""
    if not plan:
        if not yes and sys.stdin and sys.stdin.isatty():
            confirm("Go ahead?", "no model was called")
        unwind_on_signals()
        with progress_line() as progress:
            added, failure = run_labelling(labeller, Caller(ask, home.config, RETRY, spent), target, progress)
    if as_json:
        planned = {"prompts": drawn, "calls": calls, "tokens": tokens}
        say_json({"plan": planned, **vars(spent), "file": str(target), "added": added, "refused": labeller.refused})
    elif spent.calls and (added or not failure):
        _report(added, labeller, target)
    if failure:
        raise HippoError(failure)


def _report(added: "list[Entry]", labeller: "Labeller", file: Path) -> None:
    kinds = {"turn": "prompt", "query": "recall question", "stale": "stale fact"}
    counts = ", ".join(counted(sum(key in case for case in added), noun) for key, noun in kinds.items())
    say(f"Added {counted(len(added), 'model-labelled case')} to {file}: {counts}.")
    for reason, count in labeller.refused.most_common():
        say(f"Refused {count}: {reason}.")
    if any("turn" not in case for case in added):
        say("Questions and facts quote your history: read them before you commit the file.")
    say("Run `hippo eval --here` to score them.")
