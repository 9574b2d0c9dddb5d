"""Today's code as evidence: finding what a change cites in it, and the declaration that a quote stands in."""

import posixpath
import re
from collections.abc import Callable, Container, Iterator
from fnmatch import fnmatch
from functools import cache
from itertools import islice
from typing import NamedTuple

from hippo.checkout.git import git_lines
from hippo.checkout.source import NO_CODE, NameSearch, in_comment, line_around
from hippo.checkout.tracked import Checkout
from hippo.review.anchors import is_whole, whole_matches
from hippo.review.changes import Refusal
from hippo.review.evidence import AbsenceCitation, FileCitation, find_quote
from hippo.text.globs import pathspec
from hippo.text.names import is_file_name
from hippo.text.words import one_line

MARGIN = 4  # lines on each side of a quote that count as near it
SHORT_DECLARATION = 20  # lines; what encloses a declaration is shown too if it is no longer than this
LONG_DECLARATION = 40  # lines; of a longer one, only the part around the quote is shown
MAX_MATCHES = 100_000  # lines that one search weighs
_COPIED_MARKS = re.compile(r"(?m)^(?:[-+](?![-+])|\s*\d+(?:[:|]|\t))")  # of a diff, or a line's number
_CLOSES = re.compile(r"\s*(?:[)\]{}]|(?:end|fi|done|esac)\b)")
_PREAMBLE = re.compile(r"\s*(?://|/\*|\*|#|@|--)")  # a comment or an annotation


def is_code(path: str) -> bool:
    """False for prose, which goes stale as notes do, and for generated files."""
    return not any(fnmatch(posixpath.basename(path).lower(), pattern) for pattern in NO_CODE)


