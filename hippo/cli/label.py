import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from hippo.cli import environment
from hippo.cli.model_runs import show_run
from hippo.cli.options import Json, Option
from hippo.cli.prompt_words import Words, may_store
from hippo.cli.terminal import confirm, say, say_ahead, say_json, warn
from hippo.system.errors import HippoError
from hippo.text.words import counted

if TYPE_CHECKING:
    from hippo.eval.labels.calls import Labelled

_PROMPTS = 60
_WORK_PROMPTS = 800  # few are followed by a correction, and each costs little to read


def command(
    prompts: Annotated[
        int | None, Option(min=1, metavar="N", help=f"How many to draw: {_PROMPTS}, or {_WORK_PROMPTS} with --work.")
    ] = None,
    work: Annotated[bool, Option("--work", help="Write tasks for `hippo eval --with-agent` instead.")] = False,
    words: Words = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed draws the same prompts.")] = 0,
    file: Annotated[Path | None, Option(metavar="F", help="By default eval/selection.yaml.")] = None,
    plan: Annotated[bool, Option("--plan", help="Say what it would cost, and call no model.")] = False,
    yes: Annotated[bool, Option("--yes", help="On a terminal, do not ask. It stores no words.")] = False,
    as_json: Json = False,
) -> None:
    """Have your model write cases from this project's history.

    A sample of your prompts, the agent's replies and your notes go to the model_command of config.toml. It never sees
    what hippo would serve. Code checks each case, and those that pass are added, marked as model-labelled.

    \b
    Examples:
      hippo label --plan
      hippo label --prompts 100 && hippo eval --here
      hippo label --work
    """
    from hippo.eval.cases.project import default_file
    from hippo.eval.labels.calls import Labelled, run_labelling
    from hippo.eval.labels.prompt_cases import PromptPlan, plan_prompt_cases
    from hippo.eval.labels.work_cases import plan_work_cases
    from hippo.llm.run import calls_within_caps

    if work and words is not None:
        raise HippoError("a work case always holds its task; with --work, give no option about storing words")
    workspace = environment.require_workspace(warn)
    home, ask = environment.load_home_and_model(warn, download=False)
    target = file or default_file(workspace, environment.current_folder())
    make_plan = plan_work_cases if work else plan_prompt_cases
    planned = make_plan(home, workspace, target, prompts or (_WORK_PROMPTS if work else _PROMPTS), seed)
    spending = f"{counted(len(planned.costs), 'call')} and about {sum(planned.costs):,} tokens"
    bound = "" if isinstance(planned, PromptPlan) and planned.sends_all_notes else "up to "
    say_ahead(f"Labelling {counted(planned.prompts, 'prompt')} will cost {bound}{spending}.", as_json)
    if work:
        say_ahead(f"Each task retells a prompt of yours, and is stored in {target}.", as_json)
    if calls_within_caps(planned.costs, home.config) < len(planned.costs):
        warn("that is over dream_max_calls or dream_max_tokens in config.toml, so it may stop early")
    if plan:
        if as_json:
            say_json(Labelled(planned).summary())
        return
    if not yes and sys.stdin and sys.stdin.isatty():
        confirm("Go ahead?", "no model was called")
    if isinstance(planned, PromptPlan) and (words or not yes):
        drawn = {exchange.turn.address: exchange.prompt for exchange in planned.exchanges}
        planned.with_words = may_store(drawn, target, words)
    show_run(partial(run_labelling, home.config, planned, ask=ask), partial(_say_labelled, work=work), as_json)


def _say_labelled(labelled: "Labelled", *, work: bool) -> None:
    added = labelled.added
    if added or labelled.dollars or not labelled.failure:
        say(f"Spent: {labelled.spent}.")
    if labelled.failure and not added:
        return
    if work:
        nouns = {"note": "on a note", "history": "on an earlier conversation", "none": "on nothing"}
        counts = [f"{sum(case['kind'] == kind for case in added)} {noun}" for kind, noun in nouns.items()]
    else:
        nouns = {"turn": "prompt", "query": "recall question", "stale": "stale fact"}
        counts = [counted(sum(key in case for case in added), noun) for key, noun in nouns.items()]
    say(f"Added {counted(len(added), 'model-labelled case')} to {labelled.plan.file}: {', '.join(counts)}.")
    for reason, count in labelled.refused.most_common():
        say(f"Refused {count}: {reason}.")
    if any("task" in case or "turn" not in case for case in added):
        say("Cases quote your history: read them before you commit the file.")
    if added:
        say(f"Run `hippo eval --here{' --with-agent' if work else ''}` to score them.")
