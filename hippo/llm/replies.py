"""Reading a model's reply: the JSON in it, whether plain, fenced, wrapped by its CLI, or after its thinking."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from hippo.llm.output import read_output
from hippo.text.words import well_formed

_DECODER = json.JSONDecoder(strict=False)  # models leave raw line breaks in strings
_THINKING = re.compile(r"\s*(?:<(think|thinking|reasoning)>|Thinking\.\.\.)", re.IGNORECASE)
_THOUGHT = re.compile(r"</(?:think|thinking|reasoning)>|\.\.\.done thinking\.", re.IGNORECASE)
_OBJECT = re.compile(r'\{\s*"')
_MAX_ATTEMPTS = 500


def answers(reply: str, key: str) -> list[dict[str, Any]]:
    """The outermost JSON objects that have `key`, in order. Drafts in the model's thinking do not count."""
    text = read_output(reply).text.strip()
    thought = _THOUGHT.search(text)
    after = _objects(text[thought.end() :], key) if thought else []
    if _THINKING.match(text):
        return after
    # Some chat templates open the thinking themselves, so that only its end shows.
    return after if after and not text.startswith(("{", "```")) else _objects(text, key)


def last_with_list(reply: str, key: str) -> dict[str, Any] | None:
    """The reply's last object that has a list under `key`, or None if the reply is malformed."""
    return next((answer for answer in reversed(answers(reply, key)) if isinstance(answer[key], list)), None)


def _objects(text: str, key: str) -> list[dict[str, Any]]:
    found = []
    at = 0
    for _ in range(_MAX_ATTEMPTS):
        if not (opening := _OBJECT.search(text, at)):
            break
        try:
            value, at = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            at = opening.end()
            continue
        if key in value:
            found.append(value)
    return found


def text_of(fields: object, key: str) -> str:
    """The text under a key of a JSON object, or nothing if the model gave anything else."""
    value = fields.get(key) if isinstance(fields, dict) else None
    return well_formed(value) if isinstance(value, str) else ""


class Verdict(NamedTuple):
    confirmed: bool
    notes: str


def read_verdict(reply: str) -> Verdict | None:
    """A reviewer's verdict, or None if the reply is malformed. It confirms only if every verdict in it does."""
    given = answers(reply, "verdict")
    return _verdict(given) if given else None


def read_verdicts(reply: str, ids: Sequence[str]) -> dict[str, Verdict] | None:
    """A reviewer's verdicts on the changes with these ids, or None if it gives none.

    A verdict with no id, outside any list, judges them all alike. A change is confirmed only if all on it confirm.
    """
    listed = [
        entry
        for answer in answers(reply, "verdicts")
        if isinstance(answer["verdicts"], list)
        for entry in answer["verdicts"]
        if isinstance(entry, dict) and "id" in entry
    ]
    entries = [*listed, *answers(reply, "verdict")]
    given = {name: [entry for entry in entries if _id_of(entry) in (name, None)] for name in ids}
    return {name: _verdict(found) for name, found in given.items() if found} or None


def _id_of(entry: dict[str, Any]) -> str | None:
    return str(entry["id"]).lower().removeprefix("change").strip(" #") if "id" in entry else None


def _verdict(given: list[dict[str, Any]]) -> Verdict:
    confirmed = all(text_of(answer, "verdict").strip().lower() == "confirm" for answer in given)
    return Verdict(confirmed, text_of(given[-1], "notes"))
