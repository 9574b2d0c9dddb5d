"""The patterns of `exclude`. Where one can be read in several ways, it keeps out what any of the readings names."""

import os
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property

from hippo.system.errors import HippoError
from hippo.system.projects import is_within
from hippo.text.globs import MAX_ALTERNATIVES, Segments, alternatives, as_name, fits, literal

_VARIABLE = r"(?<!\\)\$(?:([A-Za-z_]\w*)|\{(\w+)(?::?-([^{}]*))?\})|^%([A-Za-z_]\w*)%"
_NOT_EXPANDED = r"(?<!\\)\$[A-Za-z_{(]|^%[A-Za-z_]\w*%"
_NOT_SEARCHED = {".git", "node_modules", "__pycache__", ".venv", "site-packages"}
_LONG_PATH = 400
_SEARCH_DEPTH = 5  # for a `**`


def with_variables(pattern: str, value_of: Callable[[str], str]) -> str:
    """The pattern with its variables filled in. One with no value stays, for `Patterns` to refuse."""

    def fill(found: re.Match[str]) -> str:
        value = value_of(found[1] or found[2] or found[4]).replace("$", r"\$")
        return value or with_variables(found[3] or "", value_of) or found[0]

    return re.sub(_VARIABLE, fill, pattern.strip())


class Patterns:
    """The `exclude` patterns, each matching folders and all below. Case and Unicode form are ignored, as on a Mac."""

    def __init__(self, written: Iterable[str]) -> None:
        self._globs = list(dict.fromkeys(glob for pattern in written for glob in _readings(pattern)))
        self.name = cache(self._name)
        self._real = cache(self._real_path)

    def __bool__(self) -> bool:
        return bool(self._globs)

    def _name(self, folder: str) -> bool:
        """Whether a pattern names the folder or one above it, as it is written or where its links lead."""
        if not (folder and self._globs):
            return False
        paths = {os.path.normpath(folder.replace("\\", "/"))}
        if os.path.isabs(folder) and "\0" not in folder:
            paths.add(self._real(folder))
        split = [_parts(_folded(path)) for path in paths]
        return any(fits(glob, parts, deep=True) for parts in split for glob in self._to_match)

    def _real_path(self, folder: str) -> str:
        """`os.path.realpath`, with the result for each parent cached, since most folders share their parents."""
        parent, last = os.path.split(folder)
        if last in ("", ".", "..") or len(folder) > _LONG_PATH or os.path.islink(folder):
            return os.path.realpath(folder)
        return os.path.join(self._real(parent), last)

    def folders(self) -> Iterator[str]:
        """The folders that the patterns match. A pattern that may match anywhere is tried only in the user's home.

        A blank stands for each folder that was searched on the way, so that the caller can stop a long search.
        """
        yield from (folder for folder, rest in self._through_links if not rest)
        for glob in sorted(self._globs, key=lambda glob: "**" in glob):
            if glob[:1] == ("**",):
                yield from _expand(os.path.expanduser("~"), glob)
            else:
                yield "/" + "/".join(map(as_name, glob))  # it may be gone
                yield from _expand("/", glob)

    @cached_property
    def _to_match(self) -> set[Segments]:
        linked = [(*map(literal, _parts(folder)), *rest) for folder, rest in self._through_links]
        return {(*map(_folded, glob), "**") for glob in (*self._globs, *linked)}

    @cached_property
    def _through_links(self) -> list[tuple[str, Segments]]:
        """Where the start of a pattern really leads, with the rest of it. Agents mostly record a folder's real path."""
        found = []
        for glob in self._globs:
            folders = ["/"]
            if glob[:1] == ("**",):
                folders = [os.path.expanduser("~")]
                glob = glob[1:]
            for at, segment in enumerate(glob, 1):
                if segment == "**":
                    break
                folders = [path for folder in folders for path in _matching(folder, segment)]
                found += [(real, glob[at:]) for path in folders if (real := os.path.realpath(path)) != path]
            else:
                found += [(target, ()) for folder in folders for target in _linked_from(folder)]
        return found


