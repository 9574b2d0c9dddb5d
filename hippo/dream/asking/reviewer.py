"""The reviewer's question: the note, the change and the evidence in context, but never the proposer's reason."""

from collections.abc import Sequence

from hippo.dream.asking.prompts import Prompt, Prompter
from hippo.dream.checking.check import Checked
from hippo.dream.claims import Claim
from hippo.dream.editing.changes import Change
from hippo.dream.evidence.gather import Gatherer
from hippo.dream.evidence.snippets import FACT, Snippet
from hippo.dream.evidence.turns import Excerpt, widened
from hippo.dream.parts import parts_of
from hippo.text.words import one_line

REACH = 2  # turns on each side of a cited one
PLACES = 40  # of a rename, those that are listed
AGAINST_TURNS = 600  # tokens of code beside a change that only turns speak for


def review_prompt(checked: Checked, gatherer: Gatherer, prompter: Prompter, renaming: Sequence[Change] = ()) -> Prompt:
    edit = checked.edit
    note = edit.before
    change = [prompter.quoted("Old text", edit.old_claim), prompter.quoted("New text", edit.new_claim)]
    if renaming:
        places = _places(renaming)
        label = f"The same name changes in {len(places)} places" + (", such as" if len(places) > PLACES else "")
        change.append(prompter.quoted(label, "\n".join(places[:PLACES])))
    cited = dict.fromkeys([*(excerpt.address for excerpt in checked.turns), *(each.path for each in checked.code)])
    change.append(f"Cited for it: {', '.join(one_line(name, 300) for name in cited) or 'what searching found'}")
    shown, code = prompter.note(note, [edit.block]), list[Snippet]()
    if gatherer.code:
        part = next(part for part in parts_of(note, prompter.limit) if edit.start <= part.end)
        shown = prompter.part(note, part)
        code = [*checked.code, *(each for each in checked.gone if each.kind == FACT or not checked.code)]
        if not code:  # the turns may show work that was never merged
            claim = Claim(note.path, note.title, edit.old_claim, edit.block, edit.claim[0])
            code = [snippet for snippet, _ in gatherer.code.offers(part, [claim]).ranked(AGAINST_TURNS)]
    turns = _turns(checked, gatherer)
    while True:
        prompt = prompter.reviewing(note.path, shown, change, code, turns)
        if prompt.tokens <= prompter.limit or len(turns) == len(checked.turns):
            return prompt
        turns.pop()


def _places(renaming: Sequence[Change]) -> list[str]:
    lines = []
    for change in renaming:
        text = change.before.text
        for start, end, _ in change.splices:
            line = text[max(start - 50, 0) : start].rpartition("\n")[2] + text[start : end + 40].partition("\n")[0]
            lines.append(line.strip())
    return lines


def _turns(checked: Checked, gatherer: Gatherer) -> list[Excerpt]:
    """The cited turns, later ones on the subject, and those around both: the last give way to a small prompt."""
    edit, turns = checked.edit, gatherer.turns
    shown = [widened(excerpt, 600, 2000) for excerpt in checked.turns]
    if not shown or checked.code:  # no later turn outranks the code
        return shown
    # Later turns count even outside the window: an old session may have been archived late.
    since = min(excerpt.turn.time for excerpt in checked.turns)
    claims = [Claim(edit.before.path, edit.before.title, text, edit.block) for text in (edit.new_claim, edit.old_claim)]
    later = [match.excerpt for found in gatherer.finder.find(claims, turns.filters(since=since)) for match in found]
    shown += [widened(excerpt) for excerpt in later]
    shown += [other for excerpt in checked.turns for other in turns.around(excerpt, REACH)]
    return shown + [other for excerpt in later for other in turns.around(excerpt)]
