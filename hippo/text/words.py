"""What counts as a word, for turns, notes and queries alike."""

import re
import unicodedata
from collections.abc import Callable, Sequence, Set
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from hippo.system.light import late_pattern

if TYPE_CHECKING:
    from tantivy import TextAnalyzer

MAX_QUERY_CHARS = 100_000
Styled = Callable[[str, str], str]  # a text and the name of a style, such as "dim", to printable text

# Thai, kana, Han and Hangul: spaces do not end their words, so each character is indexed alone.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff"
_FOREIGN = late_pattern("[^\x00-\x7f][^\x00-\x7f]*")
_ANSI = r"\x1b(?:\[[0-?]{0,60}[ -/]{0,4}[@-~]|\][^\x07\x1b]{0,2000}(?:\x07|\x1b\\)|[()][0-9A-B])"
_CONTROL = late_pattern("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Each byte as `A` for a capital, `a` for a small letter or digit, else a space.
_SHAPE_OF = dict.fromkeys(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"A")
_SHAPE_OF |= dict.fromkeys(b"abcdefghijklmnopqrstuvwxyz0123456789", b"a")
_SHAPES = b"".join(_SHAPE_OF.get(byte, b" ") for byte in range(256))
_PART = late_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")

STOP_WORDS = frozenset(
    """a about after again all also am an and any are aren as at be because been before being both but by can could d
    did didn do does doesn doing don during each for from had has have having he her here hers him his how i if in into
    is isn it its just let ll m me my of on or our ours please re s she should so some such t than that the their theirs
    them then there these they this those through to too us ve very was wasn we were what when where which while who
    whom whose why will with would you your yours""".split()
)


@cache
def analyzer(*, stem: bool = True) -> "TextAnalyzer":
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    builder = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(130)).filter(Filter.lowercase())
    return (builder.filter(Filter.stemmer("english")) if stem else builder).build()


@cache
def _unspaced() -> re.Pattern[str]:
    return re.compile(f"([{_UNSPACED}])")


def is_unspaced(word: str) -> bool:
    return not word.isascii() and _unspaced().fullmatch(word) is not None


@lru_cache(maxsize=4096)
def _fold_run(run: str) -> str:
    # Symbols go first, or a sign such as the trade mark would become letters of the word before it.
    run = "".join(" " if unicodedata.category(character)[0] in "SP" else character for character in run)
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", run).casefold())
    bare = unicodedata.normalize("NFC", bare).translate({0xF8: "o", 0x142: "l", 0x131: "i", 0x111: "d"})
    return bare if bare.isascii() else _unspaced().sub(r" \1 ", bare)


def fold(text: str) -> str:
    """Text without accents or width variants, and with unspaced scripts spaced out."""
    return text if text.isascii() else _FOREIGN.sub(lambda run: _fold_run(run[0]), text)


def without_colour(text: str) -> str:
    """Text without ANSI escape codes, which would stick to words and could hide a secret from redaction."""
    return re.sub(_ANSI, "", text) if "\x1b" in text else text


def camel_parts(text: str) -> str:
    """The parts of a text's camelCase words. Searching a map of its capitals is 3 times as fast as a regex."""
    shape = text.encode("ascii", "replace").translate(_SHAPES) + b" "
    words = {}
    # `find` skips ahead by a pattern's last byte and `rfind` by its first, so each is given the rare capital.
    at = shape.find(b"aA")
    while at >= 0:
        end = shape.find(32, at)
        words[text[shape.rfind(32, 0, at) + 1 : end]] = True
        at = shape.find(b"aA", end)
    at = shape.rfind(b"AAaa")
    while at >= 0:
        start = shape.rfind(32, 0, at) + 1
        words[text[start : shape.find(32, at)]] = True
        at = shape.rfind(b"AAaa", 0, start)
    return " ".join(map(_split_camel, words))


@lru_cache(maxsize=1 << 15)
def _split_camel(word: str) -> str:
    # Anything longer is encoded data.
    return " ".join(_PART.findall(word)) if len(word) <= 64 else ""


def spell_out(name: str) -> str:
    """An identifier or path as plain words, which is how an encoder understands it best."""
    words = re.findall(r"[^\W_]+", name)
    return " ".join(part.lower() for word in words for part in (_PART.findall(word) if word.isascii() else [word]))


def squeezed(line: str) -> str:
    """A line with its spacing made plain, so that it stays the same when it is indented or aligned anew."""
    return " ".join(line.lstrip("\ufeff").split())


def tokens(text: str) -> list[str]:
    """Every word in order, folded and in lower case."""
    return analyzer(stem=False).analyze(fold(text))


def stems(text: str) -> list[str]:
    """One stem for each of `tokens`."""
    return analyzer().analyze(fold(text))


def keywords(text: str) -> dict[str, str]:
    """The terms worth searching for, each with a word that gave it. Unspaced scripts give pairs, as `"a b"`."""
    text = f"{text} . {camel_parts(text)}"
    words = tokens(text)
    found: dict[str, str] = {}
    for at, (word, stem) in enumerate(zip(words, stems(text), strict=True)):
        if is_unspaced(word):
            if at + 1 < len(words) and is_unspaced(words[at + 1]):
                found[f"{word} {words[at + 1]}"] = word + words[at + 1]
            elif not (at and is_unspaced(words[at - 1])):
                found[word] = word
        elif word not in STOP_WORDS:
            found.setdefault(stem, word)
    return found


def word_overlap(ours: Set[str], theirs: Set[str]) -> float:
    """Dice's coefficient: 1 for the same words, and 0 for none in common."""
    return 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)


def well_formed(text: str) -> str:
    """Text without lone surrogates, which nothing downstream can encode."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def plain_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Text with control characters replaced, so that it is safe to print in a terminal."""
    return _CONTROL.sub("\ufffd", plain_lines(text))


def unstyled(text: str, style: str) -> str:
    return printable(text)


def one_line(text: str, limit: int = 100) -> str:
    line = " ".join(text[: limit * 20].split())
    return printable(line if len(line) <= limit else line[: limit - 1].rstrip() + "…")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most} more" if len(names) > most else listed
