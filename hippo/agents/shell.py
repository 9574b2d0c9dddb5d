"""Reading a shell script without running it: its commands, and the files that they name."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import count, dropwhile
from typing import NamedTuple

_READERS = ("cat", "sed", "head", "tail", "nl", "less", "more", "bat", "awk", "grep", "rg", "tee")
_SHELLS = ("sh", "bash", "zsh", "dash")
_OPERATORS = "();<>|&\n"
_WRITES = (">", ">>", ">|", "&>", "&>>")
_KEYWORDS = ("{", "!", "if", "then", "elif", "else", "while", "until", "do")
_MAX_SCRIPT_CHARS = 20_000
_MAX_DEPTH = 20  # of subshells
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
    subshell: tuple[int, ...] = ()  # a number for each subshell that it runs in, the outermost first


def simple_commands(script: str) -> Iterator[Command]:
    """A script's commands in order, without their leading assignments. Those inside `sh -c` are included."""
    for number, command in enumerate(_commands(script[:_MAX_SCRIPT_CHARS]), 1):
        program, *arguments = command.words
        if os.path.basename(program) in _SHELLS and len(arguments) > 1 and re.fullmatch(r"-\w*c", arguments[0]):
            for inner in simple_commands(arguments[1] if len(arguments) == 2 else shlex.join(arguments[1:])):
                yield inner._replace(subshell=(*command.subshell, -number, *inner.subshell))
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
    subshell: tuple[int, ...] = ()
    numbers = count()
    for before, token in zip(["", *tokens], [*tokens, ";"], strict=True):
        if token.strip(_OPERATORS):
            if before == "<" or before in _WRITES:
                command.redirected.append((token, before != "<"))
            elif command.words or not re.match(r"\w+=", token):
                command.words.append(token)
        elif token and not token.startswith(("<", ">", "&>")):
            yield command._replace(words=command.words or [""])
            for bracket in re.findall(r"[()]", token):
                subshell = (*subshell[:_MAX_DEPTH], next(numbers)) if bracket == "(" else subshell[:-1]
            command = Command([], [], piped=token.strip() in ("|", "|&"), subshell=subshell)


def named_files(script: str, folder: str) -> Iterator[tuple[str, bool]]:
    """Each word that may name a file, as a path, and whether the script writes to it."""
    for command, place in _walk(script, folder):
        program, *arguments = command.words
        program = os.path.basename(program)
        named = command.redirected
        if program in _READERS:
            writes = program == "tee" or (program == "sed" and any(word.startswith("-i") for word in arguments))
            named = [(name, writes) for name in arguments] + named
        for name, writes in named:
            yield os.path.normpath(os.path.join(place, os.path.expanduser(name))), writes


def started_in(script: str, end: str) -> str:
    """The folder that a script must have started in, to finish in `end`. It is `end` where that cannot be told.

    The name of a folder that the script left by `cd ..` is lost, and `?` stands for it.
    """
    way = "."
    for command, place in _walk(f"{script}\n:", "."):
        way = way if command.subshell else place
    steps = os.path.normpath(way).split("/")
    down = "".join(f"/{step}" for step in steps if step not in (".", ".."))
    if os.path.isabs(way) or not end.endswith(down):
        return end
    return end.removesuffix(down) + "/?" * steps.count("..") or "/"


def _walk(script: str, start: str) -> Iterator[tuple[Command, str]]:
    """Each command, without the keywords before it, and the folder that it runs in."""
    trails: dict[tuple[int, ...], list[str]] = {(): [start]}  # the folders that each shell has been in
    for command in simple_commands(script):
        program, *arguments = list(dropwhile(_KEYWORDS.__contains__, command.words)) or [""]
        # A subshell starts where the shell around it is, and its own moves end with it.
        around = command.subshell
        while around not in trails:
            around = around[:-1]
        trail = trails[around]
        yield command._replace(words=[program, *arguments]), trail[-1]
        target = next((word for word in arguments if word == "-" or not word.startswith("-")), "~")
        if program == "popd" or (program, target) == ("cd", "-"):
            trails[command.subshell] = trail[:-1] or trail
        elif program in ("cd", "pushd"):
            trails[command.subshell] = [*trail, os.path.join(trail[-1], os.path.expanduser(target))]
