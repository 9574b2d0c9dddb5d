"""The globs that say which files a note is about."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from hippo.system.light import late_pattern
from hippo.text.globs import Segments, alternatives, fits

MAX_GLOB_CHARS = 1000
MAX_PATTERNS = 1000  # of one rule, with its braces expanded
_ONE_GLOB = late_pattern(r"(?:\\.|\{(?:[^{}]|\{[^{}]*+\})*+\}|(?!\s!?\*)[^,;\n])++")


class _Pattern(NamedTuple):
    segments: Segments
    excepted: bool  # it comes from a `!(...)`, so paths that match it are excluded from the glob


def split_globs(text: str) -> list[str]:
    """`a/**, *.{ts,tsx}` as two globs: a comma inside braces does not separate."""
    globs = (glob.strip().strip("\"'`“”‘’") for glob in _ONE_GLOB.findall(text))
    return [glob for glob in globs if glob]


def within_limits(scope: list[str]) -> list[str]:
    """The globs that can be matched in good time, so that one rule cannot hold up all others."""
    kept = []
    patterns = 0
    for glob in scope:
        if len(glob) <= MAX_GLOB_CHARS and patterns < MAX_PATTERNS:
            patterns += len(_patterns(glob.removeprefix("!")))
            kept.append(glob)
    return kept


def under(folder: str, glob: str) -> list[str]:
    """Rewrite a glob relative to `folder` as globs from the root. One that starts with `folder` is read both ways."""
    sign = "!" if glob.startswith("!") else ""
    glob = glob.removeprefix("!")
    prefix = re.sub(r"[{}\[*?]", r"\\\g<0>", folder)
    bare = glob.removeprefix("./").lstrip("/")
    anywhere = "/" not in glob.rstrip("/") and glob != "**"
    rooted = f"{sign}{prefix}/**/{bare}" if anywhere else f"{sign}{prefix}/{bare}"
    return [sign + bare, rooted] if bare.startswith(f"{folder}/") else [rooted]


@lru_cache(maxsize=8192)
def _patterns(glob: str) -> list[_Pattern]:
    """A pattern for each alternative that a glob's braces and brackets allow."""
    return [_Pattern(_segments(text), excepted) for text, excepted in alternatives(glob)]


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


def _narrowness(pattern: Segments) -> float:
    """How specific a pattern is: 0 for all files, 0.5 for a file type, about 1 per folder, 4 more for a file name."""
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
    parts = path.split("/")
    best = None
    for glob in scope:
        fitting = [pattern for pattern in _patterns(glob.removeprefix("!")) if fits(pattern.segments, parts)]
        if not fitting or any(pattern.excepted for pattern in fitting):
            continue
        if glob.startswith("!"):
            return None
        best = max(best or 0.0, *(_narrowness(pattern.segments) for pattern in fitting))
    return best


def is_standing(scope: Iterable[str]) -> bool:
    """Whether a scope covers every file."""
    return any(glob.removeprefix("./") in ("**", "**/*", "*", "/**", "**/**", "**/*.*") for glob in scope)
