from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Argument, Json, Option
from hippo.cli.terminal import say, say_json, styled, tell, warn
from hippo.context.session_records import Event, SessionRecord, as_shown, find_record, list_records
from hippo.text.words import counted, one_line


def command(
    session: Annotated[str, Argument(help="The start of a session's id. By default the latest.")] = "",
    list_all: Annotated[bool, Option("--list", help="List the recorded sessions instead.")] = False,
    as_json: Json = False,
) -> None:
    """Show which notes the hooks gave a session, and for what.

    \b
    Examples:
      hippo served
      hippo served --list
      hippo served 3f2a --json
    """
    workspace = environment.require_workspace(warn)
    home = environment.load_home(warn, download=False)
    if not list_all:
        (record,) = as_shown([find_record(workspace, session, warn)], home, workspace)
        if as_json:
            say_json(record.summary())
        else:
            _print_record(record)
        return
    records = as_shown(list_records(workspace, warn), home, workspace)
    if as_json:
        say_json({"sessions": [record.summary() for record in records]})
    elif not records:
        tell("No session is recorded yet.")
    else:
        for record in records:
            print(_headline(record), styled(one_line(record.task, 70)), sep="  ")


def _headline(record: SessionRecord) -> str:
    notes = counted(len({path for event in record.events for path in event.served}), "note")
    about = "  ".join([record.tool, record.ended[:16].replace("T", " "), f"{notes} served"])
    return f"{styled(record.id, 'cyan')}  {styled(about, 'dim')}"


def _print_record(record: SessionRecord) -> None:
    print(_headline(record))
    for event in record.events:
        print(f"{event.number:>3}  {styled(event.time[11:16], 'dim')}  {styled(_occasion(event), 'bold')}")
        fates = {"served": event.given, "pointed to": event.pointed}
        fates |= {"had already": event.already_served, "over budget": event.omitted}
        for fate, paths in fates.items():
            shortened = fate != "served" and len(paths) > 3
            for line in [*paths[:3], f"and {len(paths) - 3} more"] if shortened else paths:
                print(styled(f"{'':12}{fate:<13}{line}", "green" if fate == "served" else "dim"))
        if not any(fates.values()):
            print(styled(f"{'':12}nothing matched", "dim"))
    say()
    say(f"To keep a miss as an eval case: hippo case --session {record.id} --event N --expect NOTE")


def _occasion(event: Event) -> str:
    about = one_line(event.prompt or ", ".join(event.paths), 90)
    kind = f"{event.kind} (subagent {event.subagent})" if event.subagent else event.kind
    return f"{kind}: {about}" if about else kind
