"""Finding the values that a telling name governs from afar: in its column, in a sibling field, or nested beneath it."""

import re
from collections.abc import Iterator

from hippo.redact.names import KINDS, Sort, sort_before, sort_of
from hippo.redact.values import Look, Span, compiled, is_no_status, look_of

_CELLS = {
    "|": r"(?:\A|(?<=[|│┃]))[^|│┃]*",
    "\t": r"(?:\A|(?<=\t))[^\t]*",
    ",": r"""(?:\A|(?<=[,;]))(?: ?"[^"]*"| ?'[^']*'|[^,;]*)""",
    " ": r"\S+(?: \S+)*",
}
_MARKS = {"|": "|│┃", "\t": "\t", ",": ",;"}
_NUMBERED = r"(?: *\d+(?:→|\t(?=\D)))?"  # as a file is read
_HEADER = (
    r"""[\s|│┃,;"*`]*+(?:[A-Za-z_][\w.-]*+(?: [A-Za-z]++){0,2}(?:[ "*`]*+[|│┃,;\t][\s|│┃,;"*`]*+|  ++|[\s"]*+\Z))++\Z"""
)
_RULE = r"(?=.*[-=─━]{2})[\s|│+:=─-╿-]*+\Z"
_FIELD = (
    r"""(?<![\w-])(?i:(?:string|parameter|secret_?|default_?)?value|default|result|string|data|plaintext|text|content)"""
    r"""\\?["']?\s?[:=>] {0,20}+(?:\\?["']([^"'\\\n]{4,4096}+)|([^\s"'<,}]{4,4096}+))"""
)
_NEXT_RECORD = r"""[}\]]|/>|\n\s*(?:\n|- )|(?<![\w/])(?i:name|key)\\?["']?\s?[:=>]"""
_OPENS = (
    r"""\\?["']?(?: ?[:=] ?(?P<bracket>[\[{](?!\{))|(?: \([\w ]{1,40}\))?(?P<indent>:)(?: [|>]-?)?\r?\n"""
    r"""|(?<!["'])\]\r?\n|>\s*<| \{\r?\n)"""
)
_WORD = r"""(?<![^\s"'`=>\[,])(?=\S{0,40}?[\d!=]|\w{16})[^\s"'`<>\\,\[\]{}=(]{6,}+={0,2}(?![^\s"'`<\\,\]}]|["']?:)"""
_INSERT = r"""([\w\s,"`]{0,300}+)\)\s+(?i:values)((?:\s*+,?\s*+\(.{1,600}?\)(?=\s*+(?:,\s*\(|[;"]|$)))++)"""
_LONGEST_LINE = 2000


class Layouts:
    """Reads the tables and blocks of one text, each only once, as its telling names are met from first to last."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._header_end = 0
        self._table_end = 0
        self._block_end = 0

    def secrets(self, start: int, end: int, sort: Sort) -> Iterator[Span]:
        """The secrets that the name from `start` to `end` governs."""
        text = self._text
        if compiled(r"""\\?["'<]|:?\r?\n|:? ?[={]""").match(text, end):
            yield from _sibling(text, start, end, sort)
        if text[start:end].lower() == "key":  # as of any mapping
            return
        kind = text.endswith("kind: Secret", 0, end)  # of Kubernetes, whose data may stand before or after
        if kind and (
            data := compiled(r"(?m)^ *(?:stringD|d)ata\b").search(
                text, max(self._block_end, start - _LONGEST_LINE), end + 999
            )
        ):
            opens = compiled(_OPENS).match(text, data.end())
            yield from self._nested(opens, Sort.PASSWORD) if opens else ()
        if compiled(r"""[ "*`]*+[|│┃,;\t\r\n)]|  """).match(text, end):
            yield from _inserted(text, end, sort)
            unread = start < self._header_end or start >= self._table_end
            if unread and compiled(r"[^\n(){}=]{0,600}+\n").match(text, end):
                yield from self._column(end, sort)
        if start >= self._block_end and (opens := compiled(_OPENS).match(text, end)):
            yield from self._nested(opens, sort)

    def _column(self, name_end: int, sort: Sort) -> Iterator[Span]:
        """The secrets in the column that a name heads."""
        text = self._text
        line_start = text.rfind("\n", max(0, name_end - 400), name_end) + 1
        line = compiled(rf"({_NUMBERED})(.{{1,600}}+)\n").match(text, line_start)
        if not line or line.end() <= name_end or not compiled(_HEADER).match(line[2]):
            return
        separator = _separator(line[2])
        heads = _cells(line[2], separator)
        index = sum(offset < name_end - line.start(2) for offset, _ in heads) - 1
        self._header_end = end = line.end()
        while row := compiled(rf"{_NUMBERED if line[1] else ''}(.*)\n?").match(text, end, end + _LONGEST_LINE):
            if not compiled(_RULE).match(row[1]):
                cells = _cells(row[1], separator)
                if len(cells) == len(heads) and (len(heads) > 1 or end > line.end()) and row[1]:
                    cells = [cells[index]]
                elif separator == " " and len(heads) > 1 and len(cells) > 1:  # some are empty
                    cells = [cell for cell in cells if cell[0] == heads[index][0]]
                else:
                    break
                yield from (span for offset, value in cells for span in _secret(value, row.start(1) + offset, sort))
            self._table_end = end = row.end()

    def _nested(self, opens: re.Match[str], sort: Sort) -> Iterator[Span]:
        """The secrets in the list, mapping or section that a name opens."""
        text = self._text
        closes = r"[}\]]" if opens["bracket"] else r"\n\s*?\n|\n\[|\}|\Z"
        if opens["indent"]:
            line = text[max(0, opens.start() - 200) : opens.start()].rpartition("\n")[2]
            closes = rf"\n(?! {{{len(line) - len(line.lstrip()) + 1}}}| *(?:[-*]|\d+\.) |\S++$|\n\S++$)"
        stop = compiled(f"(?m){closes}").search(text, opens.end() - 1, opens.end() + _LONGEST_LINE)
        self._block_end = stop.start() if stop else opens.end() + _LONGEST_LINE
        for word in compiled(_WORD).finditer(text, opens.end(), self._block_end):
            listed = not compiled(r"""\w["']?\s?[:=] ?["']?\Z""").search(text, word.start() - 6, word.start())
            least = sort if sort is Sort.PASSWORD else min(sort, Sort.TOKEN if listed else Sort.KEY)
            if sort_before(text, word.start(), 1) is not Sort.PUBLIC:
                yield from _secret(word[0], word.start(), least)


