"""The scratch repository that clones are made from, and the clones.

An agent can write its clone's `.git`, and git starts the programs that a repository's settings name. So once the agent
has started, git looks at the clone's files only from a repository that lies elsewhere.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from hippo.checkout.git import git_text, run_git
from hippo.eval.checkouts import borrow_objects, git

_BRANCH = "refs/heads/main"
_CLONE_SETTINGS = "[user]\nname = An agent\nemail = agent@example.org\n[commit]\ngpgSign = false\n"
_REGULAR = (b"100644", b"100755")


class Start(NamedTuple):
    """What both arms of a case begin with."""

    commit: str
    tree: str  # the commit's files, with the settings and notes that are laid over them


class Repository:
    """Copies of a checkout's commits, in `folder`. Borrowing its objects would let git update their files' times."""

    def __init__(self, folder: Path, checkout: Path | None) -> None:
        self.folder = folder
        self._checkout = checkout
        self._taken: list[str] = []
        folder.mkdir()
        if checkout:
            borrow_objects(checkout, folder)
            (folder / ".git/objects/info/alternates").unlink()
        else:
            git(folder, "init", "--quiet", "--template=")
        self._format = f"--object-format={self._line('rev-parse', '--show-object-format')}"

    def take(self, commit: str) -> None:
        """Copy a commit of the checkout, with its history."""
        if self._checkout and commit not in self._taken:
            reader = Path(tempfile.mkdtemp(dir=self.folder))
            borrow_objects(self._checkout, reader)
            _copy_objects(reader, [commit, *(f"^{taken}" for taken in self._taken)], self.folder)
            self._taken.append(commit)

    def _line(self, *arguments: str, stdin: bytes = b"") -> str:
        return git(self.folder, *arguments, stdin=stdin).decode().strip()

    def store(self, content: bytes) -> str:
        return self._line("hash-object", "-w", "--no-filters", "--stdin", stdin=content)

    def read(self, name: str) -> bytes | None:
        """A blob, by its id or as `COMMIT:PATH`."""
        return run_git(self.folder, "cat-file", "blob", name)

    def read_all(self, blobs: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Each of these blobs that is there, with its content."""
        stream = BytesIO(git(self.folder, "cat-file", "--batch", stdin="".join(f"{it}\n" for it in blobs).encode()))
        for header in stream:
            blob, _, *size = header.decode().split()
            if size:
                yield blob, stream.read(int(size[0]) + 1)[:-1]

    def versions(self, commit: str, *pathspec: str, follow: bool = False) -> set[str]:
        """Every blob that some files have had up to a commit. With `follow`, under one file's earlier names too."""
        how = "--follow" if follow else "--no-renames"
        options = ("--raw", "--no-abbrev", "--root", "-m", "--full-history", "--format=", "--no-color", how)
        changes = git_text(self.folder, "log", *options, commit, "--", *pathspec).splitlines()
        return {blob for line in changes if line.startswith(":") for blob in line.split()[2:4] if blob.strip("0")}

    def files_with(self, commit: str, pattern: str, *pathspec: str) -> list[str]:
        found = run_git(self.folder, "grep", "--no-color", "-IlzE", pattern, commit, "--", *pathspec) or b""
        return [os.fsdecode(name).removeprefix(f"{commit}:") for name in found.split(b"\0")[:-1]]

    def commit_folder(self, folder: Path, left_out: Iterable[str]) -> str:
        """A first commit of a folder that has no history, less what it ignores and the names at its top."""
        watcher = self._watch(folder)
        git(watcher, "add", "--all", "--", ":/", *(f":(top,exclude,icase){name}" for name in left_out))
        tree = git(watcher, "write-tree").decode().strip()
        shutil.copytree(watcher / ".git/objects", self.folder / ".git/objects", dirs_exist_ok=True, ignore=_no_info)
        person = "An author <author@example.org> 1700000000 +0000"
        commit = f"tree {tree}\nauthor {person}\ncommitter {person}\n\nStart\n"
        return self._line("hash-object", "-w", "-t", "commit", "--stdin", stdin=commit.encode())

    def rewritten(self, commit: str, changes: Mapping[str, str | None]) -> str:
        """The commit with a history in which each of these blobs is another, or with None is gone.

        It is the same commit if its history holds none of them.
        """
        if not changes:
            return commit
        git(self.folder, "update-ref", _BRANCH, commit)
        stream = BytesIO(git(self.folder, "fast-export", "--no-data", "--reencode=no", _BRANCH))
        lines = []
        for line in stream:
            if line.startswith(b"data "):
                line += stream.read(int(line[5:]))
            elif line.startswith(b"M "):
                _, mode, blob, path = line.split(b" ", 3)
                other = changes.get(blob.decode(), blob.decode())
                line = b"M %b %b %b" % (mode, other.encode(), path) if other else b"D " + path
            lines.append(line)
        if (edited := b"".join(lines)) == stream.getvalue():
            return commit
        git(self.folder, "fast-import", "--quiet", "--force", stdin=edited)
        return self._line("rev-parse", _BRANCH)

    def tree_with(self, commit: str, files: Mapping[str, bytes]) -> str:
        """A commit's tree with these files laid over it. Done in the index, that follows no link out of a clone."""
        git(self.folder, "read-tree", commit)
        listed = (entry.split(b"\t", 1) for entry in git(self.folder, "ls-files", "-sz").split(b"\0")[:-1])
        modes = {os.fsdecode(path): state[:6] for state, path in listed if state[:6] in _REGULAR}
        entries = b"".join(
            b"%b %b\t%b\0" % (modes.get(path, _REGULAR[0]), self.store(content).encode(), os.fsencode(path))
            for path, content in files.items()
        )
        git(self.folder, "update-index", "-z", "--add", "--replace", "--index-info", stdin=entries)
        return self._line("write-tree", "--missing-ok")

    def clone(self, start: Start, folder: Path) -> "Clone":
        """A repository that stands alone, with no remote, and only the objects that its commit reaches."""
        folder.mkdir()
        git(folder, "init", "--quiet", "--template=", "--initial-branch=main", self._format)
        _copy_objects(self.folder, [start.commit], folder)
        if (shallow := self.folder / ".git/shallow").exists():
            shutil.copyfile(shallow, folder / ".git/shallow")
        with (folder / ".git/config").open("a") as settings:
            settings.write(_CLONE_SETTINGS)
        (folder / ".git/info").mkdir(exist_ok=True)
        (folder / ".git/info/exclude").write_text(".hippo/\n")
        watcher = self._watch(folder)
        git(watcher, "read-tree", "--reset", "-u", start.tree)
        git(folder, "update-ref", "HEAD", start.commit)
        git(folder, "read-tree", "HEAD")
        git(folder, "update-index", "-q", "--refresh")
        return Clone(folder, watcher, start.tree)

    def _watch(self, files: Path) -> Path:
        """A new repository in this one's folder, whose work tree is `files`."""
        watcher = Path(tempfile.mkdtemp(dir=self.folder))
        borrow_objects(self.folder, watcher)
        git(watcher, "config", "core.worktree", str(files))
        (watcher / ".git/info").mkdir(exist_ok=True)
        (watcher / ".git/info/attributes").write_text("* !diff\n")  # or a checkout could call its files binary
        return watcher


