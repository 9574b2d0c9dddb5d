"""Globs as users know them from gitignore and editors: `**`, braces, and wildcards that match dotfiles."""

import re
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

MAX_ALTERNATIVES = 256
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def split_globs(text: str) -> list[str]:
    """`a/**, *.{ts,tsx}` as two globs: a comma inside braces does not separate."""
    globs, depth = [""], 0
    for character in text:
        depth += (character == "{") - (character == "}")
        if character in ",\n" and depth <= 0:
            globs.append("")
        else:
            globs[-1] += character
    return [glob.strip().strip("\"'") for glob in globs if glob.strip()]


@lru_cache(maxsize=8192)
def _patterns(glob: str) -> list[tuple[str, ...]]:
    """One tuple of segments for each alternative."""
    pending, patterns = [unicodedata.normalize("NFC", glob).replace("\\", "/")], list[tuple[str, ...]]()
    while pending and len(patterns) < MAX_ALTERNATIVES:
        text = pending.pop()
        if found := _BRACES.search(text):
            pending += [text[: found.start()] + choice + text[found.end() :] for choice in found[1].split(",")]
            continue
        segments = [segment for segment in text.split("/") if segment not in ("", ".")]
        if text.startswith("**") and segments[0] != "**":  # `**.py`
            segments.insert(0, "**")
        anywhere = len(segments) == 1 and not text.startswith(("/", "./"))
        names_folder = text.endswith("/") or not segments or "*" not in segments[-1]
        if anywhere:
            segments.insert(0, "**")
        if names_folder:
            segments.append("**")
        patterns.append(tuple(segments))
    return patterns


def _fits(pattern: tuple[str, ...], parts: list[str]) -> bool:
    reached = {0}  # how many parts the segments so far can have consumed
    for segment in pattern:
        if segment == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            # Equality first: `[id]` is a real folder name in several web frameworks.
            reached = {
                at + 1
                for at in reached
                if at < len(parts) and (parts[at] == segment or fnmatchcase(parts[at], segment))
            }
        if not reached:
            return False
    return len(parts) in reached


def _narrowness(pattern: tuple[str, ...]) -> float:
    """0 for every file, below 1 for a file type, 1 more for each named folder, and most for a named file."""
    named = [segment for segment in pattern if segment.strip("*")]
    score = sum(0.5 if re.fullmatch(r"\*+\.\w+", segment) else 1.25 if "*" in segment else 1.0 for segment in named)
    names_file = named and "*" not in named[-1] and "." in named[-1]
    return score + 4 if names_file else score


def specificity(scope: Iterable[str], path: str) -> float | None:
    """How narrowly a scope picks out a path, or None if it does not apply. A glob that opens with `!` excludes."""
    parts, best = path.split("/"), None
    for glob in scope:
        fitting = [pattern for pattern in _patterns(glob.removeprefix("!")) if _fits(pattern, parts)]
        if fitting and glob.startswith("!"):
            return None
        for pattern in fitting:
            best = max(best or 0.0, _narrowness(pattern))
    return best


def is_standing(scope: Iterable[str]) -> bool:
    return any(glob.removeprefix("./") in ("**", "**/*", "*", "/**", "**/**") for glob in scope)
