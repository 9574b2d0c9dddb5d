from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from hippo.cli import environment
from hippo.cli.model_runs import show_plan, show_run
from hippo.cli.options import Json, Option
from hippo.cli.terminal import say, warn
from hippo.system import times
from hippo.text.words import counted, one_line

if TYPE_CHECKING:
    from hippo.learn.run import Learned


def command(
    since: Annotated[str | None, Option(metavar="WHEN", help="Pass over the prompts before a date or an age.")] = None,
    plan: Annotated[bool, Option("--plan", help="Print the prompts, calls and tokens, and call no model.")] = False,
    as_json: Json = False,
) -> None:
    """Propose notes from what you keep telling your agents.

    What you typed in this project goes to the model_command of config.toml, beside what the notes say. hippo checks
    each lesson's quotes, and a second call reviews it. No note is written until you accept it in `hippo review`.

    \b
    Examples:
      hippo learn --plan
      hippo learn --since 4w
      hippo learn
    """
    from hippo.history.filters import read_filters
    from hippo.learn.plan import plan_learning
    from hippo.learn.run import run_learning

    workspace = environment.require_workspace(warn)
    now = times.now()
    earliest = read_filters(now, since=since).since or 0
    home, ask = environment.load_home_and_model(warn)
    if plan:
        show_plan(partial(plan_learning, home, workspace, earliest), _say_plan, as_json)
    else:
        show_run(partial(run_learning, home, workspace, now=now, ask=ask, since=earliest), _say_learned, as_json)


def _say_plan(plan: dict[str, Any]) -> None:
    if plan["calls"]:
        say(
            f"{counted(plan['prompts'], 'prompt')} from {counted(plan['conversations'], 'conversation')}: "
            f"{counted(plan['calls'], 'call')}, about {counted(plan['tokens'], 'token')}."
        )
        say(
            f"Then the replies, and a review of about {plan['tokens_per_review']} tokens for each lesson, "
            f"up to about {plan['budget']:,} in all."
        )
    else:
        say("Nothing new to read: 0 tokens.")
    if plan["waiting"]:
        say(f"An earlier run left {counted(plan['waiting'], 'lesson')} to review.")


def _say_learned(learned: "Learned") -> None:
    from hippo.learn.run import KNOWN, PROPOSED, REFUSED, REJECTED, THIN, WAITING, WRITTEN

    proposed = learned.having(PROPOSED)
    for lesson in proposed:
        change = f"; changes {lesson.note}" if lesson.contradicts else ""
        change += f"; guards {one_line(', '.join(lesson.guard['command']), 100)}" if lesson.guard else ""
        say(f"{lesson.id}  {one_line(lesson.text, 200)} ({counted(lesson.conversations, 'conversation')}{change})")
    for lesson in learned.having(WRITTEN):
        say(
            f"Already written in {lesson.note}, yet repeated in {counted(lesson.conversations, 'conversation')}, "
            f"last on {lesson.evidence[-1]['date']}: {lesson.title}"
        )
    if learned.having(WRITTEN):
        say("A note that has to be repeated is not working: make it more direct, or give it a scope or a command.")
    for why, count in Counter(lesson.why for lesson in learned.having(REFUSED)).items():
        say(f"Refused {counted(count, 'lesson')}: {why}")
    if learned.calls or learned.outcomes:
        labels = {
            REJECTED: "rejected by the reviewer",
            KNOWN: "proposed before",
            THIN: "kept until there is more evidence",
            WAITING: "not reviewed yet",
        }
        others = [f"{len(found)} {label}" for status, label in labels.items() if (found := learned.having(status))]
        tally = ", ".join([f"{counted(len(proposed), 'lesson')} proposed", *others])
        read = f"{counted(learned.prompts, 'prompt')} from {counted(learned.conversations, 'conversation')}"
        say(f"Read {read}: {tally}; {learned.spent}.")
    elif not learned.failure:
        say("Nothing new to read.")
    if proposed:
        say("Run `hippo review` to decide on them.")
    if learned.carried and not learned.failure:
        say("The run has spent its budget. Run `hippo learn` again for the rest.")
