"""Checkouts for the sandbox: a set's, built from its `[[commit]]` tables, and a copy of the user's own."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from hippo.checkout.git import run_git
from hippo.eval.cases.sets import SetCommit
from hippo.settings.config import Workspace
from hippo.system.errors import HippoError
from hippo.system.projects import nearest

_AUTHOR = "An invented author <author@example.org>"


def build_checkout(root: Path, commits: list[SetCommit]) -> None:
    """Turn the copy of a set at `root` into a git repository with these commits, and check out the last."""

    def data(content: bytes) -> bytes:
        return b"data %d\n%b\n" % (len(content), content)

    stream = b""
    for commit in commits:
        stream += f"commit refs/heads/main\ncommitter {_AUTHOR} {commit.time // 1000} +0000\n".encode()
        stream += data(commit.message.encode())
        stream += b"".join(b"D %b\n" % _quoted(path) for path in commit.removed)
        for path, source in commit.files.items():
            stream += b"M 100644 inline %b\n" % _quoted(path) + data((root / source).read_bytes())
    git(root, "init", "--quiet", "--template=", "--initial-branch=main")
    git(root, "fast-import", "--quiet", stdin=stream)
    git(root, "reset", "--quiet", "--hard")


def _quoted(path: str) -> bytes:
    return b'"%b"' % os.fsencode(path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))


def git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """What git prints. Raises HippoError if it fails."""
    output = run_git(folder, *arguments, stdin=stdin)
    if output is None:
        raise HippoError(f"`git {arguments[0]}` failed, so the sandbox has no checkout; check that git is installed")
    return output


def copy_workspace(workspace: Workspace, notes: Iterable[str], folder: Path, answers: Path | None) -> Workspace:
    """Copy the notes and the tracked files as they are now, with the git history. No link leads out of `folder`.

    `answers`, the cases file, is left out, as `hippo dream` would read it as evidence.
    """
    top = Path(nearest(str(workspace.root), ".git") or workspace.root)
    root = folder / workspace.root.relative_to(top)
    root.mkdir(parents=True, exist_ok=True)
    if head := run_git(top, "rev-parse", "--verify", "HEAD"):
        _borrow_history(top, folder, head.decode().strip())
        for name in git(top, "ls-files", "-z").split(b"\0")[:-1]:
            _copy_tracked(top, folder, os.fsdecode(name))
        if answers and answers.resolve().is_relative_to(top):
            git(folder, "rm", "--quiet", "--force", "--ignore-unmatch", "--", str(answers.resolve().relative_to(top)))
    for path in filter(_stays_inside, notes):
        if not os.path.lexists(root / path):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(workspace.root / path, root / path)
    folders = (os.path.relpath(workspace.path_of(name), workspace.root) for name in workspace.notes_dir)
    inside = tuple(filter(_stays_inside, folders))
    return workspace._replace(root=root, checkout=root, notes_dir=inside, knowledge_base="", consents=None)


def _stays_inside(path: str) -> bool:
    return not os.path.isabs(path) and os.path.normpath(path).partition("/")[0] != ".."


def borrow_objects(top: Path, folder: Path) -> None:
    """Make `folder` a repository that reads the objects of the checkout at `top` in place, and writes none there."""
    common = top / os.fsdecode(git(top, "rev-parse", "--git-common-dir").rstrip(b"\n"))
    hashes = git(top, "rev-parse", "--show-object-format").decode().strip()
    git(folder, "init", "--quiet", "--template=", f"--object-format={hashes}")
    (folder / ".git/objects/info/alternates").write_bytes(os.fsencode(common / "objects") + b"\n")
    if (common / "shallow").is_file():
        shutil.copyfile(common / "shallow", folder / ".git/shallow")


def _borrow_history(top: Path, folder: Path, head: str) -> None:
    """Make `folder` a repository at `head`, with the index of the checkout at `top`."""
    borrow_objects(top, folder)
    git(folder, "update-ref", "HEAD", head)
    git(folder, "update-index", "-z", "--index-info", stdin=git(top, "ls-files", "--stage", "-z"))


def _copy_tracked(top: Path, folder: Path, name: str) -> None:
    real = Path(os.path.realpath(top / name))
    copy = folder / name
    if not real.is_relative_to(top) or not real.exists() or os.path.lexists(copy):
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    if (top / name).is_symlink():
        copy.symlink_to(os.path.relpath(folder / real.relative_to(top), copy.parent))
    elif real.is_file():
        shutil.copy(real, copy)
