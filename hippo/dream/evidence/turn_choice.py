"""Which of the turns that were found to show, and with how much of the conversation around them."""

from hippo.dream.evidence.turn_search import Match, tells_of_change
from hippo.dream.evidence.turns import WHOLE_CHARS, Excerpt, Turns, widened
from hippo.llm.prompts import count_tokens
from hippo.notes.claims import Claim

# Added to a match's score, which is about 0.4 to 1.
BY_A_PERSON, OF_A_CHANGE = 0.3, 0.3
_LABEL_TOKENS = 40


def in_context(matches: list[Match], turns: Turns) -> list[Excerpt]:
    """One claim's evidence, and then the turns around it, which give way first in a small prompt."""
    shown = [widened(match.excerpt) for match in matches]
    # The decision often comes some turns after the best match, and says only "it" or "those".
    shown += turns.around(matches[0].excerpt, 2 if matches[0].strong else 1)
    return shown + [other for match in matches[1:] if match.strong for other in turns.around(match.excerpt)]


def deciding(
    found: dict[Claim, list[Match]], turns: Turns, tokens: float, *, only_speech: bool
) -> dict[Claim, list[Excerpt]]:
    """Beside the code, turns add little but decisions. Where not all fit, a person's word of a change comes first.

    With `only_speech`, pasted logs and tools' traffic are left out, which would be most of a long history's matches.
    """
    if only_speech:
        found = {claim: kept for claim, matches in found.items() if (kept := list(filter(_is_remark, matches)))}
    ranked = {claim: sorted(matches, key=_promise, reverse=True) for claim, matches in found.items()}
    chosen: dict[Claim, list[Excerpt]] = {}
    counted: set[Excerpt] = set()

    def choose(claim: Claim, excerpts: list[Excerpt]) -> int:
        excerpts = [excerpt for excerpt in excerpts if excerpt.turn.spoken or not only_speech]
        chosen[claim] = list(dict.fromkeys(excerpts))
        new = set(excerpts) - counted
        counted.update(new)
        return sum(count_tokens(excerpt.text) + _LABEL_TOKENS for excerpt in new)

    spent = 0
    # Half of the tokens go to the best turn of as many claims as can be, and the rest to what surrounds those.
    for claim in sorted(ranked, key=lambda claim: -_promise(ranked[claim][0])):
        if spent < tokens / 2:
            spent += choose(claim, [widened(ranked[claim][0].excerpt)])
    for claim in list(chosen):
        if spent < tokens:
            spent += choose(claim, in_context(ranked[claim], turns))
    return chosen


def _is_remark(match: Match) -> bool:
    return len(match.excerpt.turn.text) <= WHOLE_CHARS or tells_of_change(match.excerpt.text)


def _promise(match: Match) -> float:
    person = BY_A_PERSON if match.excerpt.turn.role == "user" else 0.0
    return match.score + person + (OF_A_CHANGE if tells_of_change(match.excerpt.text) else 0.0)
