"""As much of a shell script as can be told without running it: its commands, and the files that they name."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

_READERS = ("cat", "sed", "head", "tail", "nl", "less", "more", "bat", "awk", "grep", "rg", "tee")
_SHELLS = ("sh", "bash", "zsh", "dash")
_OPERATORS = "();<>|&\n"
_MAX_SCRIPT_CHARS = 20_000


class Command(NamedTuple):
    words: list[str]  # never empty
    redirected: list[tuple[str, bool]]  # each file, and whether it is written
    piped: bool  # it reads the output of the command before it


def simple_commands(script: str) -> Iterator[Command]:
    """In order, without their leading assignments, and with those inside `sh -c` in its place."""
    for command in _commands(script[:_MAX_SCRIPT_CHARS]):
        program, *arguments = command.words
        if os.path.basename(program) in _SHELLS and len(arguments) > 1 and re.fullmatch(r"-\w*c", arguments[0]):
            yield from simple_commands(arguments[1] if len(arguments) == 2 else shlex.join(arguments[1:]))
            command = command._replace(words=[""])
        yield command


@lru_cache(maxsize=1024)
def _commands(script: str) -> list[Command]:
    """Splitting is slow, and a session runs the same scripts again and again."""
    return list(_split(script))


def _split(script: str) -> Iterator[Command]:
    # A here-document is data.
    script = re.sub(r"""(?s)(<<-? ?['"]?(\w+)[^\n]*)\n.*?(?:^\s*\2$|\Z)""", r"\1", script, flags=re.MULTILINE)
    lexer = shlex.shlex(script.replace("\\\n", " "), posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    tokens: list[str] = []
    with suppress(ValueError):  # an open quote ends what can be told
        tokens.extend(lexer)
    command = Command([], [], False)
    for before, token in zip(["", *tokens], [*tokens, ";"], strict=True):
        if token.strip(_OPERATORS):
            if before in ("<", ">", ">>"):
                command.redirected.append((token, before != "<"))
            elif command.words or not re.match(r"\w+=", token):
                command.words.append(token)
        elif token and not token.startswith(("<", ">")):
            yield command._replace(words=command.words or [""])
            command = Command([], [], token.strip() in ("|", "|&"))


def named_files(script: str, folder: str) -> Iterator[tuple[str, bool]]:
    """Each word that may name a file, as a path, and whether the script writes to it."""
    for (program, *arguments), redirected, _ in simple_commands(script):
        program = os.path.basename(program)
        if program == "cd" and arguments:
            folder = os.path.join(folder, os.path.expanduser(arguments[-1]))
        elif program in _READERS:
            writes = program == "tee" or (program == "sed" and any(word.startswith("-i") for word in arguments))
            redirected = [(name, writes) for name in arguments] + redirected
        for name, writes in redirected:
            yield os.path.normpath(os.path.join(folder, os.path.expanduser(name))), writes
