"""The table of the kinds of item that can wait for a person."""

from hippo.review import lessons, renames, replacements
from hippo.review.items import Kind

KINDS: dict[str, Kind] = {
    "correction": replacements.draft,
    "rename": renames.draft,
    "removal": replacements.draft,
    "rewrite": replacements.draft,
    lessons.LESSON: lessons.draft,
}
