"""Heuristics for source code in any language, based on file names and the look of a line."""

import fnmatch
import re
from collections.abc import Iterable, Iterator

PROSE = ("*.md", "*.mdx", "*.mdc", "*.markdown", "*.rst", "*.adoc", ".cursorrules", ".windsurfrules", ".clinerules")
GENERATED = ("*.lock", "*-lock.json", "*-lock.yaml", "*.sum", "*.min.*", "*.map", "*.svg", "*.snap", "*.jsonl")
IGNORE_LISTS = (".*ignore",)  # they keep a name long after its file has gone
CASES = ("selection.yaml",)  # the cases of `hippo eval` quote stale names
NO_CODE = PROSE + GENERATED + IGNORE_LISTS + CASES
_NO_CODE = re.compile("|".join(map(fnmatch.translate, NO_CODE)), re.IGNORECASE)
VENDORED = ("vendor", "third_party", "node_modules", "site-packages")
# Folders of examples, of what is built, and of other projects' code.
NOT_OURS = [*"example examples demo demos samples playground testdata static dist".split(), *VENDORED]
_TEST = re.compile(
    rf"(?:^|/)(?:tests?|specs?|fixtures?|e2e|{'|'.join(NOT_OURS)}|__\w+__|\w+_test)/"
    r"|(?:^|/)test_[^/]*$|[._-](?:tests?|spec)\.\w+$|Tests?\.\w+$"
)
_COMMENT = re.compile(r"(?:^|\s)(?://|/\*|#+(?:\s|$)|<!--)|^\s*(?:\*|--|;+)\s")
_DECLARING = re.compile(
    r"\b(?:func(?: \([^)]*\))?|def|defp|fn|fun|function\*?|sub|class|type|interface|struct|enum|trait|protocol|module"
    r"|object|record|const|let|var|val|static|define|TABLE(?: IF NOT EXISTS)?)\s+[\"`]?$"
)
_MODIFIERS = re.compile(r"\s*(?:export\s+|[\"']|(?:public|private|protected|pub|async|readonly)\s[\w<>\[\], ]*)?")
_DECLARED = re.compile(r"[\"']?\??\s*(?::?=(?!=)|:\s)|\(.*\{\s*$|\s+[\[*\w][\w.*\[\]]*\s*(?:$|[=`/])")


def is_code(path: str) -> bool:
    """Whether a file is neither prose, which goes stale like the notes, nor generated."""
    return _NO_CODE.match(path.rpartition("/")[2]) is None


def is_test(path: str) -> bool:
    """Whether a file is a test, an example or a copy of another project, which name much that the project lacks."""
    return _TEST.search(path) is not None


def line_around(text: str, start: int, end: int) -> tuple[str, str]:
    """The text before and after a span on its line, up to 200 characters of each."""
    return text[max(0, start - 200) : start].rpartition("\n")[2], text[end : end + 200].partition("\n")[0]


def in_comment(before: str) -> bool:
    return _COMMENT.search(before) is not None


def declares(before: str) -> bool:
    """Whether a keyword, such as `class` or `const`, ends this part of a line."""
    return _DECLARING.search(before) is not None


def is_definition(before: str, after: str) -> bool:
    """Whether the name between these two parts of a line is being declared."""
    if in_comment(before):
        return False
    return declares(before) or bool(_MODIFIERS.fullmatch(before) and _DECLARED.match(after))


class NameSearch:
    """Finds many names in one pass, each only where it stands whole."""

    def __init__(self, names: Iterable[str]) -> None:
        from ahocorasick_rs import AhoCorasick

        self._names = sorted(set(filter(None, names)))
        self._automaton = AhoCorasick(self._names)

    def find(self, text: str) -> Iterator[tuple[str, int, int]]:
        for number, start, end in self._automaton.find_matches_as_indexes(text, overlapping=True):
            name = self._names[number]
            # `api/v1` does not stand in `api/v1-old`, but `timeout` does in `--timeout-ms`.
            glue = "_" if name.isidentifier() else "_-"
            if not (_joins(text[start - 1 : start], name[0], "_") or _joins(text[end : end + 1], name[-1], glue)):
                yield name, start, end


def _joins(neighbour: str, edge: str, glue: str) -> bool:
    return bool(neighbour) and all(character.isalnum() or character in glue for character in (neighbour, edge))
