"""What a tool call does: the command that it runs, and the files that it reads or edits."""

import os
import re
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from hippo.agents.agent import ToolKind, subject_of
from hippo.agents.fields import string
from hippo.agents.shell import named_files
from hippo.agents.table import AGENTS, agent_named
from hippo.agents.turn import STOPPED, Turn

_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"
# What stands beside a command in a call's input: a description, a time limit, a flag.
_BESIDE_COMMAND = r"[A-Z][a-z-]+ .*|\d+|true|false"


class Action(NamedTuple):
    command: str = ""
    read: tuple[str, ...] = ()  # paths are absolute where the call's folder is known
    edited: tuple[str, ...] = ()
    polls: bool = False
    folder: str = ""  # where its command starts

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(self.read + self.edited))


def tool_names(*kinds: ToolKind) -> list[str]:
    """The names that any agent gives to tools of these kinds."""
    return sorted({tool for name in AGENTS for tool, kind in agent_named(name).tools.items() if kind in kinds})


def action_of_call(kind: ToolKind | None, given: object, folder: str) -> Action:
    """What the tool call in a hook's input does. Of the files that a shell command names, only existing ones count."""
    if isinstance(given, dict):
        folder = os.path.join(folder, string(given.get("workdir")))
    return _action(kind, subject_of(kind, given).replace("\0", ""), folder, os.path.isfile)


def action_of(turn: Turn) -> Action:
    """What an archived call did. Its text is its input's values, one a line, without their keys."""
    kind = agent_named(turn.agent).tools.get(turn.tool or "") if turn.role == "tool_call" else None
    subject = turn.text
    folder = turn.cwd
    if kind in (ToolKind.READ, ToolKind.EDIT):
        lines = subject.split("\n")
        absolute = (line for line in lines if re.match(r"/[\w.][^/]*/", line))
        subject = next(chain(absolute, filter(_looks_like_path, lines), lines))
    elif kind is ToolKind.RUN:
        subject, workdir = _command_in(subject)
        folder = workdir or folder
    return _action(kind, subject, folder, _looks_like_path)


def has_outcome(result: Turn) -> bool:
    """Whether a call ran to its end, and was not refused, stopped, interrupted or left running."""
    return result.text != STOPPED and not re.match(agent_named(result.agent).no_outcome, result.text)


def _command_in(text: str) -> tuple[str, str]:
    """The command, and the folder to run it in where the call names one."""
    lines = text.partition("\nrequire_escalated")[0].split("\n")
    folder = ""
    while len(lines) > 1 and re.fullmatch(rf"{_BESIDE_COMMAND}|/\S*", lines[-1]):
        if (line := lines.pop()).startswith("/"):
            folder = line
    while len(lines) > 1 and re.fullmatch(_BESIDE_COMMAND, lines[0]):
        del lines[0]
    return "\n".join(lines), folder


def _looks_like_path(word: str) -> bool:
    return bool(re.fullmatch(r"[^\s*?$|\\,]*(?:\.[A-Za-z]\w*|[A-Z]\w*file)", os.path.basename(word)[:300]))


def _action(kind: ToolKind | None, subject: str, folder: str, is_file: Callable[[str], bool]) -> Action:
    def paths(*names: str) -> tuple[str, ...]:
        return tuple(os.path.normpath(os.path.join(folder, name)) for name in names if name)

    command = subject if kind is ToolKind.RUN else ""
    if kind is ToolKind.READ:
        return Action(read=paths(subject))
    if kind is ToolKind.EDIT:
        return Action(edited=paths(subject))
    if kind is ToolKind.PATCH or "*** Begin Patch" in command:
        return Action(command, edited=paths(*map(str.strip, re.findall(_PATCHED, subject))), folder=folder)
    if kind is not ToolKind.RUN:
        return Action(polls=kind is ToolKind.POLL)
    named = [(path, writes) for path, writes in named_files(command, folder) if is_file(path)]
    read = tuple(path for path, writes in named if not writes)
    return Action(command, read, tuple(path for path, writes in named if writes), folder=folder)
