"""Globs of commands as people write them: what each one means, and which can never match."""

import re

from hippo.notes.scope import MAX_GLOB_CHARS
from hippo.system.light import late_pattern
from hippo.text.globs import plain_patterns
from hippo.text.words import one_line

GUARD_KEYS = ("command", "unless", "after")
_WRAPPED = late_pattern(r"`+([^`]+)`+|Bash\(([^()]+)\)")
_ITEM = late_pattern(r"""(?:\\.|\{[^}]*\}?|\[[^\]]*\]?|"[^"]*"?|'[^']*'?|[^,])+""")
_FAULTS = (
    (r"^\^|\$$|\\[sSbwd]|\.\+|\.\*-|\(\S*\|", "is a regular expression; write a glob, such as `git {push,pull}*`"),
    (r"\||&&|; |\s&$|\s\d?[<>]", "can never match, as commands are matched one by one, without pipes or redirections"),
    (r"(?<!-\w), \w", "may be several globs; give each by itself, or put ? in place of the comma"),
)


def globs_in(text: str) -> list[str]:
    """A value's globs, without backticks or Claude Code's `Bash(...)`.

    A comma may be part of a command, so it separates only globs that each plainly end, or that name one program.
    """
    text = " ".join(text.split())
    if len(text) > MAX_GLOB_CHARS:
        return [text]
    if wrapped := _WRAPPED.fullmatch(text):
        return globs_in(wrapped[1] or wrapped[2])
    items = [item.strip() for item in _ITEM.findall(text) if item.strip()]
    is_list = all(re.fullmatch(r"(?!\*$).+[*`)]", item) for item in items) or len({it.split()[0] for it in items}) == 1
    if is_list and len(items) > 1:
        return [glob for item in items for glob in globs_in(item)]
    return [text] if text else []


def patterns_of(glob: str) -> list[str]:
    """The `fnmatch` patterns that a glob stands for."""
    patterns = []
    for pattern in plain_patterns(glob.replace("'", '"')):
        if pattern.startswith("-"):  # an option, wherever it stands
            patterns += [f"* {pattern}{end}" for end in ("", " *", "=*")]
        elif found := re.fullmatch(r"(.+) \*|(.*\w)[:.]\*", pattern):  # the ways to say "with any arguments"
            patterns += [pattern, bare := found[1] or found[2], f"{bare} *"]
        else:
            patterns.append(pattern)
    return list(dict.fromkeys(patterns))


def fault_of(key: str, glob: str) -> str:
    """Why a glob would never do what it was written for. Empty if it is sound."""
    unquoted = [re.sub(r'"[^"]*"?', '""', pattern) for pattern in patterns_of(glob[:MAX_GLOB_CHARS])]
    causes = (cause for sign, cause in _FAULTS if any(re.search(sign, pattern) for pattern in unquoted))
    return next((f"{key} `{one_line(glob, 80)}` {cause}" for cause in causes), "")


def key_meant(key: str) -> str:
    """The one of `GUARD_KEYS` that a key nearly is, or nothing."""
    from difflib import get_close_matches

    return "command" if key in ("cmd", "cmds", "guard") else "".join(get_close_matches(key, GUARD_KEYS, 1, 0.85))
