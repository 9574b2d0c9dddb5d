"""A hit as the terminal and MCP show it: where it is, and the few words that show why it matched."""

import os
import re
from collections.abc import Callable

from hippo.history.recall.hit import Hit
from hippo.text.phrases import unquote
from hippo.text.words import Styled, one_line, printable, spell_out, stems, unstyled
from hippo.times import minute

SNIPPET_CHARS = 280


def hit_text(hit: Hit, query: str, *, styled: Styled = unstyled) -> str:
    turn = hit.turn
    about = "  ".join([one_line(os.path.basename(turn.project)) or "-", minute(turn.time), turn.speaker])
    words = _snippet(hit, query, SNIPPET_CHARS, lambda match: styled(match, "match"))
    return f"{styled(turn.address, 'cyan')}  {styled(about, 'dim')}\n    {words}"


def _snippet(hit: Hit, query: str, width: int, mark: Callable[[str], str]) -> str:
    """One printable line around the densest matches, with each of them passed through `mark`."""
    line = printable(" ".join(hit.text.split()))
    quoted = (
        re.search(re.escape(" ".join(unquote(query).split())[:width]), line, re.IGNORECASE) if hit.score >= 1 else None
    )
    if quoted:
        matches = [quoted.span()]
    else:
        wanted = {stem for term in hit.terms for stem in term.split()}
        words = re.finditer(r"[^\W_]+", line)
        matches = [word.span() for word in words if wanted.intersection(stems(f"{word[0]} {spell_out(word[0])}"))]
    anchor = max(
        matches, key=lambda at: sum(at[0] <= other[0] < at[0] + width * 3 // 4 for other in matches), default=(0, 0)
    )
    start = max(0, min(anchor[0] - width // 5, len(line) - width))
    if start:
        start = max(start, line.find(" ", start, anchor[0]) + 1)
    end = min(len(line), max(start + width, anchor[1]))
    pieces, at = ["…" if start else ""], start
    for first, last in matches:
        if start <= first and last <= end:
            pieces += [line[at:first], mark(line[first:last])]
            at = last
    return "".join([*pieces, line[at:end], "…" if end < len(line) else ""])
