"""The numbers in a text, normalised so that spellings of one value, such as `twelve` and `12.0`, compare equal."""

import re
import unicodedata
from collections import Counter

from hippo.text.names import identifiers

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
    """Every number that a text can be read to state: `1 500` may be one number or two, and `10k` is also 10000."""
    text = _in_digits(unicodedata.normalize("NFKC", text).casefold())
    joined = _ungrouped(text)
    found = {_canonical(number) for number in _NUMBER.findall(joined)}
    found |= {part for group in _GROUPED.findall(text) if " " in group for part in group.split()}
    found |= {str(round(float(number) * _SCALES[scale])) for number, scale in _SCALED.findall(joined)}
    found |= {number[:-3] for number in found if re.fullmatch(r"\d+:\d\d:00", number)}
    found |= {number.partition(":")[2] for number in found if re.fullmatch(r"\d+\.[\d.]+:\d+", number)}  # a port
    return found


def stated(text: str) -> set[str]:
    """The numbers and the identifiers in a text."""
    return {*numbers(text), *identifiers(text)}
