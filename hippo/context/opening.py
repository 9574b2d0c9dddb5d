"""What every conversation is owed, whatever it is about: the entry note's opening and the standing rules.

A rule goes whole or waits for a later block, since a conversation is never given a note twice.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hippo.context.audience import Audience
from hippo.context.packing import Packer, long_form
from hippo.context.ranked import OVER_BUDGET, SERVED, Ranked
from hippo.notes.library import Library
from hippo.notes.note import Note
from hippo.notes.scope import is_standing
from hippo.text.words import counted, printable


class Opening(NamedTuple):
    pieces: list[str]
    ranking: list[Ranked]  # of the rules
    is_unfinished: bool  # a later block has room for a rule that this one had not


def standing_rules(library: Library, audience: Audience) -> list[Note]:
    """The rules that hold everywhere, by the `score` in their frontmatter and then by path."""
    rules = (note for note in library.notes if is_standing(note.scope) and note is not library.entry)
    return sorted((rule for rule in rules if not audience.why_barred(rule)), key=lambda rule: (-rule.score, rule.path))


def pack_opening(
    packer: Packer, entry: Note | None, notices: Sequence[str], rules: Sequence[Note], *, is_largest: bool
) -> Opening:
    """Spend a new packer on these, in this order. `is_largest` says that no later block will have more room."""
    budget = packer.tokens
    pieces = []
    if entry:
        pieces.append(packer.take_start(packer.warned(printable(entry.opening), entry), entry, 0.5 if rules else 1))
    pieces += [notice for notice in map(printable, notices) if packer.take(notice)]
    waiting = {}
    for rule in rules:
        if packer.take(form := packer.warned(long_form(rule), rule), rule):
            pieces.append(form)
        else:
            waiting[rule] = form
    is_unfinished = bool(waiting)
    if waiting:
        rule, form = next(iter(waiting.items()))
        # Only a rule that no block can hold is cut.
        is_alone = is_largest and not any(pieces)
        if is_alone or (2 * packer.tokens >= budget and packer.cost(form, rule) > budget):
            if start := _take_start(packer, rule, form):
                pieces.append(start)
                del waiting[rule]
            is_unfinished = bool(waiting) and bool(start or not is_alone)
    if is_unfinished and packer.take(line := f"({counted(len(waiting), 'more standing rule')} will follow.)"):
        pieces.append(line)
    ranking = [Ranked(rule, 1, "it is a standing rule", OVER_BUDGET if rule in waiting else SERVED) for rule in rules]
    return Opening([*filter(None, pieces)], ranking, is_unfinished)


def _take_start(packer: Packer, rule: Note, form: str) -> str:
    """As much of a rule as fits, and where the rest is. Nothing, if not even its title fits."""
    rest = printable(f"The rest of this rule is in {rule.path}.")
    has_rest = packer.take(rest)
    start = packer.take_start(form, rule, 1)
    return f"{start}\n{rest}" if start and has_rest else start
