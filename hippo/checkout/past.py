"""What the checkout's git history took away: names, with the hunks that removed them, and files."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby, islice
from typing import NamedTuple

from hippo.checkout.git import git_lines, run_git
from hippo.checkout.source import NO_CODE, NameSearch, in_comment, is_definition, is_test, line_around
from hippo.checkout.tracked import Checkout, by_last_part, ending_in

MAX_LINES = 2_000_000  # of diffs, newest first, which keeps a very long history to seconds
MAX_COMMITS = 20_000
_FORMAT = "--format=%x00%H %cs %s"
_PLAIN = ("--relative", "--no-color", "--find-renames")
_PATCH = (*_PLAIN, "--unified=0", "--src-prefix=a/", "--dst-prefix=b/")
_CODE = (".", *(f":(exclude,icase,glob)**/{pattern}" for pattern in NO_CODE))


class Commit(NamedTuple):
    hash: str = ""  # none for changes that are not committed yet
    date: str = ""
    subject: str = ""

    @property
    def day(self) -> str:
        """The date for comparing, by which a change that is not committed is later than any commit."""
        return self.date or "9999"

    def __str__(self) -> str:
        return f"{self.hash[:8]} ({self.date})" if self.hash else "a change that is not committed yet"


@dataclass
class Hunk:
    commit: Commit
    path: str
    lines: list[str] = field(default_factory=list)  # each opens with - or +

    @property
    def removed(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] == "-"]

    @property
    def added(self) -> list[str]:
        return [line[1:] for line in self.lines if line[0] == "+"]


@dataclass
class Removal:
    """What one commit did to a name, in lines that are no comments."""

    commit: Commit
    hunks: list[Hunk] = field(default_factory=list)  # those that removed it, its definition first
    lost: int = 0  # uses removed, less uses added
    defined: bool = False  # it removed a definition of the name


class Move(NamedTuple):
    commit: Commit
    old: str
    new: str  # empty if it was deleted


class Past:
    """Reads a checkout's git history, and the changes that are not committed yet."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._root = checkout.root
        self.cut_short = False

    @cached_property
    def is_shallow(self) -> bool:
        return run_git(self._root, "rev-parse", "--is-shallow-repository") == b"true\n"

    def removals(self, names: Iterable[str]) -> dict[str, list[Removal]]:
        """For each name, the commits that left fewer uses of it, the latest first."""
        search = NameSearch(names)
        found = defaultdict(list)
        for commit, hunks in groupby(self.hunks(), lambda hunk: hunk.commit):
            removals: dict[str, Removal] = {}
            for hunk in hunks:
                text = "\n".join(f"{line[0]} {line[1:]}" for line in hunk.lines)
                for name, start, end in search.find(text):
                    sign = text[text.rfind("\n", 0, start) + 1]
                    before, after = line_around(text, start, end)
                    if _is_named(name, before[2:], after):
                        removal = removals.setdefault(name, Removal(commit))
                        _count(removal, hunk, sign, is_definition(before[2:], after))
            for name, removal in removals.items():
                if removal.lost > 0:
                    removal.hunks.sort(key=lambda hunk: is_test(hunk.path))
                    found[name].append(removal)
        return dict(found)

    def move_of(self, path: str) -> Move | None:
        """The rename or deletion of a file or folder, with its path today. `path` may lack its leading folders."""
        known = ending_in(self._gone_by_name, path)
        if not known:
            return None
        old = min(known, key=len)
        inside = [move for move in self._moves.values() if f"{move.old}/".startswith(f"{old}/")]
        # A folder went where most of its files did.
        targets = Counter(_target(old, move.old, self._now(move)) for move in inside)
        return Move(inside[0].commit, old, targets.most_common(1)[0][0])

    def _now(self, move: Move) -> str:
        """The path that a moved file has today, or nothing if it was deleted."""
        path = move.new
        seen = set()
        while path not in self._checkout.files and path in self._moves and path not in seen:
            seen.add(path)
            path = self._moves[path].new
        return path if path in self._checkout.files else ""

    @cached_property
    def _gone_by_name(self) -> dict[str, list[str]]:
        folders = {path[:at] for path in self._moves for at, character in enumerate(path) if character == "/"}
        return by_last_part({*self._moves, *folders} - self._checkout.files - self._checkout.children.keys())

    @cached_property
    def _moves(self) -> dict[str, Move]:
        """The last deletion or rename of each path, the latest first."""
        moves: dict[str, Move] = {}
        commit = Commit()
        for line in self._changes(*_PLAIN, "--name-status", "--diff-filter=DR"):
            if line.startswith("\0"):
                commit = Commit(*line[1:].split(" ", 2))
            elif "\t" in line:
                _, old, *new = line.split("\t")
                moves.setdefault(old, Move(commit, old, "".join(new)))
        return moves

    def dates_of_lines(self, path: str) -> dict[str, str]:
        """The day on which each line of a file was last written."""
        hunks = list(self.hunks(f":(literal){path}"))
        return {line.strip(): hunk.commit.day for hunk in reversed(hunks) for line in hunk.added}

    def hunks(self, *paths: str) -> Iterator[Hunk]:
        """Yield the hunks of some paths, or with none of all the code, the latest first."""
        commit = Commit()
        path = ""
        hunk: Hunk | None = None
        for line in self._changes(*_PATCH, "--", *(paths or _CODE)):
            if hunk and line.startswith(("-", "+")):
                hunk.lines.append(line)
            elif line.startswith(("--- a/", "+++ b/")):
                path = line[6:].rstrip("\t")
            elif line.startswith(("\0", "diff --git", "@@")):
                if hunk and path:
                    yield hunk
                hunk = Hunk(commit, path) if line.startswith("@@") else None
                path = path if hunk else ""
                if line.startswith("\0"):
                    commit = Commit(*line[1:].split(" ", 2))
        if hunk and path:
            yield hunk

    def _changes(self, *options: str) -> Iterator[str]:
        """The lines that git prints for what is not committed yet, and then for each commit."""
        log = git_lines(self._root, "log", "--no-merges", f"--max-count={MAX_COMMITS}", _FORMAT, *options)
        lines = chain(git_lines(self._root, "diff", "HEAD", *options), log)
        for line in islice(lines, MAX_LINES):
            yield line.decode(errors="replace").rstrip("\r\n")
        if next(lines, None) is not None:
            self.cut_short = True


