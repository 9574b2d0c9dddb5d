"""Heuristics for source code in any language, based on file names and the look of a line."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

PROSE = ("*.md", "*.mdx", "*.mdc", "*.markdown", "*.rst", "*.adoc")
GENERATED = ("*.lock", "*-lock.json", "*-lock.yaml", "*.sum", "*.min.*", "*.map", "*.svg", "*.snap", "*.jsonl")
IGNORE_LISTS = (".*ignore",)  # they keep a name long after its file has gone
CASES = ("selection.yaml",)  # the cases of `hippo eval` quote stale names
NO_CODE = PROSE + GENERATED + IGNORE_LISTS + CASES
_TEST = re.compile(
    r"(?:^|/)(?:tests?|specs?|__\w+__|testdata|fixtures?|\w+_test|e2e|examples?|vendor|third_party)/"
    r"|(?:^|/)test_[^/]*$|[._-](?:tests?|spec)\.\w+$|Tests?\.\w+$"
)
_RUNNERS = {  # the programs that run tasks, and the files that define those
    "npm pnpm yarn bun": r"package\.json",
    "deno": r"deno\.jsonc?|package\.json",
    "make": r"(?:gnu)?makefile[^/]*|[^/]+\.mk",
    "just": r"\.?justfile|[^/]+\.just",
    "task": r"taskfile[^/]*\.ya?ml",
    "mise": r"\.?mise[^/]*\.toml|\.?mise[-/](?:tasks/.*|config\.toml)",
    "rake": r"rakefile|[^/]+\.rake",
    "composer": r"composer\.json",
    "pdm hatch": r"pyproject\.toml|hatch\.toml",
}
_MANIFEST = re.compile(
    r"(?i)(?:^|/)(?:go\.mod|cargo\.toml|requirements[^/]*\.txt|gemfile|pom\.xml|build\.gradle[^/]*|licen[cs]e[^/]*"
    r"|dockerfile|(?:docker-)?compose[^/]*\.ya?ml|workflows/[^/]+|\.env\.example"
    f"|{'|'.join(_RUNNERS.values())})$"
)
_COMMENT = re.compile(r"(?:^|\s)(?://|/\*|#+(?:\s|$)|<!--)|^\s*(?:\*|--|;+)\s")
_DECLARING = re.compile(
    r"\b(?:func(?: \([^)]*\))?|def|defp|fn|fun|function\*?|sub|class|type|interface|struct|enum|trait|protocol|module"
    r"|object|record|const|let|var|val|static|define|TABLE(?: IF NOT EXISTS)?)\s+[\"`]?$"
)
_MODIFIERS = re.compile(r"\s*(?:export\s+|[\"']|(?:public|private|protected|pub|async|readonly)\s[\w<>\[\], ]*)?")
_DECLARED = re.compile(r"[\"']?\??\s*(?::?=(?!=)|:\s)|\(.*\{\s*$|\s+[\[*\w][\w.*\[\]]*\s*(?:$|[=`/])")
_DEPRECATED = re.compile(r"(?i)[@\[]\s*(?:\w+\.)?(?:deprecated|obsolete)\b|\bdeprecated:")
_REFUSING = re.compile(r"(?i)\b(?:no longer \w+ed|(?:been|was|were|is|are) (?:removed|renamed|replaced|deprecated))\b")
_PREAMBLE = re.compile(r"\s*(?://|/\*|\*|#|@|\[|--)")  # a comment or an annotation


def is_test(path: str) -> bool:
    """Whether a file is a test, an example or a copy of another project, which name much that the project lacks."""
    return _TEST.search(path) is not None


def is_manifest(path: str) -> bool:
    """Whether a file says what a project depends on, or how it is built, run or licensed."""
    return _MANIFEST.search(path) is not None


def defines_tasks(path: str, command: str) -> bool:
    """Whether the file is one in which the command's program, such as `make`, looks for its tasks."""
    program = command.partition(" ")[0]
    patterns = (files for programs, files in _RUNNERS.items() if program in programs.split())
    return any(re.search(f"(?i)(?:^|/)(?:{files})$", path) for files in patterns)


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


def is_deprecated(text: str, start: int) -> bool:
    """Whether the declaration at this offset is marked so, on its line or in the comments and annotations above it."""
    *above, before = text[max(0, start - 1000) : start].split("\n")
    lines = [before + line_around(text, start, start)[1], *takewhile(_PREAMBLE.match, reversed(above))]
    return any(map(_DEPRECATED.search, lines))


def is_turned_away(text: str, start: int) -> bool:
    """Whether the name at this offset stands in or just before a message that says it is gone."""
    first = text.rfind("\n", 0, start) + 1
    return _REFUSING.search(" ".join(text[first : first + 600].split("\n")[:4])) is not None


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
