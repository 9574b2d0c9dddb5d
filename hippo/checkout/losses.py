"""What a checkout has lost, by its git history: files, declarations and tasks.

Only the first parent of a merge is followed, so each state that is read is one that this branch really had.
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

from hippo.checkout.declarations import declares_flag_without_dashes, declares_name, declaring_files
from hippo.checkout.git import GitFailed, git_lines, git_lines_or_fail, git_text, run_git
from hippo.checkout.source import PROSE, VENDORED, NameSearch, in_comment, is_test, line_around
from hippo.checkout.tracked import Checkout, by_last_part, ending_in
from hippo.system.files import decode, decode_unicode
from hippo.text.words import plain_lines

LONG_AGO = timedelta(days=730)
MAX_LINES = 5_000_000  # of diffs, newest first, which keeps a very long history to seconds
_LOG = ("log", "--first-parent", "--diff-merges=first-parent", "--no-follow", "--format=%x00%H %cs", "--encoding=UTF-8")
_PLAIN = ("--relative", "--no-color", "--no-renames")
# With `--text`, no attribute or setting can hide a diff. Files that were only added have lost nothing.
_PATCH = ("--patch", "--unified=0", "--inter-hunk-context=0", "--text", "--no-prefix", "--diff-filter=DM")


class Commit(NamedTuple):
    hash: str = ""  # none for changes that are not committed yet
    date: str = ""
    repository: str = ""  # a submodule's folder and a slash, if the commit is one of its own

    def __str__(self) -> str:
        return f"{self.hash[:8]} ({self.date})" if self.hash else "a change that is not committed yet"


class Loss(NamedTuple):
    """The commit that took a name away."""

    commit: Commit
    path: str  # the file or folder that went, or the file that held the name
    new_name: str = ""
    declared: bool = True  # if not, the code only used the name
    quoted: bool = False  # it was the whole of a string


class Change(NamedTuple):
    """What a commit did to one file."""

    commit: Commit
    path: str
    removed: str  # the lines that it took out
    hunks: str


class _Files(NamedTuple):
    deleted: dict[str, Commit]  # the last deletion of each file, the latest first
    changed: dict[str, str]  # the day of its last committed change


class Losses:
    """Reads a checkout's history, its submodules' and the changes that are not committed yet, the latest first."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        # A submodule comes first, as the folder that it took the place of has lost the same files earlier.
        self._repositories = [*(f"{folder}/" for folder in reversed(checkout.submodules)), ""]
        self._renames: dict[Commit, dict[str, str]] = {}
        self.failure = ""  # git's words, if it could not read some of the history
        self.cut_short = False

    def changes(self, words: Iterable[str], since: str) -> Iterator[Change]:
        """Yield the changes to source code and runners' files, from a day on, whose diffs hold any of some words."""
        from ahocorasick_rs import BytesAhoCorasick

        search = BytesAhoCorasick([word.encode(errors="replace") for word in set(words)])
        files = declaring_files({*self._checkout.by_name, *self._gone_by_name})
        for commit, lines in self._log(*_PATCH, "--", *files, since=since):
            for diff in b"".join(lines).split(b"\ndiff --git "):
                if search.find_matches_as_indexes(diff):
                    head, _, hunks = diff.replace(b"\0", b"").partition(b"\n@@")
                    path = _unquoted(head.partition(b"\n--- ")[2].partition(b"\n")[0])
                    text = decode_unicode(b"@@" + hunks).replace("\r", "")
                    yield Change(commit, commit.repository + path, _side(text, "-"), text)

    def last_changed(self, path: str) -> str:
        """The day of the last commit that changed a file, or nothing if none did."""
        return self._files.changed.get(path, "")

    def paths_ending_in(self, path: str) -> list[str]:
        """The files and folders that are gone, and that a path may mean."""
        return ending_in(self._gone_by_name, path)

    def of_path(self, path: str) -> Loss:
        """The deletion or move of a file or folder that is gone, with its path today."""
        inside = (
            [path]
            if path in self._files.deleted
            else [file for file in self._files.deleted if file.startswith(f"{path}/")]
        )
        commit = self._files.deleted[inside[0]]
        # A folder went where most of its last files did.
        last = [file for file in inside if self._files.deleted[file] == commit]
        targets = Counter(_target(path, file, self._path_today(file)) for file in last)
        return Loss(commit, path, targets.most_common(1)[0][0])

    def _path_today(self, path: str) -> str:
        seen = set()
        while path not in self._checkout.files and path in self._files.deleted and path not in seen:
            seen.add(path)
            path = self._renamed_in(self._files.deleted[path]).get(path, "")
        return path if path in self._checkout.files else ""

    def _renamed_in(self, commit: Commit) -> dict[str, str]:
        if commit not in self._renames:
            between = (f"{commit.hash}^", commit.hash) if commit.hash else ("HEAD",)
            options = ("--relative", "--find-renames", "--name-status", "--diff-filter=R", "-z")
            words = git_text(self._checkout.root / commit.repository, "diff", *options, *between, "--").split("\0")
            paths = [commit.repository + word for word in words]
            self._renames[commit] = dict(zip(paths[1::3], paths[2::3], strict=False))
        return self._renames[commit]

    @cached_property
    def _files(self) -> _Files:
        files = _Files({}, {})
        for commit, lines in self._log("--name-status", "--"):
            for status, _, written in (line.partition(b"\t") for line in lines):
                path = commit.repository + _unquoted(written)
                if status == b"D":
                    files.deleted.setdefault(path, commit)
                elif written and commit.hash:
                    files.changed.setdefault(path, commit.date)
        return files

    @cached_property
    def _gone(self) -> dict[str, Commit]:
        gone: dict[str, Commit] = {}
        for path, commit in self._files.deleted.items():
            while (
                path and path not in gone and path not in self._checkout.files and path not in self._checkout.children
            ):
                gone[path] = commit
                path = path.rpartition("/")[0]
        return gone

    @cached_property
    def _gone_by_name(self) -> dict[str, list[str]]:
        return by_last_part(self._gone)

    def _log(self, *options: str, since: str = "") -> Iterator[tuple[Commit, list[bytes]]]:
        """Yield each commit with the lines that git prints for it."""
        period = [f"--since={since} 00:00 +1400"] if since else []
        for repository in self._repositories:
            folder = self._checkout.root / repository
            if run_git(folder, "rev-parse", "--verify", "HEAD") is None:
                continue
            commit = Commit(repository=repository)
            lines: list[bytes] = []
            count = 0
            try:
                lines.extend(git_lines_or_fail(folder, "diff", "HEAD", *_PLAIN, *options))
                for line in git_lines_or_fail(folder, *_LOG, *period, *_PLAIN, *options):
                    if line[0]:
                        lines.append(line)
                        continue
                    yield commit, lines
                    count += len(lines)
                    name, day = line[1:].decode().split()
                    commit = Commit(name, day, repository)
                    lines = []
                    if count > MAX_LINES:
                        self.cut_short = True
                        break
            except GitFailed as error:
                self.failure = str(error)
            yield commit, lines


