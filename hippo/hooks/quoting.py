"""The tag around all that hippo hands an agent. Ingest cuts it out, so hippo never finds its own words again."""

import re

from hippo.agents.wrappers import HIPPO_TAG
from hippo.text.words import printable

_LOOKALIKE = re.compile(rf"<(?=\s*+/?\s*+{HIPPO_TAG})", re.IGNORECASE)


def wrap(text: str) -> str:
    """No note or turn inside can close the tag, or open another."""
    return f"<{HIPPO_TAG}>\n{_LOOKALIKE.sub('&lt;', printable(text))}\n</{HIPPO_TAG}>"
