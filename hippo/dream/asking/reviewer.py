"""The reviewer's question: the note, the change and the evidence in context, but never the proposer's reason."""

from hippo.dream.asking.prompts import Prompt
from hippo.dream.checking.check import Checked
from hippo.dream.claims import Claim
from hippo.dream.evidence.gather import Gatherer
from hippo.dream.evidence.turns import widened

REACH = 2  # turns on each side of a cited one


def review_prompt(checked: Checked, gatherer: Gatherer) -> Prompt:
    edit, turns = checked.edit, gatherer.turns
    note = edit.before
    # Later turns count even outside the window: an old session may have been archived late.
    since = min(excerpt.turn.time for excerpt in checked.cited)
    claims = [Claim(note.path, note.title, text, edit.block) for text in (edit.new_claim, edit.old_claim)]
    later = [match.excerpt for found in gatherer.finder.find(claims, turns.filters(since=since)) for match in found]
    cited = list(dict.fromkeys(excerpt.address for excerpt in checked.cited))
    # In the order in which they give way to a small prompt, the last first.
    shown = [widened(excerpt, 600, 2000) for excerpt in checked.cited] + [widened(excerpt) for excerpt in later]
    shown += [other for excerpt in checked.cited for other in turns.around(excerpt, REACH)]
    shown += [other for excerpt in later for other in turns.around(excerpt)]
    while True:
        prompt = gatherer.prompter.reviewing(note, edit.block, edit.old_claim, edit.new_claim, cited, shown)
        if prompt.tokens <= gatherer.prompter.limit or len(shown) == len(checked.cited):
            return prompt
        shown.pop()