class NameLosses:
    """Collects, from changes that come latest first, where each of some names was last declared, or else last used."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(names)
        self.words = {name.removeprefix("--") for name in self._names}
        self._search = NameSearch(self._names | {f'"{name[2:]}"' for name in self._names if name.startswith("--")})
        self.found: dict[str, Loss] = {}

    def read(self, change: Change) -> None:
        if not set(change.path.split("/")).isdisjoint(VENDORED):
            return  # the library lives on elsewhere
        text = change.removed
        for word, start, end in self._search.find(text):
            name = f"--{word[1:-1]}" if word.startswith('"') else word
            before, after = line_around(text, start, end)
            if word != name:
                declared = declares_flag_without_dashes(f'{before}"', f'"{after}')
            else:
                declared = declares_name(change.path, name, before, after)
            if not declared and (word != name or in_comment(before) or is_test(change.path)):
                continue
            quoted = before[-1:] == after[:1] and after.startswith(("'", '"'))
            loss = Loss(change.commit, change.path, declared=declared, quoted=quoted)
            if (name not in self.found or _weight(name, loss) > _weight(name, self.found[name])) and not _is_split_up(
                name, change
            ):
                new_name = successor(name, before, after, change) if declared and word == name else ""
                self.found[name] = loss._replace(new_name=new_name)

    def drop_lost_successors(self, checkout: Checkout) -> None:
        """Forget each new name that has itself gone since."""
        new_names = {loss.new_name for loss in self.found.values()} - {""}
        held = set(checkout.holders(new_names, among=(loss.path for loss in self.found.values())))
        held.update(checkout.holders(new_names - held))
        for name, loss in self.found.items():
            if loss.new_name not in held:
                self.found[name] = loss._replace(new_name="")


def _weight(name: str, loss: Loss) -> tuple[bool, ...]:
    """How much a loss proves. A variable of the environment belongs to whatever reads it, even a test."""
    return name.isupper() and loss.declared, not is_test(loss.path), loss.declared, loss.quoted and not loss.declared


def _is_split_up(name: str, change: Change) -> bool:
    """Whether a change only puts a path or a key together from its parts, as in `join(root, "cache", "pages")`."""
    last = re.escape(re.split("[/.:-]", name)[-1])
    return not name.isidentifier() and bool(re.search(rf"[\"'`}}][/.:-]?{last}[\"'`]", _side(change.hunks, "+")))


def successor(name: str, before: str, after: str, change: Change) -> str:
    """The name that took this one's place in its hunk: on a line that is otherwise the same, or spelt much alike."""
    from rapidfuzz import fuzz

    shape = r"\w+" if name.isidentifier() else r"[\w./:@-]+"
    hunk = next((hunk for hunk in change.hunks.split("\n@@") if f"\n-{before}{name}{after}" in hunk), "")
    old = set(re.findall(shape, change.removed))
    lines = re.findall(rf"(?m)^{re.escape(before)}({shape})(.*)", _side(hunk, "+"))
    new = [word for word, rest in lines if word not in old and (rest == after or fuzz.ratio(name, word) >= 70)]
    return new[0] if len(new) == 1 else ""


