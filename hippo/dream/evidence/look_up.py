"""The code that the proposer asked for, where what it was shown left a claim in doubt."""

from collections import Counter
from collections.abc import Iterator, Mapping

from hippo.checkout.source import is_test
from hippo.dream.evidence.code_search import CodeSearch
from hippo.dream.evidence.snippets import FACT, Snippet, listing
from hippo.dream.gather import SectionEvidence
from hippo.dream.proposals import CodeRequest
from hippo.dream.sections import DreamSection, sections_of
from hippo.notes.note_files import NoteFile
from hippo.text.phrases import loosely
from hippo.text.words import keywords, one_line

MOST_TOKENS, LEAST_TOKENS = 1500, 500  # of code, for one request
FILES = 8  # of those that hold a name, the ones that are listed


def second_look(
    requests: list[CodeRequest], notes: Mapping[str, NoteFile], code: CodeSearch, prompt_tokens: int, room: float
) -> list[SectionEvidence]:
    """The sections of the claims in doubt, as they now stand, with as much of what was asked for as `room` holds."""
    gathered: dict[DreamSection, SectionEvidence] = {}
    for done, request in enumerate(requests):
        sections = sections_of(notes[request.note], prompt_tokens) if request.note in notes else []
        section = next((section for section in sections if loosely(request.claim) in loosely(section.text)), None)
        if section is None or (cost := 0 if section in gathered else section.tokens) + LEAST_TOKENS > room:
            continue
        evidence, room = gathered.setdefault(section, SectionEvidence(section, [])), room - cost
        evidence.asked.append(request.claim)
        tokens = min(max(room / (len(requests) - done) * 0.8, LEAST_TOKENS), MOST_TOKENS)
        for snippet in _found(request, code):
            if snippet not in evidence.code and snippet.tokens <= tokens:
                evidence.code.append(snippet)
                tokens, room = tokens - snippet.tokens, room - snippet.tokens
    return sorted(gathered.values(), key=lambda evidence: (evidence.section.note, evidence.section.start))


def _found(request: CodeRequest, code: CodeSearch) -> Iterator[Snippet]:
    """The best first. What is sought is tried as a path, then as it is written, then as words."""
    index, checkout, sought = code.index, code.index.checkout, request.search.strip("`").removesuffix("()")
    fit = index.matches(dict.fromkeys(keywords(request.claim), 0.4) | dict.fromkeys(keywords(sought), 1.0))
    places = checkout.ending_in(sought.strip("/").removeprefix("./"))
    for place in places[:2]:
        if place in checkout.children:
            yield listing(checkout, place)
        elif place in checkout.code:
            yield from sorted(index.stretches(place), key=lambda stretch: -fit.get(stretch, 0.0))
    if places:
        return
    if uses := code.by_name.ranked(checkout.uses([sought]).get(sought, []), fit):
        files = Counter(use.path for use in uses if not (use.comment or is_test(use.path)))
        where = ", ".join(f"{path} ({count})" for path, count in files.most_common(FILES)) or "no file"
        more = " and others" if len(files) > FILES else ""
        yield Snippet(FACT, "", index.redact(f"{sought}: tests and comments aside, it is in {where}{more}"))
        first = index.starting_at(uses[0])
        yield from first[:3]
        yield from (stretch for stretch, _ in index.at(uses[1:4], 0))
        yield from first[3:] if uses[0].definition else ()
        return
    yield Snippet(FACT, "", index.redact(f"{one_line(sought, 100)}: not in the code as it is written"))
    yield from [stretch for stretch in fit if not is_test(stretch.path)][:4]
