"""Taking out of a prompt what the project's other conversations were sent too, as a template or a stock request is.

Such wording would draw the same notes every time, whatever the work. `prepare` caches each prompt's runs of words.
"""

import re
from array import array
from collections import Counter
from itertools import islice
from zlib import crc32

from hippo.context.habits import project_key
from hippo.context.question import ASKS
from hippo.notes.library import Library

_RUN = 6  # words in a row
_SEVERAL = 3  # other conversations
_MAX_WORDS = 1000  # of a prompt
_QUESTION_CHARS = 200  # a prompt this short that asks something is answered however often it comes
_WORD = re.compile(r"(\w[^\s、。]*)[ \t]*")  # a sign before it is left, as it may mark a heading or a fence
_NUMBER = re.compile(r"\d+")
_ERROR = re.compile(r"(?:error|exception|fatal):", re.IGNORECASE)  # one that keeps coming back is what notes are for


def runs_of(prompt: str) -> "array[int]":
    """A checksum for the run of words that starts at each word. Case, numbers and closing signs make no difference."""
    words = [_NUMBER.sub("0", word[1].lower().rstrip(".,:;!")) for word in _words(prompt)]
    runs = (" ".join(words[at : at + _RUN]) for at in range(len(words) - _RUN + 1))
    return array("I", (crc32(run.encode(errors="replace")) for run in runs))


def without_routine(library: Library, prompt: str, session: str) -> str:
    """The prompt, less each run of words that several conversations besides `session` were sent."""
    is_question = len(prompt) <= _QUESTION_CHARS and (ASKS.search(prompt) or "?" in prompt or "？" in prompt)
    if is_question or not (runs := runs_of(prompt)):
        return prompt
    own = set(runs)
    sql = "SELECT session, runs FROM prompts WHERE project = ? AND session != ?"
    rows = library.cache.read(sql, project_key(library), session)
    shared = {(other, run) for other, packed in rows for run in own.intersection(array("I", packed))}
    senders = Counter(run for _, run in shared)
    routine = {at + step for at, run in enumerate(runs) if senders[run] >= _SEVERAL for step in range(_RUN)}
    starts = {word.start() for at, word in enumerate(_words(prompt)) if at in routine}
    rest = _WORD.sub(lambda word: "" if word.start() in starts else word[0], prompt) if starts else prompt
    lines = zip(prompt.split("\n"), rest.split("\n"), strict=True)
    return "\n".join(whole if whole != left and _ERROR.search(whole) else left for whole, left in lines)


def _words(prompt: str) -> list[re.Match[str]]:
    return list(islice(_WORD.finditer(prompt), _MAX_WORDS))
