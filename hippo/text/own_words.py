"""The part of a prompt that its author typed, as opposed to what they pasted."""

import re
from collections import Counter

from hippo.text.spans import sentences

GAP = "[…]"  # stands for what is left out
COMMAND_WORDS = 8  # one fenced line of up to this many is most likely a command, and part of the request
TYPED_LINES = 12  # a longer run of lines is taken for a paste, unless it is a list
END_CHARS = 8000  # of a huge prompt, only so much of each end is looked at
LONG_PROMPT = 1500  # few people type more, so the middle of a longer prompt is taken for a paste
RULE_CUE = re.compile(
    r"\b(always|never|from now on|going forward|in (the )?future|next time|every time|whenever|remember|by default"
    r"|prefer|we (do not|don['’]?t|only|use)|(please|pls) (do not|don['’]?t)|stop \w+ing|as a rule|convention"
    r"|make sure|told you|note (this|that)|(agents|claude|gemini)\.md)\b|^(no\W+)?(do not|don['’]?t)\b",
    re.IGNORECASE,
)
_FENCED = re.compile(r'(?P<fence>`{3,}+|~{3,}+|"{3})(?:[\w+-]*+\n)?(?P<held>.*?)(?:(?P=fence)|\Z)', re.DOTALL)
_TAGGED = re.compile(r"^[ \t]*+<([A-Za-z][\w-]{0,40})(?: [^<>]{0,300})?>.*?</\1>", re.DOTALL | re.MULTILINE)
_LIST_ITEM = re.compile(r"\s*(?:[-*]|\d+[.)]) ")
_PASTED_LINE = re.compile(
    r"""^(?:\t|\ {4})(?!\s*(?:[-*]|\d+[.)])\ )  # indented, but no item of a list
    | ^\s*(?:>|[$%❯]\ |[=#-]{3}|\[[A-Z][\w\ .]{1,30}\]\ |[┃│├└╭╰┌⎿⏺●•✓✗|{}+]|//|@@|at\ \S+\ ?\(|File\ "|Traceback\b)
    | ^\W*(?:\d{4}-\d\d-\d\d[T\ ]|[A-Z][a-z]{2}\ +\d+\ )?\d\d:\d\d:\d\d  # a line of a log
    | ^\W*(?:ERROR|WARN|WARNING|INFO|DEBUG|FAIL|FAILED|PASS|PASSED|npm\ ERR|\w*(?:Error|Exception):|fatal:|remote:)
    | ^\s*\S+\.\w+:\d+(?::\d+)?:\  # a compiler's complaint
    | [{};]\s*$""",
    re.VERBOSE,
)
_PERSONAL = re.compile(r"\b(I|i|we|We|us|our|me|my|[Yy]our?|[Pp]lease|[Ll]et['’]?s)\b|\?")
_GAPS = re.compile(rf"(?:{re.escape(GAP)}\s*)+")
_LONG_WORD = re.compile(r"(\S{48})\S{12,}")
_CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)
_REPEATS = 3  # this many lines that start alike are taken for a log


def own_words(prompt: str) -> str:
    """What was typed in a prompt, on one line, with `GAP` in place of each paste."""
    text = _FENCED.sub(_command_or_gap, prompt)
    if len(text) > 2 * END_CHARS:
        text = f"{text[:END_CHARS]}\n{text[-END_CHARS:]}"
    lines = _TAGGED.sub(GAP, text).strip().split("\n")
    if len(lines) > 1:
        lines = [GAP if _is_pasted(line) else line for line in lines]
    blocks = [_without_run(block) for block in re.split(r"\n\s*\n", "\n".join(lines))]
    if len(blocks) > 2 and sum(map(len, blocks)) > LONG_PROMPT:
        blocks = [blocks[0], GAP, blocks[-1]]
    return " ".join(_GAPS.sub(f"{GAP} ", " ".join(blocks)).split())


def _command_or_gap(fenced: re.Match[str]) -> str:
    held = fenced["held"].strip()
    is_command = 0 < len(held.split()) <= COMMAND_WORDS and "\n" not in held and not held.endswith((".", "!"))
    return f"`{held}`" if is_command else f" {GAP} "


def _without_run(block: str) -> str:
    """The block, or if it is long and not a list, `GAP` between its first and last lines where those sound typed."""
    lines = _GAPS.sub(f"{GAP}\n", block).strip().split("\n")
    if sum(line != GAP and not _LIST_ITEM.match(line) for line in lines) <= TYPED_LINES:
        return "\n".join(lines)
    first, last = (line if _sounds_typed(line) or line.endswith(":") else "" for line in (lines[0], lines[-1]))
    return f"{first} {GAP} {last}"


def _sounds_typed(text: str) -> bool:
    return bool(RULE_CUE.search(text) or _PERSONAL.search(text))


def _is_pasted(line: str) -> bool:
    packed = "".join(line.split())
    mostly_signs = len(packed) > 20 and sum(map(str.isalpha, packed)) * 5 < len(packed) * 3
    return mostly_signs or bool(_PASTED_LINE.search(line))


def shortened(words: str, limit: int) -> str:
    """The text cut to about `limit` characters: twice that if it sounds like a rule, half if it sounds pasted.

    Sentences that sound like a rule are kept first, and then those that sound like a person.
    """
    words = _LONG_WORD.sub(rf"\1{GAP}", words)
    if RULE_CUE.search(words):  # rules are rare and are what callers look for, so they get more room
        limit *= 2
    if len(words) <= limit:
        return words
    parts = [words[start:end] for start, end in sentences(words, 0, len(words))]
    if not _sounds_typed(words):  # most likely a tool's report, pasted whole
        limit //= 2
    kept, room = [GAP] * len(parts), limit

    def rank(at: int) -> tuple[bool, bool, bool]:
        return not RULE_CUE.search(parts[at]), not _PERSONAL.search(parts[at]), 0 < at < len(parts) - 1

    for at in sorted(range(len(parts)), key=rank):
        if len(parts[at]) <= room:
            kept[at] = parts[at]
        elif room >= limit // 2:
            kept[at] = _cut(parts[at], room)
        else:
            continue
        room -= len(kept[at])
    return _GAPS.sub(f"{GAP} ", " ".join(kept)).strip()


def _cut(sentence: str, limit: int) -> str:
    """A sentence cut to about `limit` characters: its start, or the part around words that sound like a rule."""
    cue = RULE_CUE.search(sentence)
    if cue and cue.start() > limit // 2:
        sentence = f"{GAP} {sentence[cue.start() - limit // 4 :].split(' ', 1)[-1]}"
    return sentence if len(sentence) <= limit else f"{sentence[:limit].rsplit(' ', 1)[0]} {GAP}"


def typed_and_pasted(prompt: str) -> tuple[list[str], list[str]]:
    """The lines of a prompt that were typed, and those that were pasted, each once."""
    fenced = [line for block in _CODE_BLOCK.findall(prompt) for line in block.split("\n")[1:-1]]
    lines = [line for line in _CODE_BLOCK.sub("", prompt).split("\n") if line.strip()]
    if len(lines) == 1 and not fenced:
        return lines, []
    openings = Counter(map(_opening, lines))
    typed: dict[str, None] = {}
    pasted = dict.fromkeys(fenced)
    for line in lines:
        is_typed = openings[_opening(line)] < _REPEATS and not _is_pasted(line)
        (typed if is_typed else pasted)[line.strip()] = None
    return list(typed), list(pasted)


def _opening(line: str) -> str:
    return re.sub(r"\d+", "0", " ".join(line[:80].split()[:3]))
