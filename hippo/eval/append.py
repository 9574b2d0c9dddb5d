"""Adding a case to a cases file by inserting text, so that every other byte stays as it was."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from hippo.errors import HippoError
from hippo.eval.cases import Entry, Project, case_entries
from hippo.eval.checks import Checks
from hippo.eval.shown import Target
from hippo.files import decode, fingerprint, read_text, write_atomic
from hippo.settings import ignore_warning

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_./-]*( [A-Za-z0-9_./-]+)*")
_COMMENTS_AT_END = re.compile(r"(?m)(?:^(?:#.*|\r?)\n)*\Z")


def checked(entry: Entry, project: Project) -> Entry:
    """The entry as eval will accept it, with its rules named by id and its sections by path."""
    case = project.read_case("the case was not added", entry)
    if project.checks.reasons:
        raise HippoError(project.checks.reasons[0])
    ids = [note.id for note in project.library.notes]

    def name(target: Target) -> str:
        return target.note.id if not target.heading and ids.count(target.note.id) == 1 else str(target)

    named = {"expect": list(map(name, case.expected)), "acceptable": list(map(name, case.acceptable))}
    return {key: named.get(key, value) for key, value in entry.items()}


def append_case(file: Path, entry: Entry) -> bool:
    """False if the file holds that very case already."""
    seen = fingerprint(file)
    old = _entries(read_text(file), file) if seen else []
    if entry in old:
        return False
    text, mark, encoding = decode(file.read_bytes() if seen else b"")
    try:
        text = _inserted(text, entry, ascii_only=not encoding.startswith("utf"))
        kept = _entries(text, file) == [*old, entry]
    except (HippoError, yaml.YAMLError):
        kept = False
    if not kept:
        raise HippoError(f"{file}: its layout leaves no safe place for a case; add this by hand: {json.dumps(entry)}")
    if fingerprint(file) != seen:
        raise HippoError(f"{file} changed meanwhile and was left as it is; run the command again")
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(file, mark + text.encode(encoding), 0o666)
    return True


def cases_for_turn(file: Path, address: object) -> int:
    return sum(isinstance(old, dict) and old.get("turn") == address for old in _entries(read_text(file), file))


def as_lines(entry: Entry, *, ascii_only: bool = False) -> list[str]:
    def scalar(text: str) -> str:
        if _PLAIN.fullmatch(text) and isinstance(yaml.safe_load(text), str):
            return text
        return yaml.dump(text, default_style='"', allow_unicode=not ascii_only, width=1 << 30).strip()

    lines: list[str] = []
    for key, value in entry.items():
        written = f"[{', '.join(map(scalar, value))}]" if isinstance(value, list) else scalar(value)
        lines.append(f"  {key}: {written}" if lines else f"- {key}: {written}")
    return lines


def _entries(text: str, file: Path) -> list[Any]:
    checks = Checks(ignore_warning)
    entries = case_entries(text, file, checks)
    if checks.reasons:
        raise HippoError(checks.reasons[0])
    return entries


def _inserted(text: str, entry: Entry, *, ascii_only: bool) -> str:
    newline = found[0] if (found := re.search(r"\r\n|\r|\n", text)) else "\n"

    def with_lines(before: str, after: str, indent: int, heading: str = "") -> str:
        lines = [heading, *(" " * indent + line for line in as_lines(entry, ascii_only=ascii_only))]
        gap = "" if before[-1:] in "\r\n" else newline
        return before + gap + "".join(line + newline for line in lines if line) + after

    top = node = yaml.compose(text, yaml.BaseLoader)
    if isinstance(top, yaml.MappingNode):
        node = next((value for key, value in top.value if key.value == "cases"), None)
    if node is None or (node is top and isinstance(node, yaml.ScalarNode)):
        return with_lines(text, "", 2, "cases:")
    start, end = node.start_mark.index, node.end_mark.index
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        if end < len(text) and (comments := _COMMENTS_AT_END.search(text[: end - node.end_mark.column])):
            end = comments.start()  # they belong to the key that follows
        return with_lines(text[:end], text[end:], node.start_mark.column)
    if isinstance(node, yaml.SequenceNode) and (node.value or getattr(top, "flow_style", False)):
        at = node.value[-1].end_mark.index if node.value else start + 1
        return text[:at] + (", " if node.value else "") + json.dumps(entry, ensure_ascii=ascii_only) + text[at:]
    # No case yet: an empty value such as `[]` gives way, and a comment beside it stays.
    rest = (text[end:].splitlines(keepends=True) or [""])[0]
    return with_lines(text[:start].rstrip(" ") + rest, text[end + len(rest) :], 2)
