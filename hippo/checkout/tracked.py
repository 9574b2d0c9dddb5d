"""The files that git tracks in a workspace. No other file is ever read."""

import os
import posixpath
import stat
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from hippo.checkout.git import git_text
from hippo.checkout.source import NameSearch, in_comment, is_code, is_test, line_around
from hippo.redact.key_files import is_key_file
from hippo.settings.config import Workspace
from hippo.system.files import decode_unicode
from hippo.text.words import plain_lines

MAX_FILE_BYTES = 1 << 20
MAX_SEARCHED_BYTES = 16 << 20
_SUBMODULE = "160000"  # its mode in the index
_LEFT_OUT = "S"  # the tag of a file that a sparse checkout skips


class Checkout:
    """The tracked files and their folders, as they are today."""

    def __init__(self, root: Path, files: Iterable[str], submodules: Iterable[str], absent: Iterable[str]) -> None:
        self.root = root
        self.files = set(files)
        self.submodules = list(submodules)  # those that are checked out, whose files are among `files`
        self.absent = set(absent)  # submodules that are not checked out, and files that a sparse checkout leaves out
        self._plain: dict[str, bool] = {}
        self.children: dict[str, set[str]] = defaultdict(set)  # by folder; the root is "", and folders end in "/"
        for path in self.files:
            folder, name = posixpath.split(path)
            while name and name not in self.children[folder]:
                self.children[folder].add(name)
                folder, name = posixpath.split(folder)
                name = name and f"{name}/"
        self.children = dict(self.children)
        self.by_name = by_last_part([*self.files, *self.children])

    def ending_in(self, path: str) -> list[str]:
        """The files and folders that a path may mean, as notes often leave its start out."""
        return ending_in(self.by_name, path)

    def text(self, path: str, limit: int = MAX_FILE_BYTES) -> str | None:
        """A file's text. None if it is not tracked, is not text, is kept for secrets, or is reached through a link."""
        if path not in self.files or is_key_file(path):
            return None
        if not self._is_plain(path.rpartition("/")[0]):  # a link could lead to an ignored file
            return None
        try:
            file = os.open(f"{self.root}/{path}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError:
            return None
        try:
            status = os.fstat(file)
            if not stat.S_ISREG(status.st_mode) or status.st_size > limit:
                return None
            data = os.read(file, status.st_size)
        except OSError:
            return None
        finally:
            os.close(file)
        return None if b"\0" in data else plain_lines(decode_unicode(data))

    def has_name(self, name: str, under: str = "") -> bool:
        """Whether the code in a folder has a path that ends so, or holds the whole name outside its comments."""
        folder = posixpath.join(under, "") if under.strip("./") else ""
        if any(path.startswith(folder) for path in self.ending_in(name.removeprefix("./").rstrip("/"))):
            return True
        options = ("-lzaF", "--no-color", "--no-full-name", "--recurse-submodules")
        holders = git_text(self.root, "grep", *options, "-e", name, "--", f":(literal){folder or '.'}")
        return bool(self.holders([name], _names(holders)))

    def holders(self, names: Iterable[str], among: Iterable[str] | None = None) -> dict[str, str]:
        """For each name that stands whole in code, outside comments, a file that holds it, if possible no test."""
        found: dict[str, str] = {}
        wanted = set(names)
        if not wanted:
            return found
        search = NameSearch(wanted)
        repeats = 0
        paths = [path for path in (self.files if among is None else self.files.intersection(among)) if is_code(path)]
        for path in sorted(paths, key=lambda path: (is_test(path), path)):
            if not wanted:
                break
            text = self.text(path, MAX_SEARCHED_BYTES) or ""
            for name, start, _ in search.find(text):
                if name in found:
                    repeats += 1
                elif not in_comment(line_around(text, start, start)[0]):
                    found[name] = path
                    wanted.remove(name)
            if repeats > len(wanted) + 100:  # a common word would match on every line of every file
                search = NameSearch(wanted)
                repeats = 0
        return found

    def held_outside(self, names: set[str], *, untracked: bool) -> set[str]:
        """The names that stand in code beyond this workspace, in code that is tracked but ignored, or not yet tracked.

        A rule that ignores the program `kiln` also fits its source, in `cmd/kiln`.
        """
        if not names:
            return set()
        patterns = [word for name in names for word in ("-e", name)]
        options = ("-ozawF", "--no-color", "--no-full-name", "--no-line-number", "--no-column")
        scopes = ("--no-untracked", "--untracked") if untracked else ("--no-untracked",)
        found = "".join(git_text(self.root, "grep", *options, scope, *patterns, "--", ":/") for scope in scopes)
        places = (line.rpartition("\0") for line in found.splitlines())
        ours = ((path, name) for path, _, name in places if "/.hippo/" not in f"/{path}")
        return {name for path, name in ours if path not in self.files and is_code(path)}

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Those of the paths that git is told to ignore, whether or not they exist."""
        # Git refuses the whole list if one path lies outside, behind a link or in a submodule.
        refused = ("/", ":", "..", *(f"{folder}/" for folder in (*self.submodules, *self.absent)))
        asked = [path for path in paths if path and not path.startswith(refused) and self._is_plain(path)]
        listed = b"".join(os.fsencode(path) + b"\0" for path in asked)
        return _names(git_text(self.root, "check-ignore", "--no-index", "-z", "--stdin", stdin=listed))

    def _is_plain(self, path: str) -> bool:
        """Whether a path goes through no link."""
        if path and path not in self._plain:
            self._plain[path] = self._is_plain(path.rpartition("/")[0]) and not os.path.islink(f"{self.root}/{path}")
        return self._plain.get(path, True)


def open_checkout(workspace: Workspace) -> Checkout | None:
    """The workspace's checkout. None outside git, and where git tracks nothing in the workspace."""
    root = workspace.root
    files: list[str] = []
    submodules: list[str] = []
    absent: list[str] = []
    repositories = [""]
    for prefix in repositories:
        entries = _names(git_text(root / prefix, "ls-files", "-z", "-t", "--stage"))
        if not entries and not prefix:
            return None
        ignored = _names(git_text(root / prefix, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"))
        for entry in entries:
            details, _, name = entry.partition("\t")
            tag, mode, *_ = details.split()
            path = prefix + name
            if name in ignored or "/.hippo/" in f"/{path}":
                continue
            if mode != _SUBMODULE:
                if os.path.lexists(f"{root}/{path}"):
                    files.append(path)
                elif tag == _LEFT_OUT:
                    absent.append(path)
            elif (root / path / ".git").exists() and (root / path).resolve() == root.resolve() / path:
                submodules.append(path)
                repositories.append(f"{path}/")
            else:
                absent.append(path)
    return Checkout(root, files, sorted(submodules), absent)


def by_last_part(paths: Iterable[str]) -> dict[str, list[str]]:
    """Paths by their last name, as an index for `ending_in`."""
    index = defaultdict(list)
    for path in sorted(paths):
        index[posixpath.basename(path)].append(path)
    return dict(index)


def ending_in(index: dict[str, list[str]], path: str) -> list[str]:
    return [known for known in index.get(posixpath.basename(path), ()) if f"/{known}".endswith(f"/{path}")]


def _names(listed: str) -> set[str]:
    return set(listed.split("\0")) - {""}
