"""The checkout as the proposing model sees it: whole lines of tracked files, redacted, and listings of folders."""

import heapq
import posixpath
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from hippo.checkout.source import is_code, is_test
from hippo.checkout.tracked import Checkout
from hippo.llm.prompts import count_tokens
from hippo.text.digests import digest

LINE_CHARS = 1000  # a longer line is data, or minified
_MARK_TOKENS = 6  # for the `[line N]` before a stretch
_FENCE_TOKENS = 14


class Line(NamedTuple):
    path: str
    number: int  # from 1


class ShownFile(NamedTuple):
    """Some stretches of a file, each after a line that gives its number."""

    path: str
    text: str


class Code:
    """Reads a checkout for a prompt. `Checkout.text` decides which files may be read at all."""

    def __init__(self, checkout: Checkout, redact: Callable[[str], str]) -> None:
        self.checkout = checkout
        self.redact = redact
        self.lines = cache(self._lines)
        self.line_digests = cache(lambda path: set(map(line_digest, self.lines(path))))

    def _lines(self, path: str) -> list[str]:
        """A file's redacted lines, each at its true number. There are none if the file may not be read."""
        text = (self.checkout.text(path) or "").removesuffix("\n")
        if not text:
            return []
        lines = self.redact(text).split("\n")  # as a whole, since a secret may span lines
        return lines if len(lines) == text.count("\n") + 1 else _realigned(lines, text.split("\n"))

    def text(self, line: Line) -> str:
        text = self.lines(line.path)[line.number - 1]
        return text if len(text) <= LINE_CHARS else f"{text[:LINE_CHARS]} [the rest of this line is cut]"

    def stretch(self, path: str, first: int, last: int) -> list[Line]:
        """Those of the lines from `first` to `last` that the file has."""
        return [Line(path, number) for number in range(max(first, 1), min(last, len(self.lines(path))) + 1)]

    def take(self, wanted: Iterable[Line], tokens: float, shown: set[Line]) -> int:
        """Add lines to `shown`, in order, until one does not fit in `tokens`. Returns the tokens that they take."""
        paths = {line.path for line in shown}
        spent = 0
        for line in wanted:
            if line in shown:
                continue
            cost = count_tokens(self.text(line)) + 1
            cost += 0 if Line(line.path, line.number - 1) in shown else _MARK_TOKENS
            cost += 0 if line.path in paths else count_tokens(line.path) + _FENCE_TOKENS
            if spent + cost > tokens:
                break
            spent += cost
            shown.add(line)
            paths.add(line.path)
        return spent

    def files(self, shown: set[Line]) -> list[ShownFile]:
        """The lines by file. Their numbers stand on lines of their own, so that the model can quote what it sees."""
        texts = defaultdict(list)
        for line in sorted(shown):
            if Line(line.path, line.number - 1) not in shown:
                texts[line.path].append(f"[line {line.number}]")
            texts[line.path].append(self.text(line))
        return [ShownFile(path, "\n".join(lines)) for path, lines in texts.items()]

    def names_in(self, folder: str) -> list[str]:
        """A folder's files and folders, with tests last, as a long listing is cut."""
        return sorted(self.checkout.children[folder], key=lambda name: (is_test(name), name))

    def tree(self, tokens: float, named: Container[str]) -> str:
        """A line for each of as many folders as fit: the top, those whose names are `named`, then the shallowest."""
        listed = []
        waiting = [(0, "")]
        while waiting and tokens > 0:
            _, folder = heapq.heappop(waiting)
            names = self.names_in(folder)
            kept = first_that_fit([name for name in names if not folder or not is_test(name)], max(tokens / 4, 50))
            rest = [f"(+{len(names) - len(kept)})"] if len(kept) < len(names) else []
            listed.append(" ".join([f"{folder or '.'}/:", *kept, *rest]))
            tokens -= count_tokens(listed[-1]) + 1
            for name in kept:
                if name.endswith("/"):
                    path = posixpath.join(folder, name[:-1])
                    rank = path.count("/") + 6 * ("/." in f"/{path}") - 3 * (name[:-1] in named)
                    heapq.heappush(waiting, (rank, path))
        return self.redact("\n".join(sorted(listed)))


def is_source(path: str) -> bool:
    """Whether a file is the product's own code or settings, and no test, prose or generated file."""
    return is_code(path) and not is_test(path)


def line_digest(text: str) -> str:
    return digest(text.strip())[:6]


def first_that_fit(texts: Sequence[str], tokens: float) -> list[str]:
    for number, text in enumerate(texts):
        tokens -= count_tokens(text)
        if tokens < 0:
            return list(texts[:number])
    return list(texts)


def _realigned(redacted: list[str], original: list[str]) -> list[str]:
    """Redacted lines at the numbers of the original ones, with blank lines where a secret took several."""
    from rapidfuzz.distance import Levenshtein

    lines = [""] * len(original)
    for step in Levenshtein.opcodes(original, redacted):
        if step.tag in ("equal", "replace"):
            lines[step.src_start : step.src_end] = redacted[step.dest_start : step.dest_end]
    return lines
