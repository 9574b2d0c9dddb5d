"""Finding the secrets in a text: those that are sure by their form, those seen before, and those that are judged so."""

from collections.abc import Container, Iterator

from hippo.redact import MARK, credentials, judge
from hippo.redact.candidates import Place, candidates
from hippo.redact.cues import NOTHING, Scan, scan
from hippo.redact.known import pieces_of
from hippo.redact.signals import signals
from hippo.redact.values import Span, compiled, decoded

_SURE = 2.5  # in log odds, for or against
_KINDS = {"password": "password", "pass": "password", "token": "token", "secret": "secret"}


def secrets_in(text: str, call: str = "", known: Container[str] = (), depth: int = 0) -> list[Span]:
    """The secrets in a text, in no order. They may overlap."""
    found = scan(text)
    if found is NOTHING and not call:
        return []
    places = candidates(text, call, found)
    if places and compiled(MARK).search(text):  # the word in a mark says nothing of its neighbours
        return secrets_in(compiled(MARK).sub(lambda mark: "*" * len(mark[0]), text), call, known, depth)
    spans = list(sure_by_form(text, found)) if found.credentials else []
    if call.startswith(("echo", "printenv")) and (printed := credentials.printed_variable(text, call)):
        spans.append(printed)
    if known:
        for start, word in found.odd_words:
            spans += [(start + at, start + at + len(it), "secret", False) for at, it in pieces_of(word) if it in known]
    if places:
        spans += _judged(text, call, places, known, depth)
    return spans


def sure_by_form(text: str, found: Scan) -> Iterator[Span]:
    """Providers' keys, private keys, and passwords in their plainest places."""
    done = 0
    for start, cue in found.credentials:
        if start >= done and (span := credentials.CHECKS[cue](text, start)):
            _, end, kind, _ = span
            done = done if kind == "password" else end  # a key in a password's place has the better name
            if kind:
                yield span


def _judged(text: str, call: str, places: list[Place], known: Container[str], depth: int) -> Iterator[Span]:
    """The candidates that the judge takes for secrets, and those that are base64 for a text that holds one."""
    cleared = set()  # what is surely harmless is not judged again after the same words
    for start, end in places:
        if (passage := text[max(0, start - 12) : end]) in cleared:
            continue
        facts = signals(text, start, end, call)
        score = judge.shipped().score(facts)
        if score > 0:
            yield start, end, _kind(text, start, facts), score > _SURE and _is_no_id(facts)
        elif "encodes text" in facts and depth < 2 and secrets_in(decoded(text[start:end]), "", known, depth + 1):
            yield start, end, "secret", False
        elif score < -_SURE:
            cleared.add(passage)


def _kind(text: str, start: int, facts: set[str]) -> str:
    """What a secret's mark calls it, by the nearest name that tells."""
    if compiled(r"(?i)authorization|bearer").search(text, max(0, start - 24), start):
        return "authorization"
    places = ("name0", "column", "nearest", "above nearest", "call nearest")
    return next((kind for place in places for it, kind in _KINDS.items() if f"{place}:{it}" in facts), "secret")


def _is_no_id(facts: set[str]) -> bool:
    """Whether a value cannot be a word, a commit's hash, or an id that only stands where a secret would."""
    if "look:HEX" not in facts:
        return "look:RANDOM" in facts
    named = facts & {"name0:password", "name0:secret"} or facts >= {"name0:token", "name:private"}
    return bool(named and facts & {"sign:=", "sign::"})
