"""The tags around injected text: putting hippo's own on, and cutting such text out of a message.

Only known tags are cut, as people do start prompts with `<div>`.
"""

import re

from hippo.text.words import printable

HIPPO_TAG = "hippo-memory"  # what hooks and MCP tools wrap their text in, so that it is never found again
# Opens the reason for which a command is stopped. Transcripts are read by it, so it must not change.
STOP_HEADING = "hippo stopped this command before it ran, as a reminder from this project's notes:"
_LOOKALIKE = rf"(?i)<(?=\s*+/?\s*+{HIPPO_TAG})"


def wrap(text: str) -> str:
    """A text inside hippo's tag, ready to hand to an agent. Nothing in it can close the tag, or open another."""
    return f"<{HIPPO_TAG}>\n{re.sub(_LOOKALIKE, '&lt;', printable(text))}\n</{HIPPO_TAG}>"


def is_stop(result: str) -> bool:
    """Whether a tool's result is a guard's reason for stopping it, which agents quote after a few words of theirs."""
    return STOP_HEADING in result and bool(re.search(rf"{HIPPO_TAG}(?:>|&gt;)\n{STOP_HEADING}\n", result))


def cut(text: str, *tags: str, unclosed: bool = False) -> str:
    """Remove these tags and their content from a prompt. A tag given as `"file name"` matches `<file name=...>`.

    With `unclosed`, a tag on a line of its own that nothing closes takes the rest with it, unless a paste or
    a code fence ends after it.
    """
    for tag in tags:
        if f"<{tag}" not in text:
            continue
        kept = []
        at = 0
        closing = f"</{tag.partition(' ')[0]}>"
        last_close = text.rfind(closing)
        close = -1
        paste_end = max(text.rfind("</pasted_content"), text.rfind("\n```"))
        for opening in re.finditer(rf"<{tag}(?:[ =][^<>]{{0,1000}})?>", text):
            start, end = opening.span()
            if start < at or text[start - 1 : start] == "`":
                continue
            if start < last_close:
                close = close if close > start else text.index(closing, start)
                if text[start - 1 : start] == " " and text.find(f"<{tag}>", end, close) >= 0:
                    continue  # a mention in mid-sentence: the closing tag belongs to a later span
                kept.append(text[at:start])
                at = close + len(closing)
            elif unclosed and start > paste_end and {text[start - 1 : start], text[end : end + 1]} <= {"", "\n"}:
                kept.append(text[at:start])
                at = len(text)
        text = "".join([*kept, text[at:]]).strip()
    return text


def cut_closed(text: str, tag: str) -> str:
    """Remove only whole spans, each from the last opening before its end. A tool may print anything, tags included."""
    opening = f"<{tag}>"
    closing = f"</{tag}>"
    if closing not in text:
        return text
    *parts, last = text.split(closing)
    kept = []
    for part in parts:
        before, found, span = part.rpartition(opening)
        # An opening in mid-line whose closing is on a later line is likely source code that mentions both tags.
        injected = found and (before[-1:] in ("", "\n") or span.startswith("\n") or "\n" not in span)
        kept.append(before if injected else part + closing)
    return "".join([*kept, last]).strip()


def inside(text: str, tag: str) -> str:
    """What the first span of a tag holds."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def unwrap(text: str, *tags: str) -> str:
    """Remove the tags, and keep what they hold."""
    if "<" not in text:
        return text
    bare, count = re.subn(rf'</?(?:{"|".join(tags)})(?: [\w-]+="[^"]{{0,300}}"){{0,9}}>', "", text)
    return bare.strip() if count else text
