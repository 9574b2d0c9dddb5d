"""Globs as users know them from gitignore and editors: `**`, braces, and wildcards that match dotfiles."""

import re
import unicodedata
from collections.abc import Iterable
from fnmatch import translate
from functools import lru_cache
from typing import NamedTuple

MAX_ALTERNATIVES = 256  # of one glob
MAX_GLOB_CHARS = 1000
MAX_PATTERNS = 1000  # of one rule, with its braces expanded
_SPECIAL = "[]{}(),!*?@+| "
# An escaped character waits as one of private use, so that no later step takes it for syntax.
_HIDDEN = {character: chr(0xF8E0 + at) for at, character in enumerate(_SPECIAL)}
_LITERAL = str.maketrans({hidden: f"[{real}]" if real in "[*?" else real for real, hidden in _HIDDEN.items()})
_BRACES = re.compile(r"\{([^{}]*)\}")
_EXTGLOB = re.compile(r"([@+?!])\(([^()/]*)\)")
_ONE_GLOB = re.compile(r"(?:\\.|\{(?:[^{}]|\{[^{}]*+\})*+\}|(?!\s!?\*)[^,;\n])++")

Segments = tuple[str, ...]


class _Pattern(NamedTuple):
    segments: Segments
    excepted: bool  # what a `!(...)` takes out of the rest of its glob


def split_globs(text: str) -> list[str]:
    """`a/**, *.{ts,tsx}` as two globs: a comma inside braces does not separate."""
    globs = (glob.strip().strip("\"'`“”‘’") for glob in _ONE_GLOB.findall(text))
    return [glob for glob in globs if glob]


def within_limits(scope: list[str]) -> list[str]:
    """The globs that can be matched in good time, so that one rule cannot hold up all others."""
    kept, patterns = [], 0
    for glob in scope:
        if len(glob) <= MAX_GLOB_CHARS and patterns < MAX_PATTERNS:
            patterns += len(_patterns(glob.removeprefix("!")))
            kept.append(glob)
    return kept


def under(folder: str, glob: str) -> list[str]:
    """A glob of a rule that belongs to a folder, as the root names it. People also write such globs from the root."""
    sign = "!" if glob.startswith("!") else ""
    glob = glob.removeprefix("!")
    prefix = re.sub(r"[{}\[*?]", r"\\\g<0>", folder)
    bare = glob.removeprefix("./").lstrip("/")
    anywhere = "/" not in glob.rstrip("/") and glob != "**"
    rooted = f"{sign}{prefix}/**/{bare}" if anywhere else f"{sign}{prefix}/{bare}"
    return [sign + bare, rooted] if bare.startswith(f"{folder}/") else [rooted]


def _unescaped(glob: str) -> str:
    """A backslash escapes a special character, unless the glob is a Windows path."""
    if "/" in glob or not re.search(r"\\[\w*.]", glob):
        glob = re.sub(r"\\(.)", lambda escape: _HIDDEN.get(escape[1], escape[0]), glob)
    return glob.replace("\\", "/")


def _choices(braces: str) -> list[str]:
    if span := re.fullmatch(r"([0-9]{1,4})\.\.([0-9]{1,4})", braces):
        return [str(n).zfill(len(span[1])) for n in range(int(span[1]), int(span[2]) + 1)[:MAX_ALTERNATIVES]] or [""]
    if "," not in braces:  # `*.{ts}` is a slip for `*.ts`, but `{{name}}` is a real folder in a template
        return [braces, _HIDDEN["{"] + braces + _HIDDEN["}"]]
    return [choice.strip() for choice in braces.split(",")]


@lru_cache(maxsize=8192)
def _patterns(glob: str) -> list[_Pattern]:
    """One for each alternative."""
    pending, patterns = [(_unescaped(unicodedata.normalize("NFC", glob)), False)], list[_Pattern]()
    while pending and len(patterns) < MAX_ALTERNATIVES:
        text, excepted = pending.pop()
        if found := _BRACES.search(text):
            choices = [(choice, excepted) for choice in _choices(found[1])]
        elif found := _EXTGLOB.search(text):
            choices = [(choice, excepted or found[1] == "!") for choice in found[2].split("|")]
            choices += {"?": [("", excepted)], "!": [("*", excepted)]}.get(found[1], [])
        else:
            patterns.append(_Pattern(_segments(text), excepted))
            continue
        pending += [(text[: found.start()] + choice + text[found.end() :], flag) for choice, flag in choices]
    return patterns


def _segments(glob: str) -> Segments:
    segments = []
    for segment in glob.split("/"):
        if segment.startswith("**") and segment != "**":  # `src/**.py`
            segments.append("**")
        if segment not in ("", "."):
            segments.append(segment)
    if len(segments) == 1 and not glob.startswith(("/", "./")):
        segments.insert(0, "**")
        names_folder = glob.endswith("/") or "*" not in glob
    else:
        names_folder = glob.endswith("/") or not segments or "*" not in segments[-1]
    return (*segments, "**") if names_folder else tuple(segments)


@lru_cache(maxsize=8192)
def _matcher(segment: str) -> re.Pattern[str]:
    """Brackets are a set of characters, or else themselves: `[id]` is a real folder name in several web frameworks."""
    readings = {segment.replace("[^", "[!"), segment.replace("[", "[[]")}
    return re.compile("|".join(translate(reading.translate(_LITERAL)) for reading in readings))


def _fits(pattern: Segments, parts: list[str]) -> bool:
    reached = {0}  # how many parts the segments so far can have consumed
    for segment in pattern:
        if segment == "**":
            reached = set(range(min(reached), len(parts) + 1))
        elif segment.replace(".", "").replace("_", "").replace("-", "").isalnum():  # spared a regular expression
            reached = {at + 1 for at in reached if at < len(parts) and parts[at] == segment}
        else:
            reached = {at + 1 for at in reached if at < len(parts) and _matcher(segment).match(parts[at])}
        if not reached:
            return False
    return len(parts) in reached


def _narrowness(pattern: Segments) -> float:
    """0 for every file, below 1 for a file type, 1 more for each named folder, and most for a named file."""
    named = [segment for segment in pattern if segment.strip("*")]
    score = sum(map(_segment_narrowness, named))
    names_file = named and "*" not in named[-1] and "." in named[-1]
    return score + 4 if names_file else score


def _segment_narrowness(segment: str) -> float:
    if re.fullmatch(r"\*+\.\w+", segment):  # a file type
        return 0.5
    return 1.25 if "*" in segment else 1.0


def specificity(scope: Iterable[str], path: str) -> float | None:
    """How narrowly a scope picks out a path, or None if it does not apply. A glob that opens with `!` excludes."""
    parts, best = path.split("/"), None
    for glob in scope:
        fitting = [pattern for pattern in _patterns(glob.removeprefix("!")) if _fits(pattern.segments, parts)]
        if not fitting or any(pattern.excepted for pattern in fitting):
            continue
        if glob.startswith("!"):
            return None
        best = max(best or 0.0, *(_narrowness(pattern.segments) for pattern in fitting))
    return best


def is_standing(scope: Iterable[str]) -> bool:
    return any(glob.removeprefix("./") in ("**", "**/*", "*", "/**", "**/**", "**/*.*") for glob in scope)
