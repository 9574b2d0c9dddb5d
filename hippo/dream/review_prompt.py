"""The reviewer's prompt: the section, the change and the evidence in context, but never the proposer's reason."""

from collections.abc import Sequence

from hippo.dream.checks import CheckedEdit
from hippo.dream.evidence.code_search import CodeSearch
from hippo.dream.evidence.snippets import FACT, FILE, Snippet, around
from hippo.dream.gather import Gatherer
from hippo.dream.prompts import DreamPrompt, Prompter
from hippo.dream.sections import DreamSection, section_at
from hippo.dream.turn_excerpts import widened, with_neighbours
from hippo.notes.claims import Claim
from hippo.review.changes import NoteChange
from hippo.review.evidence import Excerpt
from hippo.review.items import CORRECTION
from hippo.text.words import one_line

REACH = 2  # turns on each side of a cited one
PLACES = 40  # the most places of a rename that the prompt lists
AGAINST_TURNS = 600  # tokens of code that are shown for a change which cites only turns


def review_prompt(
    changes: Sequence[CheckedEdit], gatherer: Gatherer, prompter: Prompter, renaming: Sequence[NoteChange] = ()
) -> DreamPrompt:
    """The prompt that reviews some changes to one section. For a rename, `renaming` is all that it changes."""
    first = changes[0].edit
    note = first.before
    described = []
    for checked in changes:
        described += [prompter.quoted("Old text", checked.edit.old_claim)]
        described += [prompter.quoted("New text", checked.edit.new_claim)]
    if gatherer.code and changes[0].kind != CORRECTION:
        described.append("A person will decide on this after you.")
    if len(changes) > 1:
        described.append(f"Confirm only if all {len(changes)} of these changes hold.")
    if places := _places(renaming):
        label = f"The same name changes in {len(places)} places" + (", such as" if len(places) > PLACES else "")
        described.append(prompter.quoted(label, "\n".join(places[:PLACES])))
    if cited := dict.fromkeys(excerpt.address for checked in changes for excerpt in checked.turns):
        described.append(f"Cited for it: {', '.join(one_line(address, 300) for address in cited)}")
    if gatherer.code:
        section = section_at(note, first.start, prompter.limit)
        shown = prompter.section(note, section)
        code = _joined([snippet for each in changes for snippet in _code(each, section, gatherer.code)], gatherer.code)
    else:
        shown = prompter.note(note, [first.block])
        code = []
    turns = [widened(excerpt, 600, 2000) for checked in changes for excerpt in checked.turns]
    needed = len(turns)
    turns += [excerpt for checked in changes for excerpt in _turns_beside(checked, gatherer)]
    while True:
        prompt = prompter.reviewing(note.path, shown, described, code, turns)
        if prompt.tokens <= prompter.limit or len(turns) == needed:
            return prompt
        turns.pop()


def _places(renaming: Sequence[NoteChange]) -> list[str]:
    """The words around each place that a rename changes."""
    lines = []
    for change in renaming:
        text = change.before.text
        for start, end, _ in change.splices:
            line = text[max(start - 40, 0) : start].rpartition("\n")[2] + text[start : end + 20].partition("\n")[0]
            lines.append(line.strip())
    return lines


def _code(checked: CheckedEdit, section: DreamSection, search: CodeSearch) -> list[Snippet]:
    """The code to judge a change by: what it cites, or what shows a name to be gone, or else what a search finds."""
    if checked.code:
        return [*checked.code, *(snippet for snippet in checked.gone if snippet.kind == FACT)]
    if checked.gone:
        return checked.gone
    # The change cites only turns, which may describe work that was never merged, so search the code as well.
    edit = checked.edit
    claim = Claim(section.note, edit.before.title, edit.old_claim, edit.block, edit.claim[0])
    return [snippet for snippet, _ in search.candidates(section, [claim]).ranked(AGAINST_TURNS)]


def _joined(snippets: list[Snippet], search: CodeSearch) -> list[Snippet]:
    """The snippets, with overlapping stretches of a file joined."""
    joined: list[Snippet] = []
    for snippet in sorted(set(snippets), key=lambda snippet: (snippet[:2], snippet.line, snippet)):
        last = joined[-1] if joined else None
        if last and last.kind == FILE and last[:2] == snippet[:2] and snippet.line <= last.last:
            text = search.index.text(last.path) or ""
            joined[-1] = around(last.path, text, last.line, max(last.last, snippet.last), margin=0)
        else:
            joined.append(snippet)
    return joined


def _turns_beside(checked: CheckedEdit, gatherer: Gatherer) -> list[Excerpt]:
    """Turns that could overrule the cited ones: later ones on the subject, and the neighbours of both.

    The least needed come last, to be dropped from a prompt that is too long.
    """
    edit = checked.edit
    turns = gatherer.turns
    if checked.code or not checked.turns:  # no later turn outranks the code
        return []
    # Later turns count even outside the window: an old session may have been archived late.
    since = min(excerpt.turn.time for excerpt in checked.turns)
    claims = [Claim(edit.before.path, edit.before.title, text, edit.block) for text in (edit.new_claim, edit.old_claim)]
    later = [
        match.excerpt for found in gatherer.turn_search.find(claims, turns.filters(since=since)) for match in found
    ]
    shown = [widened(excerpt) for excerpt in later]
    shown += [other for excerpt in checked.turns for other in with_neighbours(turns, excerpt, REACH)]
    return shown + [other for excerpt in later for other in with_neighbours(turns, excerpt)]
