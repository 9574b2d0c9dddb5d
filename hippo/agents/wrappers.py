"""Cutting injected text out of what a person typed. Only known tags go: people do start prompts with `<div>`."""

import re

HIPPO_TAG = "hippo-memory"  # what hooks and MCP tools wrap their text in, so that it is never found again
_ANSI = re.compile(r"\x1b(?:\[[0-?]{0,60}[ -/]{0,4}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-B])")
_UNWRAPPED = re.compile(r'</?(?:pasted_content(?: id="[^"]{0,80}")?|persisted-output|tool_use_error)>')


def cut(text: str, *tags: str) -> str:
    """Remove each tag's spans. An unclosed one counts only at the start of a line, so that a mere mention stays."""
    for tag in tags:
        if f"<{tag}" not in text:
            continue
        kept, at, closing = [], 0, f"</{tag}>"
        last_close, close = text.rfind(closing), -1
        for opening in re.finditer(rf"<{tag}(?: [^<>]{{0,300}})?>", text):
            start = opening.start()
            if start < at or text[start - 1 : start] == "`":
                continue
            if start < last_close:
                close = close if close > start else text.index(closing, start)
                if text[start - 1 : start] == " " and text.find(f"<{tag}>", opening.end(), close) >= 0:
                    continue  # a mention in mid-sentence: the closing tag belongs to a later span
                kept.append(text[at:start])
                at = close + len(closing)
            elif text[start - 1 : start] in ("", "\n") and (start or text[opening.end() :][:1] != " "):
                kept.append(text[at:start])
                at = len(text)
        text = "".join([*kept, text[at:]]).strip()
    return text


def inside(text: str, tag: str) -> str:
    """What the first span of a tag holds."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def unwrap(text: str) -> str:
    return _UNWRAPPED.sub("", text).strip() if "<" in text and _UNWRAPPED.search(text) else text


def without_colour(text: str) -> str:
    """Colour codes would glue themselves to words, and could split a secret."""
    return _ANSI.sub("", text) if "\x1b" in text else text
