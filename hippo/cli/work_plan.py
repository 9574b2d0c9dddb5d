"""Showing what `hippo eval --with-agent` would run and pay for, and asking."""

import shlex
import sys
from collections.abc import Iterator
from dataclasses import asdict

from hippo.cli.terminal import confirm, fail, say_ahead, say_json
from hippo.eval.work.options import Plan
from hippo.system.errors import HippoError
from hippo.text.words import counted

_RUN_CAPS = {"turns": "{:g} turns", "seconds": "{:g} s", "dollars": "${:g}"}


def approve(plan: Plan, *, only_plan: bool, yes: bool, as_json: bool) -> None:
    """Show the plan, and end the command unless it is to be carried out."""
    if only_plan and as_json:
        say_json(asdict(plan))
    else:
        say_ahead("\n".join(_lines(plan)), as_json)
    if only_plan:
        sys.exit(0)
    try:
        if plan.refusal and plan.runs:
            raise HippoError(f"nothing was run, as the agent cannot be confined here: {plan.refusal}")
        if not yes and (plan.runs or plan.judge_calls):
            confirm("Run them?", "nothing was run")
    except HippoError as error:  # raised on, it would fail one suite and let the others go ahead
        fail(str(error))
        sys.exit(1)


def _lines(plan: Plan) -> Iterator[str]:
    yield f"The agent: {_visible(plan.agent)}"
    for arm, command in plan.commands.items():
        yield f"  {arm} hippo: {_visible(shlex.join(command))}"
    yield "\nThe tasks:"
    for number, case in enumerate(plan.cases, 1):
        yield f"  {number}. {_visible(case['name'])}".rstrip()
        for field in ("task", "check", "judge", "cannot_run"):
            # Each line has a mark, so that none can pass for a part of the plan.
            for at, line in enumerate(case[field].split("\n") if case[field] else ()):
                yield f"     {'    |' if at else field.replace('_', ' ') + ':'} {_visible(line)}"
    yield ""
    if any(case["check"] for case in plan.cases):
        yield "Each check runs in the clone as you, outside any sandbox, on the code that the agent wrote."
    kept = f" ({plan.kept:,} more are kept from before)" if plan.kept else ""
    calls = counted(plan.judge_calls, "call")
    yield f"To pay for: {counted(plan.runs, 'run')} of the agent{kept}, and {calls} of the judge."
    if plan.judge_calls:
        yield f"The judge: {_visible(shlex.join(plan.judge_command))}"
    a_run = ", ".join(form.format(plan.caps[name]) for name, form in _RUN_CAPS.items() if name in plan.caps)
    yield f"Caps: {a_run} a run; {plan.caps['check_seconds']:g} s a check."
    yield f"No run starts once ${plan.caps['total_dollars']:g} of spending is reported."
    yield from plan.remarks
    if plan.refusal:
        yield f"The agent cannot be confined here, so it runs only with --no-sandbox: {plan.refusal}"
    yield ""


def _visible(text: str) -> str:
    """The text with each character that a terminal would hide or obey written as its escape."""
    return "".join(each if each.isprintable() else each.encode("unicode_escape").decode() for each in text)
