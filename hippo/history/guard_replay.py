"""Replaying a project's conversations under some guards, with the decisions that the hooks make."""

import os
from collections import defaultdict
from collections.abc import Sequence
from heapq import merge
from typing import NamedTuple

from hippo.agents.turn import STOPPED, Turn, parent_of
from hippo.history.filters import Filters
from hippo.history.store import queries
from hippo.history.store.archive import Archive
from hippo.history.work.calls import calls_in
from hippo.history.work.changes import FileNames
from hippo.notes.guards import Guard, Watch
from hippo.system.projects import top_of_checkout
from hippo.system.times import iso_date
from hippo.text.words import one_line

_EXAMPLE_CHARS = 100


class GuardedCall(NamedTuple):
    """A shell call with a command that a rule guards."""

    turn: Turn
    command: str
    ran: bool  # it was not stopped, refused or interrupted
    is_broken: bool
    stops: bool  # the guard would have stopped it
    was_stopped: bool  # by some guard, in fact

    def example(self) -> dict[str, str]:
        command = one_line(self.command, _EXAMPLE_CHARS)
        return {"turn": self.turn.address, "date": iso_date(self.turn.time), "command": command}


def replay_guards(
    archive: Archive, guards: Sequence[Guard], project: str, checkout: str
) -> dict[str, list[GuardedCall]]:
    """By each guard's name, the calls that it is about, the oldest first. Scopes start at `checkout`."""
    parents = archive.parents()
    conversations = defaultdict(list)
    for session in archive.sessions(Filters(project, role="tool_call")):
        conversations[parents.get(session.id) or parent_of(session.id)].append(session.id)
    names = FileNames(archive)
    folder = f"{checkout}/"[len(top_of_checkout(checkout) or checkout) + 1 :]  # of a workspace inside a repository
    found: dict[str, list[GuardedCall]] = {guard.name: [] for guard in guards}
    turn: Turn

    def name_of(file: str) -> str:
        name = names.name(file, turn)
        return name.removeprefix(folder) if name.startswith(folder) else os.path.abspath(file)

    for sessions in conversations.values():
        watch = Watch([*{guard.name: guard for guard in guards}.values()], name_of)
        for call in merge(*(calls_in(archive, session) for session in sessions), key=lambda call: call.turn.time):
            turn = call.turn
            for check in watch.before(call.action, turn.session) if call.action.command else ():
                result = queries.result_of(archive, turn)
                was_stopped = bool(result and result.text == STOPPED)
                ran = bool(call.result) or not result  # some agents' transcripts keep no results
                command = " ".join(check.command.words)
                found[check.guard.name].append(
                    GuardedCall(turn, command, ran, check.is_broken, check.stops, was_stopped)
                )
            if watch.heeds(call.action):
                result = call.result
                action = call.action._replace(edited=call.edited)
                succeeded = bool(result and not result.is_error)
                watch.after(action, turn.session, succeeded=succeeded, output=result.text if result else "")
    return {name: sorted(calls, key=lambda call: call.turn.time) for name, calls in found.items()}
