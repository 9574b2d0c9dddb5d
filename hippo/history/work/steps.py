"""What one simple command is for, by its words alone, and whether another tries the same thing."""

import os
import re
from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import takewhile
from typing import NamedTuple

from hippo.agents.shell import without_launchers
from hippo.history.work.calls import Step, only_looks, plain_step

_ALIKE = 0.6  # the share of a command's words that a retry keeps, or of a misspelt task's letters
_PURPOSES = {
    "test": r"tests?\b|spec\b|jest|mocha",
    "types": r"type-?check|\btsc\b|mypy|pyright",
    "lint": r"lint|check\b|\bvet\b|clippy|\bci$",
}
_INSTALLS = re.compile(
    r"\b(?:install|add|sync|setup|prepare|up|start|seed|migrate|clean|rm|chmod|pkill|killall)\b|npm ci"
)
_FORMATS = re.compile(r"\b(?:fix|write|fmt|format|prettier|black|gofmt)\b")
_ASKS = re.compile(r"-h|--help|--version|--dry-run|help|version|list|ls|view|show|status|info|ps|logs|why|tasks")
_NARROWS = re.compile(r"-[kmtu]|--?(?:run|skip|ignore|exclude|deselect|filter|grep|only|test|update|quiet|max-w).*")
_REPORTS = re.compile(
    r"(?:command|curl|date|df|dig|du|env|gh|hostname|id|lsof|nc|netstat|nproc|nslookup|pg_isready|pgrep|ping|printenv"
    r"|ps|readlink|realpath|ss|type|uname|whereis|whoami|java_home|pkg-config|brew --\w+|go env"
    r"|\S+ (?:-V|-version|--list|--print\S*)|\S+(?: \S+)? (?:get|--get|inspect|freeze|search|doctor|outdated|ping)"
    r"|\S+ \S+:(?:status|version|list))(?: |$)"
)
_GIT_SETS_UP = frozenset(("pull", "fetch", "submodule", "lfs", "config", "remote"))
_GIT_CHANGES_CODE = frozenset(("stash", "checkout", "restore", "switch", "reset", "revert", "apply", "rm", "mv"))
_CHANGES_CODE = re.compile(
    r"(?:patch|mv|perl|sed -i\S*|(?:python[\d.]*|node|bun|ruby)(?: -[ce]?| ?$)"
    r"|rm .*\w\.(?!lock|pid|db|sqlite)\w{1,4})(?: |$)"
)
_EDITS_EACH = re.compile(r"(?:\bxargs|-exec) .*\b(?:sed|perl) -\w*i")


class Difference(NamedTuple):
    """How the arguments differ between two commands that try the same thing, however each is launched."""

    dropped: frozenset[str]
    added: frozenset[str]


def looks(step: Step) -> bool:
    plain = plain_step(list(step))
    return not plain or only_looks(plain)


def asks(words: Step) -> bool:
    """Whether one of some words makes a command report, and not act."""
    return any(map(_ASKS.fullmatch, words))


def narrows(step: Step, words: frozenset[str]) -> bool:
    """Whether one of some words makes a check look at less."""
    return bool(purpose(step)) and any(map(_NARROWS.fullmatch, words))


def purpose(step: Step) -> str:
    """`test`, `types` or `lint` for a command that checks the code, else nothing."""
    lead = " ".join(word for word in plain_step(list(step))[:4] if not is_path(word) and " " not in word)
    return next((name for name, words in _PURPOSES.items() if re.search(words, lead)), "")


def installs(step: Step) -> bool:
    return bool(_INSTALLS.search(" ".join(plain_step(list(step))[:4])))


def formats(step: Step) -> bool:
    return bool(_FORMATS.search(" ".join(step)))


def reports(step: Step) -> bool:
    """Whether a command only finds something out."""
    plain = plain_step(list(step))
    return looks(step) or asks(plain[1:4]) or bool(_REPORTS.match(" ".join(plain)))


def sets_up(step: Step) -> bool:
    """Whether a command may change what a later one finds, as opposed to looking, checking or saving work."""
    plain = plain_step(list(step))
    if step[0] == "export":
        return True
    if reports(step):
        return plain[:3] == ("gh", "auth", "login")
    if "git" in plain[:2]:
        return not _GIT_SETS_UP.isdisjoint(plain[:5])
    return installs(step) or formats(step) or not purpose(step)


def changes_code(step: Step) -> bool:
    """Whether a command may change the code in a way that is not known as an edit: by git, or by a script."""
    plain = plain_step(list(step))
    if "git" in plain[:2]:
        return not _GIT_CHANGES_CODE.isdisjoint(plain[:5])
    line = " ".join(plain)
    return bool(_CHANGES_CODE.match(line) or _EDITS_EACH.search(" ".join(step))) and not asks(plain[1:2])


def is_path(word: str) -> bool:
    return not word.startswith("-") and bool(re.search(r"[/.]", word))


def shares_program(one: Step, other: Step) -> bool:
    return _arguments(one, other) is not None


def difference(step: Step, other: Step, is_wrong: Callable[[str], bool]) -> Difference | None:
    """How `other` differs, or None if it does something else. `is_wrong` tells the words that had to go."""
    if looks(other) and not looks(step):
        return None
    if (both := _arguments(step, other)) is None:
        ours, theirs = (it[_program_at(it) + 1 :] for it in (step, other))
        if purpose(step) and purpose(step) == purpose(other) and not installs(other):
            ours, theirs = (tuple(filter(is_path, it)) for it in (ours, theirs))  # each program has its own options
        elif not ours or looks(other) != looks(step) or theirs[-len(ours) :] != ours or len(theirs) > len(ours) + 1:
            return None
        else:
            theirs = ours
        return Difference(frozenset(ours) - {*theirs}, frozenset(theirs) - {*ours})
    ours, theirs = both
    task, new_task = _task(ours), _task(theirs)
    if task != new_task and task and new_task and task not in theirs:
        is_alike = SequenceMatcher(None, task, new_task).ratio() >= _ALIKE or purpose(step) == purpose(other) != ""
        if not (is_alike and is_wrong(task)):
            return None
    kept = [word for word in ours if not is_wrong(word)]
    if sum(word in theirs for word in kept) + 1 < _ALIKE * (len(kept) + 1):
        return None
    return Difference(frozenset(ours) - {*theirs}, frozenset(theirs) - {*ours})


def _arguments(one: Step, other: Step) -> tuple[Step, Step] | None:
    """What each passes to a program that both run, perhaps through a wrapper or from another folder."""
    for inner, outer in ((one, other), (other, one)):
        at, start = _program_at(inner), _program_at(outer)
        names = [os.path.basename(word) for word in outer[: start + 6]]
        if (program := os.path.basename(inner[at])) in names[start:]:
            found = names.index(program, start)
            if found == start or not (installs(outer[:found]) or asks(outer[:found]) or looks(outer)):
                pair = inner[at + 1 :], outer[found + 1 :]
                return pair if inner is one else (pair[1], pair[0])
    return None


def _program_at(step: Step) -> int:
    return min(len(step) - len(without_launchers(list(step))), len(step) - 1)


def _task(arguments: Step) -> str:
    """The last of the plain words that lead some arguments: `push` of `git push`, and `lint` of `npm run lint`."""
    return "".join(list(takewhile(re.compile(r"[a-z][a-z:_-]*").fullmatch, arguments[:3]))[-1:])
