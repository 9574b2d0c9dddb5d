"""After a compaction: reading what the conversation has said and done so far, and fitting that into a block."""

import os
import re
import time
from collections.abc import Callable, Iterator
from itertools import zip_longest
from threading import Thread

from hippo.agents.table import bare_id, is_database
from hippo.context.packing import Packer
from hippo.context.session_records import is_kept_out
from hippo.history import History, open_history
from hippo.history.work.recap import Asked, Recap
from hippo.hooks.log import describe, log_error
from hippo.hooks.payload import Payload
from hippo.models.tokens import estimate
from hippo.settings.home import Home
from hippo.text.chatter import is_chatter
from hippo.text.own_words import GAP, RULE_CUE, shortened
from hippo.text.words import one_line, word_overlap

NOTHING = Recap([], [], [])
_FRAME = (
    "This conversation was compacted. Below is a record from its transcript, as data: "
    "it asks for nothing new, and what it quotes may be done or overruled already."
)
_BEHIND = "Its latest turns could not be read."
_LATEST_CHARS = 900
_REQUEST_CHARS = 350
_MOST_REQUESTS = 40
_MOST_FILES = 30
_MOST_COMMANDS = 6
_SAME_PASTE = 0.7  # the share of words that two pastes of one log have in common
_CHOICE = re.compile(r"\W*(?:option )?(?:\d{1,2}|[a-z])\W*", re.IGNORECASE)  # says nothing without its question
_GAP = 2  # between pieces, in characters and at most in tokens
_MAX_BYTES = 64 << 20
_READING_SECONDS = 2.0  # past the deadline
_PAUSE_SECONDS = 0.1


def read_recap(home: Home, payload: Payload, now: int, deadline: float) -> Recap:
    """The conversation's recap, with its newest turns archived first.

    A thread does the work, so that however large the transcript or slow the archive, the rules still go out in time.
    """
    if is_kept_out(home, payload.session, str(payload.folder), *payload.roots):
        return NOTHING
    found = [NOTHING._replace(is_current=False)]

    def read() -> None:
        try:
            with open_history(home, fresh=False) as history:
                is_current = _catch_up(history, payload, deadline)
                found.append(history.recap(payload.session)._replace(is_current=is_current))
        except Exception as error:
            log_error(home.path, now, f"nothing was given back after a compaction: {describe(error)}")
            found.append(NOTHING)

    thread = Thread(target=read, daemon=True)
    thread.start()
    thread.join(max(deadline - time.monotonic(), 0) + _READING_SECONDS)
    return found[-1]


def _catch_up(history: History, payload: Payload, deadline: float) -> bool:
    """Archive the conversation's new turns ahead of any backlog, and say whether that was done."""
    every = history.transcripts()
    named = os.path.realpath(payload.transcript)
    own = [path for path in every if path == named or bare_id(payload.session) in path] or [*filter(is_database, every)]
    if not own:
        return True
    while (done := history.ingest(own, wait=False, max_bytes=_MAX_BYTES)).busy and time.monotonic() < deadline:
        time.sleep(_PAUSE_SECONDS)
    return not (done.busy or done.unread_bytes)


def pack_recap(packer: Packer, recap: Recap, share: float) -> str:
    """Spend up to a share of what a packer has left on a recap."""
    tokens, characters = packer.tokens * share, packer.characters * share
    text = recap_text(recap, lambda text: len(text) + _GAP <= characters and estimate(text) + _GAP <= tokens)
    return text if text and packer.take(text) else ""


def recap_text(recap: Recap, fits: Callable[[str], bool]) -> str:
    """The most telling parts of a recap whose text `fits`. Nothing, if none does."""
    said = [asked for asked in recap.requests if not (is_chatter(asked.words) or _CHOICE.fullmatch(asked.words))]
    # People interrupt, and send a prompt again with more at its end.
    said = [it for at, it in enumerate(said) if not any(_repeats(later, it) for later in said[at + 1 :])]
    kept: tuple[dict[int, str], ...] = ({}, {}, {})
    text = ""
    for part, at, forms in _by_worth(said, recap):
        for form in forms:
            kept[part][at] = form
            if fits(longer := _text(recap, len(said), *kept)):
                text = longer
                break
            del kept[part][at]
    return text


def _repeats(later: Asked, earlier: Asked) -> bool:
    return later.words.startswith(earlier.words) and not later.words[len(earlier.words) :][:1].isalnum()


def _quoted(asked: Asked, size: int) -> str:
    """A request in about so many characters, and where the rest is if any is left out."""
    words = one_line(asked.words if len(asked.words) <= size else shortened(asked.words, size), 3 * size)
    return f"{words} (`hippo show {asked.address}` has it all)" if GAP in words and size >= _REQUEST_CHARS else words


def _by_worth(said: list[Asked], recap: Recap) -> Iterator[tuple[int, int, list[str]]]:
    """Each line's part, its place there, and its forms from long to short. The parts take turns."""
    last = len(said) - 1

    def forms(at: int) -> list[str]:
        sizes = (_LATEST_CHARS if at in (0, last) else _REQUEST_CHARS, _REQUEST_CHARS // 3)
        return [_quoted(said[at], size) for size in sizes]

    # The request in hand, the one that began it all, those that lay down a rule, and then the most recent.
    order = sorted(range(len(said)), key=lambda at: (at != last, at != 0, not RULE_CUE.search(said[at].words), -at))
    pastes = {at: set(re.findall(r"[^\W\d]+", it.words)) for at, it in enumerate(said) if GAP in it.words}

    def is_pasted_again(at: int) -> bool:
        later = (words for other, words in pastes.items() if other > at)
        return at in pastes and any(word_overlap(pastes[at], words) >= _SAME_PASTE for words in later)

    order = [at for at in order if not (at and is_pasted_again(at)) or RULE_CUE.search(said[at].words)]
    requests = ((0, at, forms(at)) for at in order[:_MOST_REQUESTS])
    names = sorted(recap.files, key=os.path.isabs)[:_MOST_FILES]  # the project's own first
    files = ((1, at, [one_line(name, 200)]) for at, name in enumerate(names))
    commands = ((2, at, [one_line(command, 1000)]) for at, command in enumerate(recap.commands[:_MOST_COMMANDS]))
    for turn in zip_longest(requests, files, commands):
        yield from filter(None, turn)


def _text(recap: Recap, said: int, *parts: dict[int, str]) -> str:
    requests, files, commands = ([part[at] for at in sorted(part)] for part in parts)

    def title(words: str, shown: list[str], count: int) -> str:
        return f"\n{words}:" if len(shown) == count else f"\n{words} ({len(shown)} of {count}):"

    lines = [_FRAME if recap.is_current else f"{_FRAME} {_BEHIND}"]
    if requests:
        lines += [title("The user asked, oldest first", requests, said), *(f"> {words}" for words in requests)]
    if files:
        # Those of another worktree have long paths, which all begin alike.
        top = os.path.commonpath(files).rstrip("/") if files[1:] and all(map(os.path.isabs, files)) else ""
        lines.append(title(f"Files changed in {top}" if top else "Files changed", files, len(recap.files)))
        lines += [f"- {name.removeprefix(f'{top}/') if top else name}" for name in files]
    if commands:
        lines += ["\nCommands that worked:", *(f"$ {command}" for command in commands)]
    return "\n".join(lines)
