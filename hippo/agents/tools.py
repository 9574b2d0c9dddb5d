"""What a tool call does: the command that it runs, and the files that it reads or edits."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import Enum
from itertools import chain
from typing import NamedTuple

from hippo.agents.fields import string
from hippo.agents.table import agent_named
from hippo.agents.turn import Turn

Kind = Enum("Kind", "RUN READ EDIT PATCH")

_COMMAND_KEYS = ("command", "cmd", "input", "patch")
_PATH_KEYS = ("file_path", "notebook_path")
_READERS = ("cat", "sed", "head", "tail", "nl", "less", "more", "bat", "awk", "grep", "rg", "tee")
_SHELLS = ("sh", "bash", "zsh", "dash")
_OPERATORS = "();<>|&\n"
_MAX_COMMAND_CHARS = 20_000
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"


class Action(NamedTuple):
    command: str = ""
    read: tuple[str, ...] = ()  # paths are absolute where the call's folder is known
    edited: tuple[str, ...] = ()

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(self.read + self.edited))


def action_of_call(kind: Kind | None, given: object, folder: str) -> Action:
    """Of a call that a hook is told of. A shell command names a file only if that file exists."""
    fields = given if isinstance(given, dict) else {"command": given}
    if isinstance(argv := fields.get("command"), list):
        subject = shlex.join(map(str, argv))
    else:
        keys = _PATH_KEYS if kind in (Kind.READ, Kind.EDIT) else _COMMAND_KEYS
        subject = next(filter(None, (string(fields.get(key)) for key in keys)), "")
    return _action(kind, subject, os.path.join(folder, string(fields.get("workdir"))), os.path.isfile)


def action_of(turn: Turn) -> Action:
    """Of an archived call, whose text is its input's values, one a line, without their keys."""
    kind = agent_named(turn.agent).tools.get(turn.tool or "") if turn.role == "tool_call" else None
    subject = turn.text
    if kind in (Kind.READ, Kind.EDIT):
        lines = subject.split("\n")
        absolute = (line for line in lines if re.match(r"/[\w.][^/]*/", line))
        subject = next(chain(absolute, filter(_looks_like_path, lines), lines))
    return _action(kind, subject, turn.cwd, _looks_like_path)


def _looks_like_path(word: str) -> bool:
    return bool(re.fullmatch(r"[^\s*?$|\\,]*(?:\.[A-Za-z]\w*|[A-Z]\w*file)", os.path.basename(word)))


def _action(kind: Kind | None, subject: str, folder: str, is_file: Callable[[str], bool]) -> Action:
    def paths(*names: str) -> tuple[str, ...]:
        return tuple(os.path.normpath(os.path.join(folder, name)) for name in names if name)

    command = subject if kind is Kind.RUN else ""
    if kind is Kind.READ:
        return Action(read=paths(subject))
    if kind is Kind.EDIT:
        return Action(edited=paths(subject))
    if kind is Kind.PATCH or "*** Begin Patch" in command:
        return Action(command, edited=paths(*map(str.strip, re.findall(_PATCHED, subject))))
    named = [(path, writes) for path, writes in _files_of_script(command[:_MAX_COMMAND_CHARS], folder) if is_file(path)]
    read = tuple(path for path, writes in named if not writes)
    return Action(command, read, tuple(path for path, writes in named if writes))


def _files_of_script(script: str, folder: str) -> Iterator[tuple[str, bool]]:
    """Each word that may name a file, and whether the script writes to it."""
    for (program, *arguments), redirected in _commands(script):
        program = os.path.basename(program)
        if program == "cd" and arguments:
            folder = os.path.join(folder, os.path.expanduser(arguments[-1]))
        elif program in _SHELLS and len(arguments) > 1 and re.fullmatch(r"-\w*c", arguments[0]):
            yield from _files_of_script(arguments[1], folder)
        elif program in _READERS:
            writes = program == "tee" or (program == "sed" and any(word.startswith("-i") for word in arguments))
            redirected = [(name, writes) for name in arguments] + redirected
        for name, writes in redirected:
            yield os.path.normpath(os.path.join(folder, os.path.expanduser(name))), writes


def _commands(script: str) -> Iterator[tuple[list[str], list[tuple[str, bool]]]]:
    """Each simple command's words, and the files that it redirects from (False) or to (True)."""
    script = re.sub(r"(<<.*)\n[\s\S]*", r"\1", script.replace("\\\n", " "))  # a here-document is data
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    tokens: list[str] = []
    with suppress(ValueError):  # an open quote ends what can be told
        tokens.extend(lexer)
    words: list[str] = []
    redirected: list[tuple[str, bool]] = []
    for before, token in zip(["", *tokens], [*tokens, ";"], strict=True):
        if token.strip(_OPERATORS):
            if before in ("<", ">", ">>"):
                redirected.append((token, before != "<"))
            elif words or not re.match(r"\w+=", token):
                words.append(token)
        elif token and not token.startswith(("<", ">")):
            yield words or [""], redirected
            words, redirected = [], []
