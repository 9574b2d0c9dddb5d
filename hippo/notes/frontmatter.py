"""Parsing a note's YAML or TOML frontmatter, tolerating common mistakes."""

import re
from contextlib import suppress
from textwrap import dedent
from typing import Any

from hippo.notes.scope import split_globs

MAX_ALIASES = 100
MAX_DEPTH = 50
MAX_NODES = 200_000
MAX_FRONTMATTER_CHARS = 64_000
_FRONTMATTER = re.compile(r"\s{0,8}?---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_TOML = re.compile(r"\s{0,8}?\+\+\+[ \t]*\r?\n(.*?)^\+\+\+[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_TOML_KEY = re.compile(r"""^[ \t]*+(?=["']?[\w.-]++["']?[ \t]*+=)""", re.MULTILINE)
_DEEP_TOML_KEY = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}""")
_KEY_LINE = re.compile(r"""^["']?(\w[\w -]{0,80})["']?[ \t]{0,8}:""", re.MULTILINE)
_ITEM = re.compile(r"^[ \t]*+(?:-[ \t]*+|\* )(.*)", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|[ \t])#(?:[ \t].*|$)", re.MULTILINE)
# Valid YAML that means something else: `!src/**` is a tag with no value, and `-src/**` is no item of a list.
_MISREAD = re.compile(r"[-:,\[][ \t]{1,8}![\w*./]|\n[ \t]{0,8}-[^\s-]")


class OverLimit(ValueError):
    """The YAML may be valid, but reading it could take too much time or memory."""


def split(text: str) -> tuple[str, int]:
    """The frontmatter, and the offset where the body starts. Prose between two `---` lines is not frontmatter."""
    if (found := _TOML.match(text)) and (_TOML_KEY.search(found[1]) or not found[1].strip()):
        return found[1], found.end()
    found = _FRONTMATTER.match(text)
    if found and (_KEY_LINE.search(dedent(found[1][:MAX_FRONTMATTER_CHARS])) or not found[1].strip()):
        return found[1], found.end()
    return "", 0


def parse(text: str) -> tuple[dict[str, Any], str]:
    """The values of a note's frontmatter, by their keys in lower case, and what is wrong with it, if anything."""
    head = split(text)[0]
    if not head.strip():
        return {}, ""
    keys, problem = _parse_toml(head) if _TOML.match(text) else _parse_yaml(head)
    return {str(key).strip().lower().replace("-", "_"): value for key, value in keys.items()}, problem


def _parse_toml(frontmatter: str) -> tuple[dict[str, Any], str]:
    """The values as YAML would give them. Faulty TOML is read key by key, so that a note keeps its scope and status."""
    text = frontmatter[:MAX_FRONTMATTER_CHARS].replace("\xa0", " ")
    problem = ""
    try:
        keys = _load_toml(text)
    except ValueError as error:
        problem = f"its frontmatter is not valid TOML: {error}"
        keys = {}
        for entry in _TOML_KEY.split(text.partition("\n[")[0])[1:]:
            key, _, value = entry.partition("=")
            keys[_unquoted(key)] = _lenient(f" {value.strip()}")
    taxonomies = keys.get("taxonomies")  # where Zola keeps tags
    return {**(taxonomies if isinstance(taxonomies, dict) else {}), **keys}, problem


def _load_toml(text: str) -> dict[str, Any]:
    import tomllib

    with suppress(RecursionError):
        if not _DEEP_TOML_KEY.search(text):  # such a key takes quadratic memory
            return {key: _as_strings(value) for key, value in tomllib.loads(f"\n{text}").items()}
    raise OverLimit(f"it is nested more than {MAX_DEPTH} deep")


def _as_strings(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_strings(item) for item in value]
    return value if isinstance(value, dict) else str(value)


def _parse_yaml(frontmatter: str) -> tuple[dict[str, Any], str]:
    """The values, and what is wrong with them, if anything.

    Cursor writes `globs: *.ts` and people write `description: Use when: ...`, and neither is YAML. Such frontmatter is
    read key by key, so that a mistake in one key does not lose another, such as a rule's scope or its retired status.
    """
    text = dedent(frontmatter[:MAX_FRONTMATTER_CHARS].replace("\xa0", " "))  # as in text copied from a web page
    problem = ""
    try:
        if len(frontmatter) > MAX_FRONTMATTER_CHARS:
            raise OverLimit(f"it is longer than {MAX_FRONTMATTER_CHARS:,} characters")
        keys = load_yaml(text, first_line=2)
    except ValueError as error:
        keys = None
        if isinstance(error, OverLimit) or _is_unclosed(text):
            problem = f"its frontmatter is not valid YAML: {error}"
    if not isinstance(keys, dict) or _MISREAD.search(text):
        _, *parts = _KEY_LINE.split(text)
        keys = {key: _lenient(value) for key, value in zip(parts[::2], parts[1::2], strict=True)}
    return keys, problem


def _is_unclosed(text: str) -> bool:
    """Whether a list or a quotation never ends, which leaves its meaning in doubt."""
    values = (value.strip() for value in _KEY_LINE.split(text)[2::2])
    return any(
        (value[:1] == "[" and "]" not in value) or (value[:1] == '"' and '"' not in value[1:]) for value in values
    )


def _lenient(value: str) -> Any:
    """The value that follows one key: as YAML if it is valid, else as `- ` lines, a list in brackets, or plain text."""
    if not _MISREAD.search(f":{value}"):
        with suppress(ValueError):
            return load_yaml(f"key: {value}")["key"]
    first, _, rest = _COMMENT.sub("", value).partition("\n")
    if not first.strip() and (items := _ITEM.findall(rest)):
        return [_unquoted(item) for item in items]
    text = f"{first}\n{rest}".strip()
    is_list = text.startswith("[") and (text.endswith("]") or "]" not in text)
    return split_globs(text[1:].removesuffix("]")) if is_list else _unquoted(text)


def _unquoted(text: str) -> str:
    return text.strip().strip("\"'")


def load_yaml(text: str, first_line: int = 1) -> Any:
    """Parse YAML into lists, mappings and strings, so `id: 010` and `repo: no` stay as typed. Raises ValueError."""
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    text = re.sub("(?<=[:-])\xa0", " ", text)  # as in text copied from a web page
    try:
        depth = aliases = 0
        for event in yaml.parse(text, loader):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            elif isinstance(event, yaml.AliasEvent):
                aliases += 1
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
    if aliases:
        _check_expanded_size(value)
    return value


def _check_expanded_size(value: Any) -> None:
    pending = [value]
    for _ in range(MAX_NODES):
        item = pending.pop()
        if isinstance(item, list | dict):
            pending.extend(item.values() if isinstance(item, dict) else item)
        if not pending:
            return
    raise OverLimit(f"its YAML aliases expand to more than {MAX_NODES:,} values")
