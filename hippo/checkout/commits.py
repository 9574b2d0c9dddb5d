"""What git knows of a commit, and of where a line came from: the clues that outlast a squash or a rebase."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hippo.checkout.git import git_lines, git_text
from hippo.system.times import SECOND
from hippo.text.words import squeezed

CLOCK_SLACK = 60 * SECOND  # a commit's time and a transcript's may come from different clocks
_EARLIER_COMMITS = 2000
_MAX_DIFF_LINES = 300_000
_SECONDS = 10
_PULL = re.compile(r"\s*\(#(\d+)\)$|^Merge pull request #(\d+) .*")
_LISTED = re.compile(r"^(?:\* | {4}(?=\S))(.+)", re.MULTILINE)  # as GitHub and `git merge --squash` list commits
_HUNK = re.compile(rb"@@ -(\d+)")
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
    options = ("-1", "-m", "--first-parent", "--root", "-M", f"-U{_MAX_DIFF_LINES}", "--format=")
    added: dict[str, set[str]] = {}
    kept: dict[str, set[str]] = {}
    removed: set[str] = set()
    for path, mark, _, text in _diff(folder, "log", *options, name):
        if mark == "-":
            removed.add(text)
        else:
            (added if mark == "+" else kept).setdefault(path, set()).add(text)
    return {path: lines - removed - kept.get(path, set()) for path, lines in added.items()}


def lost_since_commit(top: Path) -> dict[str, dict[int, str]]:
    """By path and number, the lines of the last commit that the working tree no longer has there."""
    lost: dict[str, dict[int, str]] = {}
    for path, mark, number, text in _diff(top, "diff", "-U0", "--no-renames", "HEAD"):
        if mark == "-":
            lost.setdefault(path, {})[number] = text
    return lost


def _diff(folder: Path, *arguments: str) -> Iterator[tuple[str, str, int, str]]:
    """Each line of a diff that is not blank: its file, its mark, its number in the old file, and its text."""
    path, number = "", None
    lines = git_lines(folder, *arguments, "--no-prefix", "--no-relative", "--no-color", "--")
    for line in islice(lines, _MAX_DIFF_LINES):
        if line.startswith(b"diff "):
            number = None
        elif hunk := _HUNK.match(line):
            number = int(hunk[1])
        elif number is None:
            if line.startswith((b"--- ", b"+++ ")) and line[4:] != b"/dev/null\n":
                path = _unquoted(line[4:].rstrip(b"\t\n"))
        elif (mark := chr(line[0])) != "\\":
            if text := squeezed(line[1:].decode(errors="replace")):
                yield path, mark, number, text
            number += mark != "+"


def origin_of(top: Path, path: str, number: int, *, at_head: bool = False) -> Origin:
    """Where a line of the working tree, or of the last commit, came from: through moves, indentation and renames."""
    options = ("--porcelain", "--no-textconv", "--ignore-revs-file=", "-w", "-M", "-C", f"-L{number},{number}")
    blame = git_text(top, "blame", *options, *["HEAD"] * at_head, "--", path, seconds=_SECONDS)
    first, *rest = blame.split("\n")
    fields = {key: value for key, _, value in (line.partition(" ") for line in rest)}
    is_committed = bool(first.partition(" ")[0].strip("0"))
    following = ("-z", "--follow", "--name-only", "--format=")
    paths = git_text(top, "log", *following, "--", f":(literal){path}", seconds=_SECONDS).split("\0")
    paths.append(_unquoted(fields.get("filename", "").encode()))
    return Origin(list(dict.fromkeys(filter(None, paths))), int(fields["committer-time"]) if is_committed else None)


def _unquoted(path: bytes) -> str:
    """Git puts a path with odd characters in quotes, and escapes them as C does."""
    if path.startswith(b'"'):
        path = _ESCAPED.sub(lambda found: found[0].decode("unicode_escape").encode("latin-1"), path[1:-1])
    return path.decode(errors="replace")