def _copy_objects(source: Path, revisions: list[str], target: Path) -> None:
    pack = str(target / ".git/objects/pack/pack")
    listed = "".join(f"{revision}\n" for revision in revisions).encode()
    git(source, "pack-objects", "--quiet", "--revs", "--missing=allow-any", pack, stdin=listed)


def _no_info(folder: str, names: list[str]) -> list[str]:
    return ["info"]


class Clone(NamedTuple):
    top: Path
    watcher: Path
    tree: str

    def diff(self) -> str:
        """All that has changed in the files since the start, whether committed or not, apart from hippo's own."""
        listed = git(self.watcher, "ls-files", "-z", "--full-name", "--cached", "--others", "--exclude-standard", ":/")
        names = [name for name in listed.split(b"\0")[:-1] if self._is_file(os.fsdecode(name))]
        # Naming each file keeps git out of any repository that the agent has made inside the clone.
        git(self.watcher, "read-tree", "--empty")
        git(self.watcher, "update-index", "-z", "--add", "--stdin", stdin=b"".join(name + b"\0" for name in names))
        options = ("--cached", "--patch", "-M", "--ignore-submodules", "--no-ext-diff", "--no-textconv")
        changes = git(self.watcher, "diff-index", *options, self.tree, "--", ":/", ":(top,exclude,glob)**/.hippo/**")
        return changes.decode(errors="replace")

    def _is_file(self, name: str) -> bool:
        """Whether it is a file or a link, and lies behind no link."""
        path = self.top / name
        return (os.path.islink(path) or os.path.isfile(path)) and os.path.realpath(path.parent) == str(path.parent)
