"""What kind of turn a candidate passage is from: who said it, when, how long it is, and where in an exchange."""

import math

from hippo.history.recall.dates import named_date
from hippo.history.recall.query import Query
from hippo.history.recall.word_signals import Signals
from hippo.history.store.neighbours import Place
from hippo.history.store.passages import start_of, turn_of

_ENOUGH_CHARS = 400
_REMARK_CHARS = 140  # anything shorter is likely to be a nod or an announcement
_TYPED_CHARS = 600  # a longer prompt is mostly pasted


def add_turn_signals(signals: Signals, query: Query, places: dict[int, Place], texts: dict[int, str]) -> None:
    """`texts` has those of the short spoken turns."""
    date, request = named_date(query.text), query.seeks_request
    for key, found in signals.items():
        place, start, text = places[turn_of(key)], start_of(key), texts.get(turn_of(key), "")
        length = max(0, place.length - start)
        typed = place.role == "user" and place.length < _TYPED_CHARS and not place.delegated
        found |= {
            "length": math.log(20 + min(length, _ENOUGH_CHARS)) / 5,
            "brevity": math.log((20 + _REMARK_CHARS) / (20 + min(length, _REMARK_CHARS))),
            "long turn": math.log1p(place.length / _ENOUGH_CHARS) if place.spoken else 0,
            "offset": math.log1p(start / _ENOUGH_CHARS) if place.spoken else 0,
            # The more turns a session has, the closer its best ones come by chance.
            "session size": math.log1p(place.session_size),
            "typed": typed,
            "pasted": place.role == "user" and not typed,
            "request": request and typed,
            "first reply": place.role == "assistant" and place.follows_prompt,
            "last reply": place.role == "assistant" and place.has_last_word,
            "tool": not place.spoken,
            "proposal": place.spoken and place.role not in ("user", "assistant"),
            "asks": text.rstrip().endswith("?"),
            "date": date.closeness(place.time) if date else 0,
        }
