"""Globs as users know them from gitignore and editors: `**`, braces, and wildcards that match dotfiles."""

import re
import unicodedata
from collections.abc import Callable, Container
from fnmatch import translate
from functools import lru_cache

from hippo.system.light import late_pattern

MAX_ALTERNATIVES = 256  # of one glob
_SPECIAL = "[]{}(),!*?@+| "
# An escaped character waits as one of private use, so that no later step takes it for syntax.
_HIDDEN = {character: chr(0xF8E0 + at) for at, character in enumerate(_SPECIAL)}
_LITERAL = str.maketrans({hidden: f"[{real}]" if real in "[*?" else real for real, hidden in _HIDDEN.items()})
_HIDING = str.maketrans(_HIDDEN)
_SHOWING = str.maketrans({hidden: real for real, hidden in _HIDDEN.items()})
_BACKSLASH = "\uf8df"  # hides one that must not be taken for a Windows path's
_BRACES = late_pattern(r"\{([^{}]*)\}")
_EXTGLOB = late_pattern(r"([@+?!])\(([^()/]*)\)")
_EXCLUDING = late_pattern(r":?[!^]|:\([^)]*exclude[^)]*\)")
_MAGIC = late_pattern(r"^(?::?[!^]|:\([^)]*\)|:/)?(?:\./|/)*")

Segments = tuple[str, ...]


def alternatives(glob: str, *, or_literal: bool = False) -> list[tuple[str, bool]]:
    """A glob with its braces expanded, each with whether a `!(...)` takes it out of the rest.

    With `or_literal`, each pair of braces may also be part of a name.
    """
    pending = [(_unescaped(unicodedata.normalize("NFC", glob)), False)]
    expanded: list[tuple[str, bool]] = []
    while pending and len(expanded) < MAX_ALTERNATIVES:
        text, excepted = pending.pop()
        if found := _BRACES.search(text):
            choices = [(choice, excepted) for choice in _choices(found[1])]
        elif found := _EXTGLOB.search(text):
            choices = [(choice, excepted or found[1] == "!") for choice in found[2].split("|")]
            choices += {"?": [("", excepted)], "!": [("*", excepted)]}.get(found[1], [])
        else:
            expanded.append((text, excepted))
            continue
        if or_literal and (literal(found[0]), excepted) not in choices:
            choices.append((literal(found[0]), excepted))
        pending += [(text[: found.start()] + choice + text[found.end() :], flag) for choice, flag in choices]
    return expanded


def plain_patterns(glob: str) -> list[str]:
    """A glob that is not about paths, as patterns for `fnmatch`: with its braces expanded and its escapes resolved."""
    hidden = re.sub(r"\\(.)", lambda escape: _HIDDEN.get(escape[1], escape[0]), glob).replace("\\", _BACKSLASH)
    texts = (text for text, excepted in alternatives(hidden) if not excepted)
    return [text.translate(_LITERAL).replace(_BACKSLASH, "\\") for text in texts]


def literal(name: str) -> str:
    """The segment that matches this name alone."""
    return name.translate(_HIDING)


def as_name(segment: str) -> str:
    """A segment's characters, with none of them taken for syntax."""
    return segment.translate(_SHOWING)


def fits(pattern: Segments, parts: list[str], *, deep: bool = False) -> bool:
    """Whether a path's parts match. With `deep`, a `*` may stand for slashes too."""
    reached = {0}  # how many parts the segments so far can have consumed
    for segment in pattern:
        if segment == "**":
            reached = set(range(min(reached), len(parts) + 1))
        elif segment.replace(".", "").replace("_", "").replace("-", "").isalnum():  # spared a regular expression
            reached = {at + 1 for at in reached if at < len(parts) and parts[at] == segment}
        elif deep and "*" in segment:
            spans = ((at, end) for at in reached for end in range(at + 1, len(parts) + 1))
            reached = {end for at, end in spans if _matcher(segment).match("/".join(parts[at:end]))}
        else:
            reached = {at + 1 for at in reached if at < len(parts) and _matcher(segment).match(parts[at])}
        if not reached:
            return False
    return len(parts) in reached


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
def _matcher(segment: str) -> re.Pattern[str]:
    """Brackets are a set of characters, or else themselves: `[id]` is a real folder name in several web frameworks."""
    readings = {segment.replace("[^", "[!"), segment.replace("[", "[[]")}
    return re.compile("|".join(translate(reading.translate(_LITERAL)) for reading in readings))


def pathspec(specs: str, files: Container[str]) -> Callable[[str], bool]:
    """A test of whether a path is covered by some files, folders and globs, as git reads them, and with braces."""
    wanted: list[str] = []
    unwanted: list[str] = []
    for line in specs.split("\n"):
        for spec in dict.fromkeys([line, *(() if line in files else line.split())]):
            path = _MAGIC.sub("", spec).rstrip("/")
            globs = [glob.replace("**/", "*") for glob, _ in alternatives("*" if path in ("", ".") else path)]
            patterns = [translate(glob + below) for glob in globs[:20] for below in ("", "/*")]
            # As written too, since `[id]` is a real folder's name in several web frameworks.
            (unwanted if _EXCLUDING.match(spec) else wanted).extend([*patterns, rf"{re.escape(path)}(?:/|\Z)"])
    covering = re.compile("|".join(wanted))
    excluding = re.compile("|".join(unwanted) or "(?!)")
    return lambda path: bool(covering.match(path)) and not excluding.match(path)