class SourceLines(NamedTuple):
    """Some lines of a tracked file, redacted, or of a folder's listing."""

    path: str  # a folder's ends in a slash
    lines: tuple[str, ...]  # of the whole file
    first: int  # counted from 0
    end: int

    def __hash__(self) -> int:
        return hash((self.path, self.first, self.end))

    @property
    def text(self) -> str:
        return "\n".join(self.lines[self.first : self.end])

    def widened(self, margin: int = MARGIN) -> "SourceLines":
        return self._replace(first=max(self.first - margin, 0), end=min(self.end + margin, len(self.lines)))

    def whole(self) -> "SourceLines":
        return self.widened(len(self.lines))

    def declaration(self) -> "SourceLines":
        """The function, type or table that these lines open or stand in, going by indentation."""
        if self.path.endswith("/"):
            return self.widened(SHORT_DECLARATION)
        first = self.first
        end = self.end
        for start, stop in _enclosing(self.lines, self.first):
            is_innermost = end - first <= self.end - self.first
            if stop - start <= (LONG_DECLARATION if is_innermost else SHORT_DECLARATION):
                first = min(first, start)
                end = max(end, stop)
                continue
            if is_innermost:
                first = max(start, first - SHORT_DECLARATION // 2)
                end = max(end, min(stop, first + SHORT_DECLARATION))
            break
        while first and self.first - first < SHORT_DECLARATION and _PREAMBLE.match(self.lines[first - 1]):
            first -= 1
        near = self.widened()
        return self._replace(first=min(first, near.first), end=max(end, near.end))


def _enclosing(lines: tuple[str, ...], at: int) -> Iterator[tuple[int, int]]:
    """Yield the block that a line opens, and then each that holds it, from the inside out."""

    def indent(line: str) -> int:
        return len(line) - len(line.lstrip())

    depth = indent(lines[at]) + 1
    for head in range(at, -1, -1):
        if not lines[head].strip() or indent(lines[head]) >= depth or _CLOSES.match(lines[head]):
            continue
        depth = indent(lines[head])
        end = head + 1
        for number in range(head + 1, len(lines)):
            line = lines[number]
            if not line.strip():
                continue
            if indent(line) < depth or (indent(line) == depth and not _CLOSES.match(line)):
                break
            end = number + 1
        yield head, end
        if not depth:
            return


class Code:
    """A checkout, as a source of evidence. Notes are no part of it, as they are no evidence for each other."""

    def __init__(self, checkout: Checkout, redact: Callable[[str], str], notes: Container[str] = ()) -> None:
        self.checkout = checkout
        self._redact = redact
        self._notes = notes
        self._text = cache(self._read)
        self.has = cache(self._has)

    def _read(self, path: str) -> str | None:
        text = self.checkout.text(path)
        return None if text is None else self._redact(text)

    def _has(self, name: str, under: str = "") -> bool:
        """Whether a name stands outside comments in the code, or in some files, folders or globs of it."""
        if not under or under in self.checkout.children:
            return self.checkout.has_name(name, under)
        search = NameSearch([name])
        texts = (self.checkout.text(path) or "" for path in self._files_in(under))
        found = (line_around(text, at, at)[0] for text in texts if name in text for _, at, _ in search.find(text))
        return not all(map(in_comment, found))

    def _files_in(self, under: str) -> list[str]:
        files = self.checkout.files
        if under in files:
            return [under]
        return [path for path in filter(pathspec(under, files), files) if path not in self._notes]

    def lacks(self, name: str) -> bool:
        """Whether the code has a name in no spelling: `--dry-run` may be `dry_run`, and `cache.Store` just `Store`."""
        bare = name.lstrip("-")
        last = bare if "/" in bare or is_file_name(bare) else re.split(r"\.|::", bare)[-1]
        return not any(map(self.has, dict.fromkeys(filter(None, (name, bare, bare.replace("-", "_"), last)))))

    def check_absent(self, citation: AbsenceCitation) -> None:
        """Raise a Refusal unless a search finds nothing, or git tracks no such path, as cited."""
        name = citation.absent
        under = posixpath.normpath(citation.under).strip("/").removeprefix("./")
        place = one_line(citation.under, 200) or "the code"
        if not name.strip() or "\n" in name or "\0" in name + under:
            raise Refusal("`absent` is not one line of text")
        is_folder = under == "." or under in self.checkout.children
        if not is_folder and all(self.checkout.text(path) is None for path in self._files_in(under)):
            raise Refusal(f"the cited place {place!r} is not a folder or text file that this checkout tracks")
        is_path = not citation.under and ("/" in name or is_file_name(name))
        if is_path and not self.checkout.ending_in(name.removeprefix("./").strip("/")):
            return
        if self.has(name, "" if under == "." else under):
            raise Refusal(f"{one_line(name, 80)!r} is not absent: {place} has it")

    def quoted(self, citation: FileCitation) -> SourceLines:
        """The lines that hold a quote, in the cited file or folder's listing. Raises a Refusal if it is not there."""
        path = posixpath.normpath(citation.file)
        name = one_line(path, 200)
        quote = citation.quote.strip()
        if path in self._notes:
            raise Refusal(f"the cited file {name!r} is one of the notes, which are no evidence for each other")
        if (children := self.checkout.children.get("" if path == "." else path)) is not None:
            listed = sorted(children)
            wanted = {posixpath.basename(word.strip("/,")) for word in quote.split()}
            found = [at for at, child in enumerate(listed) if child.rstrip("/") in wanted]
            if not found or len(found) < len(wanted):
                raise Refusal(f"the quote is not in the folder {name}")
            return SourceLines(f"{path}/", tuple(map(self._redact, listed)), found[0], found[-1] + 1)
        text = self._text(path)
        if text is None:
            raise Refusal(f"the cited file {name!r} is not a text file that this checkout tracks")
        lines = tuple(text.split("\n"))
        if quote and f"/{path}".endswith(f"/{quote}"):
            return SourceLines(path, lines, 0, 1)
        for words in (quote, quote.replace("＠", "@"), _COPIED_MARKS.sub("", quote).strip()):
            if span := find_quote(words, text, name):
                start, end = next(whole_matches(re.escape(words), text), span)
                if start < end and is_whole(text, start, end):  # `= 35` is no quote of `= 350`
                    return SourceLines(path, lines, text.count("\n", 0, start), text.count("\n", 0, end) + 1)
        raise Refusal(f"the quote is not in the file {name}")

    def lines_with(self, words: list[str], wanted: Callable[[str, str], bool]) -> Iterator[SourceLines]:
        """Yield the lines of code that hold any of some words, in any case, if `wanted` takes their path and text."""
        patterns = [part for word in words for part in ("-e", word)]
        found = git_lines(self.checkout.root, "grep", "-zIiF", "--no-color", "-n", *patterns) if words else iter(())
        for match in islice(found, MAX_MATCHES):
            path, _, rest = match.decode(errors="replace").partition("\0")
            line = rest.rpartition("\0")[2].strip()
            if path in self._notes or not is_code(path) or not wanted(path, line[:300]):
                continue
            lines = tuple((self._text(path) or "").split("\n"))
            number = int(rest.partition("\0")[0])
            if any(lines) and number <= len(lines):
                yield SourceLines(path, lines, number - 1, number)
