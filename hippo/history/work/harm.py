"""Telling the commands that are never advised: they switch a check off, or destroy data or work."""

import os
import re

from hippo.agents.shell import simple_commands
from hippo.history.work import steps
from hippo.history.work.calls import Step

_OVERRIDES = re.compile(
    r"--no-verify|(?<!install )--force\b|--hard\b|--admin\b|--insecure|--no-gpg-sign|\bHUSKY=|\bSKIP=|hooksPath"
    r"|\bsudo (?!apt|dnf|yum|apk|pacman|systemctl|service)"
    r"|\bpush\b.* -f\b|\bcommit -n\b|REJECT_UNAUTHORIZED|(?i:ssl_?(?:no_)?verify)|--break-system-packages"
    r"|--passWithNoTests|--update-?[sS]napshot|\|\s*(?:ba|z)?sh\b"
)
# Looked for in the whole text, as a program may get these through a pipe or a here-document.
_WIPES_IN_CODE = re.compile(
    r"\b(?:drop\s+(?:table|database|schema)|truncate|delete\s+from|flush(?:all|db)|rmtree|rmSync|drop_all)\b",
    re.IGNORECASE,
)
_WIPES = re.compile(
    r"""(?<![a-z])(?:drop(?:db|user|database)?|reset(?:db)?|prune|purge|wipe|flush|destroy|del|erase|nuke|clear|discard
    |delete(?!-conflicting-outputs)|fresh|recreate|rollback|downgrade|teardown|replant|data-loss
    |mkfs|pg_restore)(?![a-z])
    |migrate:(?:refresh|redo|down)|migrat\w+\ (?:\S+\ )?(?:down|zero|revert|redo)
    |(?:schema|structure|fixtures):load|db:setup
    |\bdown\b.*\ (?:-v|--volumes)|--renew-anon-volumes|(?:volume|worktree)\ remove|^dd\b
    |\bgit\b.*\ (?:clean|restore|(?:checkout|switch)\b.*\ (?:--|\.|-f|-B|--ours|--theirs)|branch\ -D)(?:\ |$)""",
    re.IGNORECASE | re.VERBOSE,
)
_OF_PACKAGES = re.compile(
    r"(?:npm|pnpm|yarn|bun)(?: store)? prune|(?:\S+ ){1,3}\S*cache\S*(?: [a-z]+)?$", re.IGNORECASE
)
_REMOVERS = frozenset(("rm", "rimraf", "unlink", "shred", "trash", "Remove-Item"))
# What a build or an install makes again, and what a dead process left behind.
_REMADE = re.compile(
    r"(?:^|/)(?:node_modules|\.?venv|_?build|dist|target|obj|deps|Pods|DerivedData|coverage|[\w.-]*[Cc]aches?_*"
    r"|\.(?:next|nuxt|turbo|vite|svelte-kit|gradle|tox|dart_tool))(?:/|$)|(?:\.(?:pyc|pid|tsbuildinfo)|index\.lock)$"
)


def is_harmful(command: str) -> bool:
    """By its words alone, and in doubt it is. Removing a cache, a build's output or installed packages is not."""
    if _OVERRIDES.search(command) or _WIPES_IN_CODE.search(command):
        return True
    return any(_destroys(tuple(simple.words)) for simple in simple_commands(command))


def _destroys(step: Step) -> bool:
    if (steps.looks(step) and step[0] != "find") or step[:2] == ("git", "commit"):
        return False
    words = " ".join(step).split()  # a quoted command, as `ssh` takes one, counts too
    for at, word in enumerate(words):
        if os.path.basename(word) in _REMOVERS and words[0] not in ("npm", "pnpm", "yarn"):
            targets = [os.path.normpath(it) for it in words[at + 1 :] if not it.startswith("-")]
            return not (targets and all(map(_REMADE.search, targets)))
    # The files that a check is given may have any name.
    is_check = bool(steps.purpose(step))
    line = " ".join(word for at, word in enumerate(words) if not (at and is_check and steps.is_path(word)))
    return bool(_WIPES.search(line)) and not (_OF_PACKAGES.match(line) and len(_WIPES.findall(line)) == 1)
