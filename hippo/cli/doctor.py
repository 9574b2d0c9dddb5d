import os
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from hippo.agents.table import AGENTS
from hippo.cli import environment
from hippo.cli.options import Json, Option
from hippo.cli.terminal import say, say_json, styled
from hippo.settings.config import Workspace, find_workspace
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.times import now
from hippo.text.words import counted

if TYPE_CHECKING:
    from hippo.doctor.checks import Finding

_COLOURS = {"ok": "green", "advice": "yellow", "fault": "red"}


def command(
    model: Annotated[bool, Option("--model", help="Also send model_command one tiny prompt.")] = False,
    as_json: Json = False,
) -> None:
    """Check the set-up, and say how to mend what is wrong.

    Tries failed downloads again. Exits 1 for a fault, and 0 if there is only advice.

    \b
    Examples:
      hippo doctor
      hippo doctor --model --json
    """
    from hippo.doctor.checks import ADVICE, FAULT

    findings = []
    for finding in _findings(model):
        findings.append(finding)
        if not as_json:
            _print(finding)
    faults, advice = (sum(finding.level == level for finding in findings) for level in (FAULT, ADVICE))
    if as_json:
        say_json({"ok": not faults, "findings": [asdict(finding) for finding in findings]})
    elif not faults:
        say(f"\nNo faults, {counted(advice, 'piece')} of advice." if advice else "\nNo faults.")
    if faults:
        raise HippoError(f"found {counted(faults, 'fault')}; each is listed with its fix")


def _print(finding: "Finding") -> None:
    print(styled(f"{finding.level:<7}", _COLOURS[finding.level]) + styled(f"{finding.check:<9}{finding.message}"))
    if finding.fix:
        print(styled(f"{'':16}fix: {finding.fix}", "dim"))


def _findings(model: bool) -> "Iterator[Finding]":
    """Run every check and yield its findings. An error in one becomes a finding, and the others still run."""
    from hippo.doctor.checks import ADVICE, FAULT, Finding, from_error

    warnings: list[str] = []
    home = workspace = project = None
    try:
        home = environment.load_home(warnings.append, retry=True)
    except HippoError as error:
        yield from_error("settings", FAULT, error, "correct that file; most checks wait for it")
    try:
        project = environment.current_project()
        if not (workspace := find_workspace(environment.current_folder(), warnings.append)):
            yield Finding("settings", ADVICE, "this folder is in no workspace", "run `hippo setup` in a project")
    except HippoError as error:
        yield from_error("settings", FAULT, error, "correct that file; the notes' checks wait for it")
    # Later warnings only repeat what a check reports.
    yield from [Finding("settings", ADVICE, warning, "correct or remove the key") for warning in warnings]
    for name, check in _checks(home, workspace, project, model):
        try:
            yield from check
        except (HippoError, OSError) as error:
            yield from_error(name, FAULT, error, "correct that, and run this again")


def _checks(
    home: Home | None, workspace: Workspace | None, project: str | None, model: bool
) -> "list[tuple[str, Iterator[Finding]]]":
    """The checks that apply, each with its name. They are generators, so none has run yet."""
    from hippo.doctor import checks
    from hippo.hooks.install import agent_files
    from hippo.llm.command import command_asker

    hooks = checks.check_hooks([agent_files(agent, os.environ) for agent in AGENTS])
    if not home:
        return [("hooks", hooks)]
    groups = [
        ("settings", checks.check_settings(home)),
        ("encoder", checks.check_encoder(home)),
        ("tokens", checks.check_counter(home, workspace)),
        ("index", checks.check_history(home, environment.default_roots(), project)),
        ("history", checks.check_unread(home, os.environ)),
        ("hooks", hooks),
        ("hooks", checks.check_hook_log(home, now())),
    ]
    if workspace:
        groups.append(("notes", checks.check_notes(home, workspace, now())))
    if model:
        groups.append(("model", checks.check_model(home, command_asker(home.config, os.environ))))
    return groups
