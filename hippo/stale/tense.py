"""Telling, by its English words, whether a page or a sentence speaks of this repository as it is today."""

import re

from hippo.notes.instructions import is_instruction_file
from hippo.notes.note_files import NoteFile

MEANT = re.compile(r"(?im)(?:<!--|\{/\*|^ *\.\.)\s*hippo:\s*meant\b.*")  # in Markdown, MDX or reStructuredText
PAST = re.compile(
    r"(?i)\b(?:formerly|previous(?:ly)?|originally|(?<!is )(?<!are )(?<!be )used to|no longer|any ?more|renamed"
    r"|replaced|deprecated|obsolete|superseded|retired|legacy|historical\w*|moved (?:from|to)|migrated|was|were|had"
    r"|(?:removed|deleted|dropped)(?! [a-z]{3,}[^is]s\b)|gone"  # "deleted files" tells of no change
    r"|unsupported|discontinued|(?:until|before|prior to) (?:version )?\S*\d)\b|^\W*\[x\]"
)
# A sentence that goes on about the one before it, as in "`fire`. This has been removed."
GOES_ON = re.compile(r"(?i)[\s>*_(:-]*((?:this|it|these|they|both|removed|deprecated|no longer)\b[^.`]{0,120})")
OLD = re.compile(r"(?i)\b(?:old|former)\b|\| *before *\|")  # in what opens a list or a table
# These rule out only the names that follow them.
AGAINST = re.compile(
    r"(?i)\b(?:instead of|rather than|replaces|there (?:is|are) no|(?:do(?:es)?(?: not|n't)|never) \w+|avoid"
    r"|old(?:er)?|former|(?<=, )not|(?:remove|delete|rename|replace|drop|move)(?=(?: the)? [`*]))\b"
)
DENIAL = re.compile(r"(?i)\b(?:no|not|never|neither|without)\b|n't\b")
PAST_HEADING = re.compile(
    r"(?i)\b(?:(?<!git )history$|changelog|release notes|what's new|migrat\w+ (?:from|to|guide)|migration$|upgrad\w+"
    r"|removed|deprecat\w+|breaking changes?|legacy|alternatives|decisions? (?:made|log)|proposed|redesign)\b"
    r"|^(?:version |v)?\[?\d+\.\d+\.[\dx]|^(?:design|plan|proposal|spec|rfc):|^decisions$"
)
EXAMPLE = re.compile(
    r"(?i)\b(?:e\.g\b|examples?\b|for instance|such as|like\b|say\b|suppose|creat(?:e|ing)\b|will\b|would|could"
    r"|your\b(?! (?:console|terminal|shell|machine|editor|browser|changes))"
    r"|might|planned|future|todo|propos|optional|generate|(?:file|folder|directory) (?:called|named))"
)
_RECORD_WORDS = (
    r"adrs?|decisions?|decision-records|rfcs?|post-?mortems?|incidents?|change(?:logs?|s|sets?)|history|news|blogs?|posts"
    r"|release-notes|releases|announc\w+|archived?s?|plans?|proposals?|audits?|research|brainstorms?|retros?|phases"
    r"|milestones|todos?|roadmap|deprecated|versioned_docs|updates"
    r"|(?:migrat(?:ion|ing)|upgrad(?:e|ing))(?:[_-](?:to|from)[_-][\w.-]+?)?"
    r"|20\d\d-?\d\d(?:-?\d\d)?|v\d+(?:\.[\dx]+)+|(?<=/)v\d+(?=/)"
)
_RECORD_PATH = re.compile(
    rf"(?i)(?:^|[/._ -])(?:{_RECORD_WORDS})(?:[_-]guides?)?(?:/|\.\w+$)"
    r"|(?:^|/)(?:20\d\d-?\d\d|adr[\W\d]|rfc[\W\d]|announc)"
    r"|(?-i:Proposal|Plan|Audit)\.\w+$"
)
_RECORD_MARKS = re.compile(
    r"(?im)^(?:kind|type):\s*[\"']?(?:decision|adr|plan)\b|^#+ (?:consequences\s*$|ADR\b)"
    r"|^# .*\b(?:plan|proposal|audit)\s*$|^[ >*_-]+(?:date|completed)[*_]*:"
    r"|^[ >*_-]*status[*_]*:\W*(?:proposed|draft|accepted|implemented|completed?|done|superseded|archived|resolved)"
    r"|\b(?:this (?:page|guide|doc\w*)|content below) (?:is|has been) (?:now )?"
    r"(?:deprecated|outdated|out of date|obsolete|archived|historical|no longer)"
)


def is_record(note: NoteFile) -> bool:
    """Whether a page holds what was so, or was planned, on some day: a decision, a changelog, a plan or an archive."""
    if not (_RECORD_PATH.search(note.path) or _RECORD_MARKS.search(note.text)):
        return False
    # Only its path or its frontmatter can make a page a rule, and a long changelog takes seconds to parse.
    return not (is_instruction_file(note.path) or (note.body_start and note.instructs))


def is_about_this_code(note: NoteFile) -> bool:
    """Whether a note instructs those who work here. A guide, and even a skill, may speak of its reader's project."""
    return note.instructs and not is_in_skill(note)


def is_in_skill(note: NoteFile) -> bool:
    """Whether a page is part of a skill, which is often another project's work."""
    return "/skills/" in f"/{note.path}" or note.path.endswith("SKILL.md")
