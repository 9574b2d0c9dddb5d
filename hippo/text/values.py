"""The numbers and identifiers in a text, spelt so that honest variants of one value compare equal."""

import re
import unicodedata
from collections import Counter

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELT = {word: at for at, word in enumerate(_SMALL.split())}
_SPELT |= {word: 20 + 10 * at for at, word in enumerate(_TENS.split())}
_SCALES = {"k": 1e3, "hundred": 100, "thousand": 1e3, "m": 1e6, "million": 1e6, "billion": 1e9}
_NUMBER_WORD = re.compile(rf"\b({'|'.join(_SPELT)})(?:(?<=ty)[- ]({'|'.join(_SMALL.split()[1:10])}))?\b")
_NUMBER = re.compile(r"\d+(?:[.:]\d+)*")
_GROUPED = re.compile(r"(?<![\d.:])\d{1,3}(?:[,_' ]\d{3})+(?!\d)")
_SCALED = re.compile(rf"(?<![\d.])(\d{{1,12}}(?:\.\d{{1,6}})?) ?({'|'.join(_SCALES)})\b")
_CODE = re.compile(r"`([^`]+)`")
_WORD = re.compile(r"(?<![\w-])--?[^\W\d][\w-]*|\w+(?:(?:[-./@]|::|://)\w+)*")
_SHAPED = re.compile(r"^-|_|[^\W\d]{2}\.\w|@|:|/.*/|[a-z][A-Z]|[A-Z]{2}|^[^\W\d].*\d|^\d+[^\W\d]+\d")
_OPENING = re.compile(r"""(?:^|[.!?]\s)[\s>*_+#("'\[-]*$""")
_PLAIN = str.maketrans("‘’‚‛′“”„″‐‑–—−", "'''''\"\"\"\"-----")


def loosely(text: str) -> str:
    """Text without what a model changes when it copies: spacing, case, emphasis, and kinds of quotes and dashes."""
    plain = unicodedata.normalize("NFKC", text).translate(_PLAIN).casefold()
    return " ".join(re.sub("[`*'\"]", "", plain).split())


def _canonical(number: str) -> str:
    if re.fullmatch(r"\d+\.0+", number):
        number = number.partition(".")[0]
    return re.sub(r"^0+(?=\d)", "", number)


def _in_digits(text: str) -> str:
    def digits(found: re.Match[str]) -> str:
        return str(_SPELT[found[1]] + _SPELT.get(found[2], 0))

    return _NUMBER_WORD.sub(digits, text)


def _ungrouped(text: str) -> str:
    return _GROUPED.sub(lambda found: re.sub(r"\D", "", found[0]), text)


def numbers(text: str) -> Counter[str]:
    """The numbers that a claim states. "One" is left out, as it is seldom a figure."""
    text = _in_digits(re.sub(r"(?<!ty[- ])\bone\b", "", unicodedata.normalize("NFKC", text).casefold()))
    return Counter(map(_canonical, _NUMBER.findall(_ungrouped(text))))


def readings(text: str) -> set[str]:
    """Every number that evidence can be read to state: `1,500` may be one number or two, and `10k` is 10000."""
    text = _in_digits(unicodedata.normalize("NFKC", text).casefold())
    joined = _ungrouped(text)
    found = {_canonical(number) for number in _NUMBER.findall(joined)}
    found |= {part for group in _GROUPED.findall(text) if " " in group for part in group.split()}
    found |= {str(round(float(number) * _SCALES[scale])) for number, scale in _SCALED.findall(joined)}
    found |= {number[:-3] for number in found if re.fullmatch(r"\d+:\d\d:00", number)}
    found |= {number.partition(":")[2] for number in found if re.fullmatch(r"\d+\.[\d.]+:\d+", number)}  # a port
    return found


def identifiers(text: str) -> set[str]:
    """Words in code spans, and words shaped like code, in lower case."""
    coded = [word for span in _CODE.findall(text) for word in _WORD.findall(span)]
    shaped = [word for word in _WORD.findall(text) if _SHAPED.search(word)]
    # A figure with its unit, such as 32MiB, is checked as a number.
    return {word.casefold() for word in coded + shaped if not re.fullmatch(r"[\d_.-]+(-?[^\W\d_]+)?", word)}


def stated(text: str) -> set[str]:
    return {*numbers(text), *identifiers(text)}


def names(text: str) -> set[str]:
    """Capitalised words that open no sentence, in lower case."""
    return {
        word[0].casefold()
        for word in re.finditer(r"\b[A-Z][a-z]+\b", text)
        if not _OPENING.search(text[max(0, word.start() - 12) : word.start()])
    }


def mentions(text: str, word: str) -> bool:
    """Whether a text in lower case has the word whole, a plural and the figure before a unit aside."""
    bare = re.sub(r"^v(?=\d)", "", word)
    before = "v?" if bare[:1].isdigit() else ""
    return re.search(rf"(?<![^\W\d])(?<!_){before}{re.escape(bare)}s?(?!\w)", text) is not None
