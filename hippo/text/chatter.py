"""Telling a word of assent or thanks from a prompt that asks for something."""

from hippo.text.words import keywords, tokens

_CHATTER = frozenset(
    """ahead alright awesome bye carry cheers continue cool done fine go going good got great hello hey hi keep lgtm
    look looks lot makes morning much next nice no nope now ok okay perfect proceed right sense sounds stop sure thank
    thanks thx try wait work worked works y yeah yep yes""".split()
)
_ASKING = frozenset(("how", "why", "where"))  # too common to be keywords, yet "why is that?" is a question


def is_chatter(prompt: str) -> bool:
    return len(prompt) < 1000 and _CHATTER.issuperset(keywords(prompt).values()) and _ASKING.isdisjoint(tokens(prompt))
