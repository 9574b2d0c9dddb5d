"""The files that git tracks in a workspace. No other file is ever read."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hippo.checkout.git import git_text
from hippo.checkout.source import NO_CODE, NameSearch, in_comment, is_definition, line_around
from hippo.redact.key_files import is_key_file
from hippo.settings.config import Workspace
from hippo.system.errors import HippoError
from hippo.system.files import read_bytes
from hippo.text.digests import digest
from hippo.text.words import plain_lines

MAX_FILE_BYTES = 1 << 20


class Use(NamedTuple):
    """A place in the code where a name stands."""

    path: str
    start: int
    comment: bool
    definition: bool


class Checkout:
    """The tracked files and their folders, as they are today."""

    def __init__(self, workspace: Workspace, files: Iterable[str]) -> None:
        self.root = workspace.root
        self.files = set(files)
        self._workspace = workspace
        self.children: dict[str, set[str]] = defaultdict(set)  # by folder; the root is "", and folders end in "/"
        for path in self.files:
            folder, name = posixpath.split(path)
            while name and name not in self.children[folder]:
                self.children[folder].add(name)
                folder, name = posixpath.split(folder)
                name = name and f"{name}/"
        self.children = dict(self.children)
        self._by_name = by_last_part([*self.files, *self.children])

    def ending_in(self, path: str) -> list[str]:
        """The files and folders that a path may mean, as notes often leave its start out."""
        return ending_in(self._by_name, path)

    def text(self, path: str) -> str | None:
        """A file's text. None if it is not tracked, is not text, is kept for secrets, or is reached through a link."""
        if path not in self.files or is_key_file(path) or not self._workspace.allows(path):
            return None
        real = self._workspace.resolve(path)
        if real != self._real_root / path:  # a link could lead to an ignored file
            return None
        try:
            data = read_bytes(real, MAX_FILE_BYTES)
        except HippoError:
            return None
        return None if b"\0" in data else plain_lines(data.decode("utf-8-sig", "replace"))

    @cached_property
    def code(self) -> dict[str, str]:
        """The text of each file that is neither prose, which goes stale like the notes, nor generated."""
        texts = {path: self.text(path) for path in sorted(self.files) if not _matches(path, NO_CODE)}
        return {path: text for path, text in texts.items() if text}

    @cached_property
    def digest(self) -> str:
        return digest(*sorted(self.files), *self.code.values())

    def uses(self, names: Iterable[str]) -> dict[str, list[Use]]:
        """Every place in the code where each of some names stands."""
        search = NameSearch(names)
        found = defaultdict(list)
        for path, text in self.code.items():
            for name, start, end in search.find(text):
                before, after = line_around(text, start, end)
                found[name].append(Use(path, start, in_comment(before), is_definition(before, after)))
        return dict(found)

    def has_name(self, name: str, under: str = "") -> bool:
        """Whether the code in a folder has a path that ends so, or holds the whole name outside its comments."""
        folder = posixpath.join(under, "") if under.strip("./") else ""
        if any(path.startswith(folder) for path in self.ending_in(name.removeprefix("./").rstrip("/"))):
            return True
        search = NameSearch([name])
        holders = git_text(self.root, "grep", "-lzIF", "-e", name, "--", f":(literal){folder or '.'}")
        texts = (self.text(path) or "" for path in _names(holders) if not _matches(path, NO_CODE))
        return any(not in_comment(line_around(text, at, at)[0]) for text in texts for _, at, _ in search.find(text))

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those of the paths that git is told to ignore, whether or not they exist."""
        asked = [path for path in paths if path and not path.startswith(("/", ":", "..")) and self._is_plain(path)]
        listed = b"".join(os.fsencode(path) + b"\0" for path in asked)
        return _names(git_text(self.root, "check-ignore", "--no-index", "-z", "--stdin", stdin=listed))

    def may_quote(self, path: str) -> bool:
        """Whether a file's old text may be shown. One now untracked or ignored may have been committed by mistake."""
        if is_key_file(path):
            return False
        return path in self.files or not (os.path.lexists(self.root / path) or self.ignored([path]))

    def _is_plain(self, path: str) -> bool:
        """Whether a path goes through no link. Git refuses a whole list of paths if one does."""
        return os.path.realpath(self.root / path) == os.path.normpath(self._real_root / path)

    @cached_property
    def _real_root(self) -> Path:
        return self.root.resolve()


def open_checkout(workspace: Workspace) -> Checkout | None:
    """The workspace's checkout. None outside git, and where git tracks nothing in the workspace."""
    root = workspace.root
    tracked = _names(git_text(root, "ls-files", "-z"))
    if not tracked:
        return None
    tracked -= _names(git_text(root, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"))
    present = (path for path in tracked if ".hippo" not in path.split("/") and os.path.lexists(root / path))
    return Checkout(workspace, present)


def by_last_part(paths: Iterable[str]) -> dict[str, list[str]]:
    """Paths by their last name, as an index for `ending_in`."""
    index = defaultdict(list)
    for path in sorted(paths):
        index[posixpath.basename(path)].append(path)
    return dict(index)


def ending_in(index: dict[str, list[str]], path: str) -> list[str]:
    return [known for known in index.get(posixpath.basename(path), ()) if f"/{known}".endswith(f"/{path}")]


def _matches(path: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(posixpath.basename(path).lower(), pattern) for pattern in patterns)


def _names(listed: str) -> set[str]:
    return set(listed.split("\0")) - {""}
