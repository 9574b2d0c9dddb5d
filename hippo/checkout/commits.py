"""What git knows of a commit, and of where a line came from: the clues that outlast a squash or a rebase."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hippo.checkout.git import git_lines, git_text

_EARLIER_COMMITS = 2000
_MAX_DIFF_LINES = 300_000
_SECONDS = 10
_PULL = re.compile(r"\s*\(#(\d+)\)$|^Merge pull request #(\d+) .*")
_LISTED = re.compile(r"^(?:\* | {4}(?=\S))(.+)", re.MULTILINE)  # as GitHub and `git merge --squash` list commits
_ESCAPED = re.compile(rb"\\([0-7]{3}|.)")


class Commit(NamedTuple):
    hash: str
    time: int  # when it was committed, in seconds
    pull: str  # the number of its pull request, or ""
    subjects: dict[str, int]  # its own and those that it gathers, each with when an earlier commit last had it, or 0
    added: dict[str, set[str]]  # by path, the lines that are new in it, as `squeezed` gives them


class Origin(NamedTuple):
    paths: list[str]  # the names that the line's file has had, from the top of the checkout
    time: int | None  # when the line was first committed, in seconds


def squeezed(line: str) -> str:
    """A line with its spacing made plain, so that it stays the same when it is indented or aligned anew."""
    return " ".join(line.lstrip("\ufeff").split())


def commit_of_pull(folder: Path, number: str) -> str:
    """The hash of the commit that squashed or merged a pull request, or ""."""
    log = git_text(folder, "log", "--format=%H %s", "-F", f"--grep=#{number}", seconds=_SECONDS)
    listed = (line.partition(" ") for line in log.split("\n"))
    return next((name for name, _, subject in listed if _pull_in(subject) == number), "")


def read_commit(folder: Path, revision: str) -> Commit | None:
    """None if the repository that holds the folder has no such commit."""
    shown = git_text(
        folder, "log", "-1", "--format=%H %ct %P%n%s%n%b", "--end-of-options", f"{revision}^{{commit}}", "--"
    )
    if not shown:
        return None
    about, subject, body = shown.split("\n", 2)
    name, time, *parents = about.split()
    subjects = _subjects(subject, body)
    if parents[1:]:
        subjects += git_text(folder, "log", "--no-merges", "--format=%s", f"{parents[0]}..{name}", "--").split("\n")
    last_had = dict(_earlier_subjects(folder, parents[0])) if parents else {}
    had = {each: last_had.get(each, 0) for each in subjects if each}
    return Commit(name, int(time), _pull_in(subject), had, _added_lines(folder, name))


def _pull_in(subject: str) -> str:
    found = _PULL.search(subject)
    return (found[1] or found[2]) if found else ""


def _subjects(subject: str, body: str) -> list[str]:
    return [_PULL.sub("", each.strip()) for each in (subject, *_LISTED.findall(body))]


def _earlier_subjects(folder: Path, parent: str) -> Iterator[tuple[str, int]]:
    """The oldest first."""
    log = git_text(folder, "log", "-z", f"-{_EARLIER_COMMITS}", "--reverse", "--format=%ct%n%s%n%b", parent, "--")
    for commit in log.split("\0")[:-1]:
        time, subject, body = commit.split("\n", 2)
        yield from ((each, int(time)) for each in _subjects(subject, body))


def _added_lines(folder: Path, name: str) -> dict[str, set[str]]:
    """A line is not new if it only moved, or if its file had one like it. Whole files are listed to show that."""
    options = ("-1", "-m", "--first-parent", "--root", "-M", f"-U{_MAX_DIFF_LINES}", "--no-prefix", "--no-relative")
    added: dict[str, set[str]] = {}
    kept: dict[str, set[str]] = {}
    removed: set[str] = set()
    path, in_header = "", False
    for line in islice(git_lines(folder, "log", *options, "--no-color", "--format=", name, "--"), _MAX_DIFF_LINES):
        if line.startswith((b"diff ", b"@@")):
            in_header = line.startswith(b"diff ")
        elif in_header:
            path = _unquoted(line[4:].rstrip(b"\t\n")) if line.startswith(b"+++ ") else path
        elif line.startswith(b"-"):
            removed.add(squeezed(line[1:].decode(errors="replace")))
        else:
            side = added if line.startswith(b"+") else kept
            side.setdefault(path, set()).add(squeezed(line[1:].decode(errors="replace")))
    return {path: lines - removed - kept.get(path, set()) for path, lines in added.items()}


def origin_of(file: Path, number: int) -> Origin:
    """Where a line of the working tree came from, through moves, new indentation and renames."""
    options = ("--porcelain", "--no-textconv", "--ignore-revs-file=", "-w", "-M", "-C", f"-L{number},{number}")
    blame = git_text(file.parent, "blame", *options, "--", file.name, seconds=_SECONDS)
    first, *rest = blame.split("\n")
    fields = {key: value for key, _, value in (line.partition(" ") for line in rest)}
    is_committed = bool(first.partition(" ")[0].strip("0"))
    options = ("-z", "--follow", "--name-only", "--no-relative", "--format=")
    paths = git_text(file.parent, "log", *options, "--", f":(literal){file.name}", seconds=_SECONDS).split("\0")
    paths.append(_unquoted(fields.get("filename", "").encode()))
    return Origin(list(dict.fromkeys(filter(None, paths))), int(fields["committer-time"]) if is_committed else None)


def _unquoted(path: bytes) -> str:
    """Git puts a path with odd characters in quotes, and escapes them as C does."""
    if path.startswith(b'"'):
        path = _ESCAPED.sub(lambda found: found[0].decode("unicode_escape").encode("latin-1"), path[1:-1])
    return path.decode(errors="replace")
