"""Which of the turns that were found to show, and with how much of the conversation around them."""

from hippo.dream.asking.calls import count_tokens
from hippo.dream.claims import Claim
from hippo.dream.evidence.turn_search import Match, tells_of_change
from hippo.dream.evidence.turns import Excerpt, Turns, widened

# Added to a match's score, which is about 0.4 to 1.
BY_A_PERSON, OF_A_CHANGE = 0.3, 0.3
_LABEL_TOKENS = 40


def in_context(matches: list[Match], turns: Turns) -> list[Excerpt]:
    """One claim's evidence, and then the turns around it, which give way first in a small prompt."""
    shown = [widened(match.excerpt) for match in matches]
    # The decision often comes some turns after the best match, and says only "it" or "those".
    shown += turns.around(matches[0].excerpt, 2 if matches[0].strong else 1)
    return shown + [other for match in matches[1:] if match.strong for other in turns.around(match.excerpt)]


def deciding(found: dict[Claim, list[Match]], turns: Turns, tokens: float) -> dict[Claim, list[Excerpt]]:
    """Beside the code, turns add little but decisions. Where not all fit, a person's word of a change comes first."""
    chosen: dict[Claim, list[Excerpt]] = {}
    counted: set[Excerpt] = set()
    for claim in sorted(found, key=lambda claim: -max(map(_promise, found[claim]))):
        matches = sorted(found[claim], key=_promise, reverse=True)
        if tokens <= 0:
            break
        chosen[claim] = list(dict.fromkeys(in_context(matches, turns)))
        tokens -= sum(count_tokens(new.text) + _LABEL_TOKENS for new in set(chosen[claim]) - counted)
        counted.update(chosen[claim])
    return chosen


def _promise(match: Match) -> float:
    person = BY_A_PERSON if match.excerpt.turn.role == "user" else 0.0
    return match.score + person + (OF_A_CHANGE if tells_of_change(match.excerpt.text) else 0.0)
