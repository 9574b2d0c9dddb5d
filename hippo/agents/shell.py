"""Reading a shell script without running it: its commands, and the files that they name."""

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
# Patterns for the one to three words that can stand before a command's own program.
ENVIRONMENT = r"env|\w{1,60}=\S{0,300}"
LAUNCHER = (
    rf"{ENVIRONMENT}|time|timeout(?:\s\d\S{{0,8}})?|exec|nice|nohup|sudo|npx|uvx"
    r"|(?:uv|uv\stool|pipx|pipenv|poetry)\srun|bundle\sexec|\S{0,200}python[\d.]{0,5}\s-m"
)


class Command(NamedTuple):
    words: list[str]  # never empty
    redirected: list[tuple[str, bool]]  # each file, and whether it is written
    piped: bool  # it reads the output of the command before it


def simple_commands(script: str) -> Iterator[Command]:
    """A script's commands in order, without their leading assignments. Those inside `sh -c` are included."""
    for command in _commands(script[:_MAX_SCRIPT_CHARS]):
        program, *arguments = command.words
        if os.path.basename(program) in _SHELLS and len(arguments) > 1 and re.fullmatch(r"-\w*c", arguments[0]):
            yield from simple_commands(arguments[1] if len(arguments) == 2 else shlex.join(arguments[1:]))
            command = command._replace(words=[""])
        yield command


def without_launchers(words: list[str], launcher: str = LAUNCHER) -> list[str]:
    """A command from its own program on: `timeout 5 uv run pytest -q` gives `pytest -q`."""
    while True:
        start = "".join("_".join(word[:200].split()) + " " for word in words[:3])  # so that spaces count the words
        if not (found := re.match(f"(?:{launcher}) ", start)):
            return words
        words = words[found[0].count(" ") :]


@lru_cache(maxsize=1024)
def _commands(script: str) -> list[Command]:
    """A script's commands. They are cached, as splitting is slow and a session runs the same scripts many times."""
    return list(_split(script))


def _split(script: str) -> Iterator[Command]:
    # A here-document is data.
    script = re.sub(r"""(?s)(<<-? ?['"]?(\w+)[^\n]*)\n.*?(?:^\s*\2$|\Z)""", r"\1", script, flags=re.MULTILINE)
    lexer = shlex.shlex(script.replace("\\\n", " "), posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace = " \t\r"
    lexer.whitespace_split = True
    lexer.commenters = ""
    tokens: list[str] = []
    with suppress(ValueError):  # what follows an unclosed quote is dropped
        tokens.extend(lexer)
    command = Command([], [], piped=False)
    for before, token in zip(["", *tokens], [*tokens, ";"], strict=True):
        if token.strip(_OPERATORS):
            if before in ("<", ">", ">>"):
                command.redirected.append((token, before != "<"))
            elif command.words or not re.match(r"\w+=", token):
                command.words.append(token)
        elif token and not token.startswith(("<", ">")):
            yield command._replace(words=command.words or [""])
            command = Command([], [], piped=token.strip() in ("|", "|&"))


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