def folders_below(tops: Iterable[str]) -> Iterator[str]:
    """These folders and all below them, the nearest first. Those inside a repository come last."""
    outside = deque(tops)
    inside = deque[str]()
    seen = set()
    while queue := outside or inside:
        if (folder := queue.popleft()) not in seen:
            seen.add(folder)
            yield folder
            entries = _subfolders(folder)
            below = [entry.path for entry in entries if entry.name not in _NOT_SEARCHED and not entry.is_symlink()]
            (inside if any(entry.name == ".git" for entry in entries) else queue).extend(below)


def folders_near(top: str, depth: int = _SEARCH_DEPTH) -> Iterator[str]:
    """A folder, and those not far below it where projects may be: not hidden, and not inside a repository."""
    yield top
    if depth and (depth == _SEARCH_DEPTH or not os.path.exists(os.path.join(top, ".git"))):
        for entry in _subfolders(top):
            if not (entry.name.startswith(".") or entry.name in (*_NOT_SEARCHED, "Library") or entry.is_symlink()):
                yield from folders_near(entry.path, depth - 1)


def _readings(written: str) -> Iterator[Segments]:
    text = written.strip().strip("\"'`“”‘’").strip().removeprefix("file://")
    if re.search(_NOT_EXPANDED, text) and not os.path.isdir(os.path.expanduser(text)):
        raise _refusal(written, r"has a variable with no value; set it, write the folder out, or write \$ for a `$`")
    if not text:
        return
    # A backslash may escape a character or stand for a slash, and one string may hold a list.
    unescaped = text.replace(r"\$", "$")
    for reading in {unescaped, text.replace("\\", "/"), *re.split(r"[,;]\s*(?=[~/])(?![^{]*\})", unescaped)}:
        expanded = alternatives(reading.strip(), or_literal=True)
        if len(expanded) >= MAX_ALTERNATIVES:
            raise _refusal(written, "has too many alternatives; split it")
        yield from (_segments(glob, written) for glob, excepted in expanded if glob and not excepted)


def _segments(glob: str, written: str) -> Segments:
    first, slash, rest = glob.partition("/")
    if first.startswith("~"):
        if (home := os.path.expanduser(first)) == first:
            raise _refusal(written, "names the home of no user; a folder in your own starts with ~/")
        glob = literal(home) + slash + rest
    parts = [part for part in _parts(os.path.normpath(glob)) if part not in (".", "..")]
    if not (parts or glob.startswith("/")):
        raise _refusal(written, "names no folder; write its path out")
    while parts and re.fullmatch(r"\*+|\*\.\*", parts[-1]):  # `dir/*` excludes the same as `dir`
        parts.pop()
    return tuple(parts) if glob.startswith("/") or parts[:1] == ["**"] else ("**", *parts)


def _refusal(written: str, cause: str) -> HippoError:
    return HippoError(f"config.toml: the `exclude` pattern {written!r} {cause}")


def _expand(folder: str, glob: Segments) -> Iterator[str]:
    if not glob:
        yield os.path.realpath(folder)
        return
    for step in folders_near(folder) if glob[0] == "**" else _matching(folder, glob[0]):
        yield ""
        yield from _expand(step, glob[1:])


def _matching(folder: str, segment: str) -> list[str]:
    if "[" not in segment and os.path.isdir(exact := os.path.join(folder, as_name(segment))):
        return [exact]
    return [entry.path for entry in _subfolders(folder) if fits((_folded(segment),), [_folded(entry.name)])]


def _linked_from(folder: str) -> list[str]:
    """The targets of the links in a folder of projects. A repository's own links lead to tools and data instead."""
    if os.path.exists(os.path.join(folder, ".git")):
        return []
    targets = [os.path.realpath(entry.path) for entry in _subfolders(folder) if entry.is_symlink()]
    return [target for target in targets if not is_within(os.path.realpath(folder), target)]


def _subfolders(folder: str) -> list[os.DirEntry[str]]:
    found = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(OSError):  # a loop of links
                if entry.is_dir():
                    found.append(entry)
    return found


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
