"""Claude Code's tool results: a big output that it saved aside, a subagent's report, and the person's answers."""

import os
import re
from pathlib import Path

from hippo.agents.fields import Record, blocks, digest, flag, mapping, parse_json, string, text_of
from hippo.agents.turn import MAX_TURN_CHARS
from hippo.system.files import decode_unicode, is_plain_file

_SAVED_ASIDE = (
    r"(?:<persisted-output>\s*|Error: result \()[^\n]{0,2000}?[/\\]tool-results[/\\](?P<name>[\w-]+(?:\.[\w-]+)*)"
)
_SAVED_BYTES = 5 * MAX_TURN_CHARS  # more than a turn keeps, at four bytes a character
_ANSWER = (
    r"""(?s)"="(.*?)"(?: selected preview:.*?)?(?: user notes: (.*?))?(?=, "[^\n]*?"="|\. You can now continue|\Z)"""
)
_HAND_BACK = r"(?m)^\[Subagent hand-back\].*((?:\n  .*|\n$)*)"  # every line of the report is indented
_REPORT_TRAILER = r"(?m)(?:^(?:agentId: \w+ \(.*|<(usage|tools-used-before-summary)>[^<]*</\1>)\s*){1,5}\Z"


def saved_name(result: str) -> str:
    """The name of the file that holds the whole output, if a result is only its preview."""
    preview = re.match(_SAVED_ASIDE, result)
    return preview["name"] if preview else ""


def saved_output(transcript: str, name: str) -> str:
    """The output that a session saved under this name, or nothing if it cannot be read.

    A tool can print any path, so the file is sought only in the session's own folder, and no link is followed.
    """
    path = Path(transcript)
    session = next((folder.parent for folder in path.parents[:3] if folder.name == "subagents"), path.with_suffix(""))
    file = session / "tool-results" / name
    if os.path.islink(session) or os.path.islink(file.parent) or not is_plain_file(file):
        return ""
    try:
        with file.open("rb") as stream:
            text = decode_unicode(stream.read(_SAVED_BYTES))
    except OSError:
        return ""
    return ((file.suffix == ".json" and text_of(parse_json(text))) or text).strip()


def unframed(text: str, plain: str = "") -> str:
    """A subagent's report, without what Claude Code puts around it. `plain` is the record's own copy, if it has one."""
    framed = re.search(_HAND_BACK, text)
    report = plain or (framed[1].replace("\n  ", "\n") if framed else "") or text
    return re.sub(_REPORT_TRAILER, "", report.strip()).strip()


def offered(given: Record) -> list[str]:
    """The choices that AskUserQuestion offers. They are hashed, because a reader's state is saved unredacted."""
    options = (option for question in blocks(given.get("questions")) for option in blocks(question.get("options")))
    return [digest(part).hex() for option in options for part in string(option.get("label")).split(", ")]


def own_answers(text: str, fields: Record, choices: list[str]) -> str:
    """What the person typed in place of a choice, or added to one. The result's text serves where it has no fields."""

    def unoffered(answer: str) -> str:
        return ", ".join(part for part in answer.split(", ") if digest(part).hex() not in choices)

    typed = []
    if "answers" in fields:
        several = [each.get("question") for each in blocks(fields.get("questions")) if flag(each.get("multiSelect"))]
        notes = mapping(fields.get("annotations"))
        for question, given in mapping(fields["answers"]).items():
            answer = ", ".join(map(string, given)) if isinstance(given, list) else string(given)
            rest = unoffered(answer)
            # Where only one may be chosen, "Gas, but not in winter" was typed whole, though it opens with a choice.
            typed.append(answer if rest and question not in several else rest)
            typed.append(string(mapping(notes.get(question)).get("notes")))
        typed.append(string(fields.get("response")))
    else:
        for answer, note in re.findall(_ANSWER, text[:20_000]):
            typed += [unoffered(answer), note]
    return "\n".join(dict.fromkeys(filter(None, map(str.strip, typed))))