def _secret(value: str, start: int, sort: Sort) -> Iterator[Span]:
    """The value, if it looks like what a name of this sort would hold."""
    look = look_of(value)
    code = sort is Sort.TOKEN and compiled(r"\w{4,6}(?:-\w{4,6})+\Z").match(value)  # for recovery
    least = Look.CHOSEN if sort >= Sort.SECRET or code else Look.HEX
    chosen = compiled(r"(?!.*\w[(.=]\w|.* ).*[\d!@#=]|\w+(?:-\w+){3}").match(value)
    if (look >= least and (look >= Look.HEX or chosen)) or (
        sort is Sort.PASSWORD and look > Look.POINTER and is_no_status(value)
    ):
        yield start, start + len(value), KINDS[sort], look is Look.RANDOM and sort > Sort.KEY


def _cells(line: str, separator: str) -> list[tuple[int, str]]:
    """Each cell's offset and its text, without padding or quotes."""
    cells = compiled(_CELLS[separator]).finditer(line)
    return [(cell.end() - len(cell[0].lstrip(" \"'`")), cell[0].strip(" \"'`\r")) for cell in cells]


def _separator(header: str) -> str:
    return next((separator for separator, marks in _MARKS.items() if any(mark in header for mark in marks)), " ")


def _inserted(text: str, name_end: int, sort: Sort) -> Iterator[Span]:
    """The secrets that SQL's `INSERT` puts in the column of this name."""
    if found := compiled(_INSERT).match(text, name_end, name_end + _LONGEST_LINE):
        for row in compiled(r"\((.*?)\)(?=\s*+(?:,\s*\(|\Z))").finditer(found[2]):
            for offset, value in _cells(row[1], ",")[::-1][found[1].count(",") :][:1]:
                yield from _secret(value, found.start(2) + row.start(1) + offset, sort)


def selected(text: str, call: str) -> Iterator[Span]:
    """The secrets in rows that have no header but the list of columns in the query that printed them."""
    if query := compiled(r"(?i)select ([\w., ]++)").search(call, 0, 600):
        sorts = [sort_of(name) for name in compiled("(?i) from").split(query[1])[0].split(",")]
        for row in compiled(r".+").finditer(text):
            cells = _cells(row[0], _separator(row[0]))
            for sort, (offset, value) in zip(sorts, cells, strict=False):
                if sort > Sort.KEY and len(cells) == len(sorts):
                    yield from _secret(value, row.start() + offset, sort)


def sort_of_column(text: str, start: int) -> Sort:
    """What the header above a value calls it, if the value stands in a table."""
    top = max(0, start - 20 * _LONGEST_LINE)
    line_start = text.rfind("\n", top, start) + 1
    top = max(top, text.rfind("\n\n", top, line_start))
    for header in text[top : min(line_start, top + 1200)].split("\n")[:6]:
        if start - line_start < _LONGEST_LINE and compiled(_HEADER).match(header):
            separator = _separator(header)
            heads = _cells(header, separator)[len(_cells(text[line_start : start + 1], separator)) - 1 :]
            return sort_of(heads[0][1]) if heads else Sort.PLAIN
    return Sort.PLAIN


def _sibling(text: str, name_start: int, name_end: int, sort: Sort) -> Iterator[Span]:
    """The secret in a field such as `value` or `default`, in the record that a name opens or is a field's value in."""
    named = compiled(r"""(?i)(?:name|key|id|type|label|variable)\\?["']?\s?[:=> ]\s*+\\?["']?[\w/:-]*\Z""")
    opens = compiled(r"""\\?["']?\s?(?:[:=] ?)?(?:\{|true)|:\r?\n""").match(text, name_end)
    if not (opens or named.search(text, max(0, name_start - 80), name_start)):
        return
    stop = compiled(_NEXT_RECORD).search(text, name_end, name_end + 600)
    field = compiled(_FIELD).search(text, name_end, stop.start() if stop else name_end + 600)
    if not field and not opens:
        floor = max(0, name_start - 300)
        record = max(floor, *(text.rfind(mark, floor, name_start) for mark in ("{", "- ", "<")))
        field = compiled(_FIELD).search(text, record, name_start)
    if field and field.lastindex:
        whole = compiled(_FIELD).match(text, field.start()) or field
        yield from _secret(whole[field.lastindex] or "", whole.start(field.lastindex), sort)
