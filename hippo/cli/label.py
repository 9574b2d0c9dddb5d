import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from hippo.cli import environment
from hippo.cli.model_runs import show_run
from hippo.cli.options import Json, Option
from hippo.cli.terminal import confirm, say, say_ahead, say_json, warn
from hippo.text.words import counted

if TYPE_CHECKING:
    from hippo.eval.labels.run import Labelled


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
    from hippo.eval.cases.project import default_file
    from hippo.eval.labels.run import Labelled, plan_labelling, run_labelling
    from hippo.llm.run import calls_within_caps

    workspace = environment.require_workspace(warn)
    home, ask = environment.load_home_and_model(warn, download=False)
    target = file or default_file(workspace, environment.current_folder())
    planned = plan_labelling(home, workspace, target, prompts, seed)
    cost = planned.summary()
    spending = f"{counted(cost['calls'], 'call')} and about {cost['tokens']:,} tokens"
    say_ahead(f"Labelling {counted(cost['prompts'], 'prompt')} will cost {spending}.", as_json)
    if calls_within_caps(planned.costs, home.config) < cost["calls"]:
        warn("that is over dream_max_calls or dream_max_tokens in config.toml, so it will stop early")
    if not plan:
        if not yes and sys.stdin and sys.stdin.isatty():
            confirm("Go ahead?", "no model was called")
        show_run(partial(run_labelling, home, planned, ask=ask), _say_labelled, as_json)
    elif as_json:
        say_json(Labelled(planned).summary())


def _say_labelled(labelled: "Labelled") -> None:
    added = labelled.added
    if added or labelled.dollars or not labelled.failure:
        say(f"Spent: {labelled.spent}.")
    if labelled.failure and not added:
        return
    kinds = {"turn": "prompt", "query": "recall question", "stale": "stale fact"}
    counts = ", ".join(counted(sum(key in case for case in added), noun) for key, noun in kinds.items())
    say(f"Added {counted(len(added), 'model-labelled case')} to {labelled.plan.file}: {counts}.")
    for reason, count in labelled.refused.most_common():
        say(f"Refused {count}: {reason}.")
    if any("turn" not in case for case in added):
        say("Questions and facts quote your history: read them before you commit the file.")
    say("Run `hippo eval --here` to score them.")