def long_ago(checkout: Checkout) -> str:
    """The day that lies `LONG_AGO` before the last commit."""
    last = git_text(checkout.root, "log", "-1", "--format=%cs").strip()
    return (date.fromisoformat(last) - LONG_AGO).isoformat() if last else ""


def texts_at(checkout: Checkout, places: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """The text of some files, each given as a commit and a path. A file that the commit lacks is left out."""
    asked = [place for place in set(places) if "\n" not in place[1] and not place[1].startswith(("/", "../"))]
    request = "".join(f"{commit}:./{path}\n" for commit, path in asked).encode(errors="replace")
    answer = run_git(checkout.root, "cat-file", "--batch", stdin=request) or b""
    found = {}
    at = 0
    for place in asked:
        end = answer.find(b"\n", at)
        header = re.fullmatch(rb"\w+ \w+ (\d+)", answer[at:end])
        at = end + 1
        if header:
            data = answer[at : at + int(header[1])]
            found[place] = ""
            with suppress(ValueError):  # a folder or a picture has no text
                found[place] = plain_lines(decode(data).text)
            at += int(header[1]) + 1
    return found


def lines_at(checkout: Checkout, commit: str, words: Iterable[str], *, prose: bool) -> dict[str, str]:
    """By file, the lines that held any of some words at a commit, in its prose or else in its source code."""
    options = ("-zaF", "--no-color", "--no-full-name", "--no-line-number", "--no-column", "--no-recurse-submodules")
    patterns = [part for word in set(words) for part in ("-e", word)]
    found: dict[str, str] = defaultdict(str)
    files = PROSE if prose else declaring_files(None)
    for line in git_lines(checkout.root, "grep", *options, *patterns, commit, "--", *files) if patterns else ():
        place, _, text = line.decode(errors="replace").partition("\0")
        found[place.partition(":")[2]] += text
    return found


def _side(hunks: str, sign: str) -> str:
    return "\n".join(re.findall(rf"\n\{sign}(.*)", hunks))


def _unquoted(written: bytes) -> str:
    """A path as git prints it, which is in quotes if it holds a quote, a backslash or a control character."""
    written = written.rstrip(b"\t\n")
    if written.startswith(b'"'):
        written = written[1:-1].decode("unicode_escape").encode("latin-1")
    return written.decode(errors="replace")


def _target(old: str, file_was: str, file_is: str) -> str:
    """Where a file or folder went, judging by one file."""
    rest = file_was.removeprefix(old)
    return posixpath.normpath(file_is.removesuffix(rest)) if file_is and file_is.endswith(rest) else ""
