"""Names that git's history cannot speak for. Most are examples, so each needs a sign that the note means this code."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

from hippo.checkout.source import is_test
from hippo.checkout.tracked import Checkout, Use
from hippo.stale.mentions import FENCE, PATH, SPAN, WORD, Mention, is_shaped
from hippo.text.markdown import Span
from hippo.text.words import spell_out

MIN_LISTED = 3  # real names in a list, before one that is not real stands out
MIN_DECLARED = 2
NEAR_SPELLING = 92  # of 100
_TYPE = re.compile(r"\b(?:type|class|struct|interface|enum|trait) $")
_DERIVED = re.compile(r"\b(?:extends|implements)\b|\bclass \w+\(\w")
_STAND_INS = {"my", "your", "foo", "bar", "baz", "foobar", "example", "sample", "xxx"}
_STYLES = (r"[A-Z\d_]+", r"[a-z\d_]+", r"[a-z]\w+", r"\w+", r".*")  # UPPER_CASE, snake_case, camelCase, Pascal, others


class Guesses:
    """For one note. Each method returns why a name looks stale, or "" if nothing shows that it is."""

    def __init__(self, checkout: Checkout, uses: Mapping[str, list[Use]], mentions: list[Mention]) -> None:
        self._checkout = checkout
        self._uses = uses
        self._mentions = mentions

    def word(self, mention: Mention) -> str:
        name = mention.name
        if mention.example or mention.owner or name in self._uses or not is_shaped(name) or _is_stand_in(name):
            return ""
        if _is_declared(mention) and self._declares_real_types(mention.heading):
            return "the code declares the names around it, but not this one"
        file = self._files_named.get(mention.claim)
        if file and mention.setting == SPAN and mention.phrase.partition("(")[0] == name:
            return f"it is not in {file}, nor anywhere else in the code"
        if mention.listed and self._among_real_names(mention) and not self._is_spelt_otherwise(name):
            return "the code has the names listed with it, but not this one"
        return ""

    def path(self, path: str) -> str:
        """A path that never was, though its folder is there."""
        from rapidfuzz import fuzz, process

        checkout, (folder, name) = self._checkout, posixpath.split(path)
        folders = checkout.ending_in(folder) if folder else [""]
        siblings = sorted(child.rstrip("/") for known in folders for child in checkout.children.get(known, ()))
        near = process.extractOne(name, siblings, scorer=fuzz.ratio, processor=str.lower, score_cutoff=NEAR_SPELLING)
        places = [posixpath.join(known, name + end) for known in folders for end in ("", "/")]
        is_placeholder = name.partition(".")[0].isupper() or _is_stand_in(name)
        if not (near or ("/" in folder and siblings and not is_placeholder)) or checkout.ignored(places):
            return ""
        if near:
            return f"there is no such file, but there is {posixpath.join(folder, near[0])}"
        return f"{folders[0]}/ has no {name}"

    def elsewhere(self, path: str) -> str:
        """A path that starts in a real folder, and ends in the name of a file that only another folder has."""
        checkout, (folder, name) = self._checkout, posixpath.split(path)
        namesakes = checkout.ending_in(name)
        if folder.partition("/")[0] not in checkout.children.keys() - {""} or len(namesakes) != 1:
            return ""
        if namesakes[0] not in checkout.code or is_test(namesakes[0]) != is_test(path) or checkout.ignored([path]):
            return ""
        return f"there is no such file, but there is {namesakes[0]}"

    def _declares_real_types(self, heading: str) -> bool:
        beside = {mention.name for mention in self._mentions if mention.heading == heading and is_shaped(mention.name)}
        return sum(any(use.definition for use in self._uses.get(name, ())) for name in beside) >= MIN_DECLARED

    def _among_real_names(self, mention: Mention) -> bool:
        names = self._lists[mention.heading, _style(mention.name)]
        real = [name for name in names if any(not is_test(use.path) for use in self._uses.get(name, ()))]
        return len(real) >= max(MIN_LISTED, len(names) / 2)

    def _is_spelt_otherwise(self, name: str) -> bool:
        """Code may derive `max_size` from `maxSize`, or `KILN_MAX_SIZE` from either."""
        words = spell_out(name).split()
        words = words[1:] if name.isupper() and len(words) > 1 else words
        forms = {glue.join(words) for glue in ("", "_", "-", ".")}
        return any(form in text for text in map(str.lower, self._checkout.code.values()) for form in forms)

    @cached_property
    def _lists(self) -> dict[tuple[str, str], set[str]]:
        """By heading and style of spelling, the names that are listed."""
        lists = defaultdict(set)
        for mention in self._mentions:
            if mention.listed and mention.kind == WORD and is_shaped(mention.name) and not mention.past:
                lists[mention.heading, _style(mention.name)].add(mention.name)
        return lists

    @cached_property
    def _files_named(self) -> dict[Span, str]:
        """By claim, a file of code that the claim names."""
        return {
            mention.claim: mention.name
            for mention in self._mentions
            if mention.kind == PATH and self._checkout.code.keys() & self._checkout.ending_in(mention.name)
        }


def _style(name: str) -> str:
    return next(style for style in _STYLES if re.fullmatch(style, name))


def _is_stand_in(name: str) -> bool:
    return not _STAND_INS.isdisjoint(spell_out(name).split())


def _is_declared(mention: Mention) -> bool:
    """A class that is derived from another shows readers how to write their own."""
    before = mention.phrase.partition(mention.name)[0]
    return mention.setting == FENCE and bool(_TYPE.search(before)) and not _DERIVED.search(mention.phrase)
