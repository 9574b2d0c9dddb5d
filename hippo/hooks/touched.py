"""Which files an agent is at work on: those that a tool call names, and those changed in the working tree."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hippo.hooks.payload import text_at
from hippo.projects import nearest

MAX_PATHS = 50
FILE_TOOLS = ("Read", "Edit", "Write", "MultiEdit", "NotebookEdit")
_SHELL_TOOLS = ("Bash", "shell", "shell_command", "exec_command", "local_shell")
_READERS = ("cat", "sed", "head", "tail", "nl", "less", "more", "bat", "awk", "grep", "rg", "tee")
_SHELLS = ("sh", "bash", "zsh", "dash")
_OPERATORS = "();<>|&\n"
_MAX_COMMAND_CHARS = 20_000
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)", re.MULTILINE)
_GIT_SECONDS = 1.5


def files_of_call(tool: str, given: object, folder: Path) -> list[str]:
    """Absolute paths. A shell command counts only where it plainly reads or writes a file that exists."""
    fields = given if isinstance(given, dict) else {"command": given}
    here = os.path.join(folder, text_at(fields, "workdir"))
    argv = fields.get("command")
    command = shlex.join(map(str, argv)) if isinstance(argv, list) else ""
    command = command or next(filter(None, (text_at(fields, key) for key in ("command", "cmd", "input", "patch"))), "")
    if tool in FILE_TOOLS:
        names = [text_at(fields, "file_path") or text_at(fields, "notebook_path")]
    elif tool == "apply_patch" or (tool in _SHELL_TOOLS and "*** Begin Patch" in command):
        names = [name.strip() for name in _PATCHED.findall(command)]
    else:
        names = list(_files_of_script(command[:_MAX_COMMAND_CHARS], here)) if tool in _SHELL_TOOLS else []
    return list(dict.fromkeys(os.path.normpath(os.path.join(here, name)) for name in names if name))[:MAX_PATHS]


def _files_of_script(script: str, folder: str) -> Iterator[str]:
    for (program, *arguments), redirected in _commands(script):
        program = os.path.basename(program)
        if program == "cd" and arguments:
            folder = os.path.join(folder, os.path.expanduser(arguments[-1]))
        elif program in _SHELLS and len(arguments) > 1 and re.fullmatch(r"-\w*c", arguments[0]):
            yield from _files_of_script(arguments[1], folder)
        for name in arguments * (program in _READERS) + redirected:
            if os.path.isfile(path := os.path.join(folder, os.path.expanduser(name))):
                yield path


def _commands(script: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each simple command's words, and the files that it redirects from or to."""
    script = re.sub(r"(<<.*)\n[\s\S]*", r"\1", script.replace("\\\n", " "))  # a here-document is data
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    tokens: list[str] = []
    with suppress(ValueError):  # an open quote ends what can be told
        tokens.extend(lexer)
    words: list[str] = []
    redirected: list[str] = []
    for before, token in zip(["", *tokens], [*tokens, ";"], strict=True):
        if token.strip(_OPERATORS):
            if before in ("<", ">", ">>"):
                redirected.append(token)
            elif words or not re.match(r"\w+=", token):
                words.append(token)
        elif token and not token.startswith(("<", ">")):
            yield words or [""], redirected
            words, redirected = [], []


def changed_files(folder: Path) -> list[str]:
    """What `git status` lists under a folder, as absolute paths. Nothing if git is missing or slow."""
    import subprocess

    if not (top := nearest(str(folder), ".git")):
        return []
    # No lock, as the user may be committing, and no monitor, as a repository's settings can name any program for it.
    git = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false"]
    status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules", "."]
    try:
        listed = subprocess.run(
            git + status, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return []
    names = [entry[3:] for entry in listed.decode(errors="replace").split("\0") if entry]
    return [os.path.join(top, name) for name in names if ".hippo" not in name.split("/")][:MAX_PATHS]
