"""YAML as people write it, in frontmatter and in cases files."""

import re
from typing import Any

MAX_ALIASES = 100
MAX_DEPTH = 50
MAX_NODES = 200_000
MAX_FRONTMATTER_CHARS = 64_000
_FRONTMATTER = re.compile(r"\s{0,8}?---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_KEY_LINE = re.compile(r"""^["']?[\w -]+["']?[ \t]*:""", re.MULTILINE)
# Cursor writes `globs: *.ts,*.tsx`, and people write `- **/*.py`. To YAML those are aliases.
_BARE_GLOB = re.compile(
    r"^([ \t]*(?:-|\w+:)[ \t]+)((?:\*[*./_{]|\*$|![*\w./]*[*/]|\{[^:\n]*\}\S).*?)[ \t]*$", re.MULTILINE
)
_BARE_GLOB_IN_LIST = re.compile(r"([\[,][ \t]*)((?:[^\s,\[\]{}\"']|\{[^{}\s]*\})++)(?=[ \t]*[,\]])")


class OverLimit(ValueError):
    """The YAML may be valid, but reading it could take too much time or memory."""


def split(text: str) -> tuple[str, int]:
    """The frontmatter, and the offset where the body starts. Text between two rules is no frontmatter."""
    found = _FRONTMATTER.match(text)
    if found and (_KEY_LINE.search(found[1]) or not found[1].strip()):
        return found[1], found.end()
    return "", 0


def parse(frontmatter: str) -> dict[str, Any]:
    """Its keys in lower case. Raises ValueError with the cause."""
    if len(frontmatter) > MAX_FRONTMATTER_CHARS:
        raise ValueError(f"it is longer than {MAX_FRONTMATTER_CHARS:,} characters")
    frontmatter = frontmatter.replace("\xa0", " ")  # as in text copied from a web page
    try:
        value = load_yaml(frontmatter, first_line=2)
    except OverLimit:
        raise
    except ValueError as error:
        try:
            value = load_yaml(_quote_globs(frontmatter))
        except ValueError:
            raise error from None
    if value is not None and not isinstance(value, dict):
        raise ValueError("it is not a list of `key: value` lines")
    return {str(key).strip().lower().replace("-", "_"): item for key, item in (value or {}).items()}


def _quote_globs(frontmatter: str) -> str:
    def quoted(found: re.Match[str]) -> str:
        return found[1] + "'" + found[2].replace("'", "''") + "'"

    lines = _BARE_GLOB.sub(quoted, frontmatter).split("\n")
    return "\n".join(_BARE_GLOB_IN_LIST.sub(quoted, line) if re.match(r"\w+:\s*\[", line) else line for line in lines)


def load_yaml(text: str, first_line: int = 1) -> Any:
    """Lists, mappings and strings only, so `id: 010` and `repo: no` stay as typed. Raises ValueError with the cause."""
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        depth = aliases = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > MAX_DEPTH:
                raise OverLimit(f"it is nested more than {MAX_DEPTH} deep")
            if aliases > MAX_ALIASES:
                raise OverLimit(f"it has more than {MAX_ALIASES} YAML aliases")
        value = yaml.load(text, loader)
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + first_line}" if error.problem_mark else ""
        raise ValueError(f"{error.problem}{line}") from None
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    pending, nodes = [value] if aliases else [], 0
    while pending:
        if (nodes := nodes + 1) > MAX_NODES:
            raise OverLimit(f"its YAML aliases expand to more than {MAX_NODES:,} values")
        if isinstance(item := pending.pop(), list | dict):
            pending.extend(item.values() if isinstance(item, dict) else item)
    return value