def _is_named(name: str, before: str, after: str) -> bool:
    """Whether a line uses a name. A plain word counts only where it is declared or opens a string."""
    if name.isalpha() and (name.islower() or name.istitle()):
        return is_definition(before, after) or (before.endswith(("'", '"')) and not in_comment(before))
    return not in_comment(before)


def _count(removal: Removal, hunk: Hunk, sign: str, definition: bool) -> None:
    if sign == "+":
        removal.lost -= 1
        return
    removal.lost += 1
    if definition and not removal.defined:
        removal.defined = True
        removal.hunks.insert(0, hunk)
    elif not any(hunk is known for known in removal.hunks):
        removal.hunks.append(hunk)


def _target(old: str, file_was: str, file_is: str) -> str:
    """Where a file or folder went, judging by one file."""
    rest = file_was.removeprefix(old)
    return posixpath.normpath(file_is.removesuffix(rest)) if file_is and file_is.endswith(rest) else ""


def chief(removals: list[Removal]) -> Removal:
    """The removal that best explains why a name is gone. It prefers non-tests, then definitions, then the latest."""
    return max(removals, key=lambda removal: (not is_test(removal.hunks[0].path), removal.defined))


def successor(name: str, removal: Removal) -> str:
    """The name that took this one's place, in lines that are otherwise the same or declare much the same."""
    from rapidfuzz import fuzz

    shape = r"\w+" if name.isidentifier() else r"[\w./:@-]+"
    votes: Counter[str] = Counter()
    for hunk in removal.hunks[:50]:
        removed, added = ([line.strip() for line in lines[:100]] for lines in (hunk.removed, hunk.added))
        old_words = set(re.findall(shape, " ".join(removed)))
        for before, _, after in (line.partition(name) for line in removed if name in line):
            pattern = re.compile(f"{re.escape(before)}({shape})(.*)")
            for found in filter(None, map(pattern.fullmatch, added)):
                same_line = found[2] == after and bool(before or after)
                if found[1] not in old_words and (same_line or (before and fuzz.ratio(name, found[1]) >= 60)):
                    votes[found[1]] += 1
    return votes.most_common(1)[0][0] if votes else ""
