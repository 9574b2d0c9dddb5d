"""Times are milliseconds since the epoch inside hippo, and ISO 8601 in UTC outside."""

import re
import time as clock
from datetime import UTC, date, datetime, timedelta

SECOND = 1000
DAY = 86_400_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_LAST = 253_402_300_799_999
# Only spellings that cannot be misread: 01/02/2026 is not among them.
_SPELLINGS = ("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d %B %Y", "%d %b %Y", "%d-%b-%Y", "%B %d %Y", "%b %d %Y")


def now() -> int:
    return int(clock.time() * 1000)


def parse_time(value: object) -> int | None:
    """A time in any unambiguous spelling, taken as UTC where it names no zone."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            value = _spelt(str(value))
    if isinstance(value, datetime):
        time = ((value if value.tzinfo else value.replace(tzinfo=UTC)) - _EPOCH) // _MILLISECOND
        return time if 0 <= time <= _LAST else None
    if isinstance(value, date):
        return parse_time(datetime(value.year, value.month, value.day))
    if isinstance(value, int | float) and 1e8 < value <= _LAST:
        return int(value if value > 1e11 else value * 1000)
    return None


def _spelt(text: str) -> datetime | float | None:
    text = re.sub(r"\s*(UTC|GMT)$", "", text.strip()[:60].upper().replace(",", ""))
    if re.fullmatch(r"[0-9]{9,13}(\.[0-9]+)?", text):
        return float(text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        text = re.sub(r"(?<=\d)(ST|ND|RD|TH)\b", "", text)
    for day in _SPELLINGS:
        for hour in ("", " %H:%M", " %H:%M:%S", " %I:%M %p"):
            try:
                return datetime.strptime(text, day + hour)
            except ValueError:
                continue
    return None


def iso(time: int) -> str:
    return (_EPOCH + time * _MILLISECOND).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def minute(time: int) -> str:
    """A time as people read it in a list."""
    return iso(time)[:16].replace("T", " ")


def iso_date(time: int) -> str:
    return iso(time)[:10]
