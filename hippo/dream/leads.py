"""The code that a first prompt brings unasked, which saves a model a round and serves one that never looks.

A lead is the declaration of a name that a section uses, what took the place of a name that the code has lost, or a
constant that shares words with a claim that gives a figure.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from math import log
from typing import NamedTuple

from hippo.checkout.git import git_lines, git_text
from hippo.checkout.source import NameSearch, declares, in_comment, is_definition, line_around
from hippo.dream.code import Code, Line, is_source
from hippo.notes.claims import Claim
from hippo.stale.mentions import is_shaped
from hippo.text.words import keywords, plain_lines

# These keep a huge checkout to seconds. The model's own looks reach every file.
MAX_FILES = 3000
MAX_CHARS = 15 << 20
MAX_COMMITS = 300
MAX_DIFF_LINES = 150_000
AMBIGUOUS = 3  # a name that is declared in more places leads nowhere
BODY_LINES = 25
# The order in which leads are shown, while there is room.
SUCCESSOR, DECLARATION, CONSTANT, USE, BODY = range(5)
_CONSTANT = re.compile(r"(?m)^[ \t]*(?:[\w<>\[\]]+ ){0,4}[\"']?\w+[\"']?(?:: [\w.]+)? *(?::?=|:) *[\"']?-?\d.{0,80}$")


class Lead(NamedTuple):
    rank: int
    path: str
    first: int
    last: int


class Leads:
    """Finds the leads for some names, which the notes use, and for claims. Those in `gone` are known to be lost."""

    def __init__(self, code: Code, names: set[str], gone: set[str]) -> None:
        self._code = code
        self._declared: dict[str, list[Line]] = defaultdict(list)
        self._used: dict[str, list[Line]] = defaultdict(list)
        self._constants: dict[str, list[Line]] = defaultdict(list)  # by each word of the line
        self._successors: dict[str, list[Lead]] = defaultdict(list)
        search = NameSearch(names)
        for path, text in self._sources(names):
            self._index(path, text, search)
        lost = gone | {name for name in names if not (name in self._used or code.checkout.ending_in(name.strip("/")))}
        if lost:
            self._find_successors(NameSearch(lost))

    def of(self, names: Iterable[str], claims: Iterable[Claim]) -> list[Lead]:
        """The leads for a section's names and claims."""
        leads: list[Lead] = []
        for name in names:
            leads += self._successors.get(name, ())
            declared = self._declared.get(name, [])
            if len(declared) <= AMBIGUOUS:
                leads += [Lead(DECLARATION, path, number, number) for path, number in declared[:2]]
                leads += [Lead(BODY, path, number - 2, number + BODY_LINES) for path, number in declared[:1]]
            if not _is_plain(name):
                uses = [use for use in self._used.get(name, []) if use not in declared]
                leads += [Lead(BODY if declared else USE, path, number - 1, number + 2) for path, number in uses[:2]]
        for claim in claims:
            if re.search(r"\b\d", claim.text):
                leads += [Lead(CONSTANT, path, number, number) for path, number in self._constants_like(claim)]
        return leads

    def _sources(self, names: set[str]) -> Iterator[tuple[str, str]]:
        """Yield the path and text of source files, first those that the notes name, and then the shallowest."""
        checkout = self._code.checkout
        named = {path for name in names for path in checkout.ending_in(name)[:AMBIGUOUS]}
        paths = sorted(checkout.files, key=lambda path: (path not in named, "/." in f"/{path}", path.count("/"), path))
        room = MAX_CHARS
        for path in islice(filter(is_source, paths), MAX_FILES):
            if room > 0 and (text := checkout.text(path)):
                room -= len(text)
                yield path, text

    def _index(self, path: str, text: str, search: NameSearch) -> None:
        for name, start, end in search.find(text):
            before, after = line_around(text, start, end)
            is_declared = is_definition(before, f"{after} ") and (declares(before) or not _is_plain(name))
            for places, belongs in ((self._declared, is_declared), (self._used, _is_use(name, before, after))):
                if belongs and len(places[name]) <= AMBIGUOUS:
                    places[name].append(Line(path, text.count("\n", 0, start) + 1))
        for found in islice(_CONSTANT.finditer(text), 50):  # a file with more is data
            line = Line(path, text.count("\n", 0, found.start()) + 1)
            for word in keywords(found[0].replace("_", " ")):
                if not word.isdigit():
                    self._constants[word].append(line)

    def _constants_like(self, claim: Claim) -> list[Line]:
        """The two constants that share the rarest words with a claim."""
        scores: dict[Line, float] = defaultdict(float)
        for word in keywords(claim.text.replace("_", " ")):
            lines = self._constants.get(word, [])
            for line in lines if len(lines) < 50 else ():
                scores[line] += log(50 / len(lines))
        return [line for line, _ in Counter(scores).most_common(2)]

    def _find_successors(self, lost: NameSearch) -> None:
        """For each lost name, find the lines that were last put in the place of one that held it, and still stand."""
        for path, removed, added in _hunks(self._code):
            text = "\n".join(removed)
            for name, start, end in lost.find(text) if is_source(path) else ():
                if len(self._successors[name]) < 2 and _is_use(name, *line_around(text, start, end)):
                    place = text.count("\n", 0, start)
                    lines = self._code.lines(path)
                    near = [line for line in added[min(place, len(added) - 1) :] if re.search(r"\w\w", line)][:3]
                    if number := next((lines.index(line) + 1 for line in near if line in lines), 0):
                        self._successors[name].append(Lead(SUCCESSOR, path, number, number + 1))


def commits_since(code: Code, notes: Iterable[str]) -> list[str]:
    """The subjects of the commits since any of some notes last changed, the latest first."""
    root = code.checkout.root
    paths = [f":(literal){note}" for note in notes if note in code.checkout.files]
    last = git_text(root, "log", "-1", "--format=%H", "--", *paths, seconds=10).strip() if paths else ""
    log = git_text(root, "log", "--no-merges", "-60", "--format=%s", f"{last}..", "--", ".", seconds=10) if last else ""
    return [subject for subject in code.redact(log).splitlines() if not subject.startswith("Merge ")]


def _is_plain(name: str) -> bool:
    """Whether a name is an ordinary word, which any file may hold by chance."""
    return name.isalpha() and not (is_shaped(name) or name.isupper())


def _is_use(name: str, before: str, after: str) -> bool:
    """Whether a line of code uses the name between two of its parts. An ordinary word counts only where declared."""
    return is_definition(before, f"{after} ") if _is_plain(name) else not in_comment(before)


def _hunks(code: Code) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yield the file, the removed lines and the added lines of each recent change that has both, the latest first."""
    options = ("--format=", "--relative", "--no-color", "--unified=0", "--find-renames", "--dst-prefix=b/")
    log = git_lines(code.checkout.root, "log", "--no-merges", f"--max-count={MAX_COMMITS}", *options)
    path = ""
    sides: dict[str, list[str]] = {"-": [], "+": []}
    for data in (*islice(log, MAX_DIFF_LINES), b"@@"):
        line = plain_lines(data.decode(errors="replace")).rstrip("\n")
        if line.startswith(("@@", "diff --git", "+++ b/")):
            if all(sides.values()):
                yield path, sides["-"], sides["+"]
            sides = {"-": [], "+": []}
            path = line[6:].rstrip("\t") if line.startswith("+") else path
        elif line[:1] in sides:
            sides[line[0]].append(line[1:])
