"""reStructuredText as Markdown, line for line. docutils finds the titles, lists and code, and runs no directive."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from textwrap import dedent
from types import SimpleNamespace

from docutils import frontend, languages, nodes, utils
from docutils.parsers.rst import Directive, Parser, directives, states
from docutils.statemachine import StringList

from hippo.text.markdown import Span

# docutils takes time by the square of the lines that it is given, and more for the cells of a table.
_PIECE_LINES = 300
_MAX_PIECE_LINES = 1_500
_MAX_LINES = 15_000  # the rest of a longer page is read as plain paragraphs
_MAX_CELLS = 600  # a piece with more is read as plain paragraphs

_CODE_DIRECTIVE = re.compile(
    r"code|code-block|sourcecode|parsed-literal|doctest|test(?:code|output)|i?python|console|prompt|math|graphviz"
    r"|(?:di)?graph|mermaid|uml|productionlist"
)
_SILENT_DIRECTIVE = re.compile(
    r"toctree|contents|raw|image|index|meta|highlight|(?:\w+:)?(?:current)?module|(?:default-)?role|default-domain"
    r"|tabularcolumns|rst-class|cssclass|sectnum|test(?:setup|cleanup)|(?:section|module|code)author|program|spelling"
)
# A directive with one word and no text, such as `.. setting:: timeout`, unless it is a known part of a section's text.
_LABEL = re.compile(
    r"\.\. (?!version|deprecated|auto|\w*include|figure|note|warning|seealso|(?:\w+:)?(?:func|class|meth|attr|exc))"
    r"[\w:-]+:: +(\S+)"
)
_OPTION = re.compile(r":[\w-]+:(?:\s|$)")
# A comment, a link's target or a substitution's definition, with all that is indented below it; or a page's setting.
_UNSEEN = re.compile(r"\.\.(?! \[)(?: |$)|__ |:(?:orphan|tocdepth|no-?search|no-?comments):")
_RULE = re.compile(r"([^\w\s])\1+|\+[-=+]+\+|[-=]+(?: +[-=]+)+")  # under a title, or around a table's rows
_MARKER = re.compile(r"(?:[-*+•‣⁃]|\(?(?:(\d{1,9})|#|[A-Za-z]+)[.)])(?: +|$)")
_FIELD = re.compile(r":([^:`\s][^:`]{0,200}):(?= |$)")
_READS_AS_MARKDOWN = re.compile(r"#+(?: |$)|```|~~~|<[A-Za-z!?/]|>")
_INLINE = re.compile(
    r"``(?P<literal>\S.{0,300}?)(?<!\s)``(?!`)"
    r"|(?<![\w`])(?::(?P<role>[\w.+:-]{1,40}):)?`(?P<text>[^`]{1,400})`(?P<link>__?)?",
    re.DOTALL,
)
_TITLED = re.compile(r"(.*\s)?<([^<>]+)>", re.DOTALL)  # as in `the guide <guide.html>`_
_PROSE_ROLES = {"ref", "doc", "term", "numref", "abbr", "dfn", "guilabel", "menuselection", "emphasis", "strong"}
_OBJECT_ROLE = re.compile(r"(?:\w+:)?(?:class|meth|func|attr|data|exc|obj|mod|const|type|deco|member|any)")
_NUMBERED_ROLES = {"pep": "PEP ", "rfc": "RFC ", "issue": "issue ", "pr": "PR "}


def as_markdown(text: str) -> str:
    """The text as Markdown, with each line where it was. A line of markup alone is left empty."""
    return _Page(text).markdown()


def faults(text: str) -> int:
    """How many warnings docutils has, such as for a title longer than its underline, and how many backticks are odd."""
    warnings = sum(message["level"] > 1 for message in _parse(text).parse_messages)
    return warnings + _INLINE.sub("", text).count("`")


def code_spans(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield where the literals lie, and the names in roles such as :func:."""
    for found in _INLINE.finditer(text, start, end):
        if found["literal"]:
            yield found.span("literal")
        elif _names_code(found):
            titled = _TITLED.fullmatch(text, *found.span("text"))
            first, last = titled.span(2) if titled and titled[1] else found.span("text")
            yield last - len(_name(text[first:last], found)), last


def links(text: str, start: int, end: int) -> Iterator[Span]:
    """Yield where the targets lie that links give in angle brackets."""
    for found in _INLINE.finditer(text, start, end):
        titled = found["link"] and _TITLED.fullmatch(text, *found.span("text"))
        if titled and not titled[2].endswith("_"):  # that would be the name of another link
            yield titled.span(2)


def _names_code(found: re.Match[str]) -> bool:
    role = (found["role"] or "").rpartition(":")[2]
    return not (found["link"] or role in _PROSE_ROLES or role in _NUMBERED_ROLES)


def _name(written: str, found: re.Match[str]) -> str:
    """A role's text less the marks that tell Sphinx how to look it up. A file's name keeps its dot."""
    return written.lstrip("~!.") if _OBJECT_ROLE.fullmatch(found["role"] or "") else written


def _inline(found: re.Match[str]) -> str:
    """One literal, role or link as Markdown, over as many lines as it took."""
    if literal := found["literal"]:
        return found[0] if "`" in literal else f"`{literal}`"
    words = found["text"]
    titled = _TITLED.fullmatch(words)
    if titled and titled[1]:
        words = titled[1].rstrip()
    if _names_code(found):
        shown = f"`{_name(words, found)}`"
    elif found["link"] and titled and not titled[2].endswith("_"):
        shown = f"[{words}]({''.join(titled[2].split())})"
    else:
        shown = _NUMBERED_ROLES.get(found["role"], "") + words
    return shown + "\n" * (found[0].count("\n") - shown.count("\n"))


class _Page:
    """A page's lines, rewritten in place as its tree is walked."""

    def __init__(self, text: str) -> None:
        self._source = _lines(text)
        self._lines = [line.strip() for line in self._source]
        self._markers = [""] * len(self._lines)  # a heading's or a list item's
        self._indents = [""] * len(self._lines)  # as wide as the markers of the list items that a line is inside
        self._code: list[tuple[int, int, str]] = []  # the first line, the line after the last, and the language
        self._heads: set[int] = set()  # the first lines of the directives that are shown
        self._walk(_parse(text), 0)

    def markdown(self) -> str:
        in_code = {at for first, after, _ in self._code for at in range(first, after)}
        self._hide_markup(in_code)
        for at, marker in enumerate(self._markers):
            if marker.startswith("#"):
                self._take_labels(at)
        prose = "\n".join("" if at in in_code else line for at, line in enumerate(self._lines))
        lines = "\n\n".join(_INLINE.sub(_inline, run) for run in prose.split("\n\n")).split("\n")
        for at, line in enumerate(lines):
            escape = "\\" if _READS_AS_MARKDOWN.match(line) else ""
            if line or self._markers[at]:
                lines[at] = f"{self._indents[at]}{self._markers[at]}{escape}{line.strip()}"
        lines.append("")  # room to close a fence at the very end
        for first, after, language in self._code:
            self._fence(lines, first, after, language)
        return "\n".join(lines if lines[-1] else lines[:-1])

    def _walk(self, node: nodes.Element, level: int) -> None:
        for child in node.children:
            if not isinstance(child, nodes.Element) or isinstance(child, nodes.system_message):
                continue
            first = (child.line or 1) - 1
            if isinstance(child, nodes.title):
                self._title(child, level)
            elif isinstance(child, nodes.literal_block | nodes.doctest_block):
                self._literal(child, first)
            elif isinstance(child, nodes.row):
                self._row(child)
            else:
                if isinstance(child, nodes.list_item):
                    self._item(first, child.rawsource.count("\n"))
                elif isinstance(child, nodes.container):
                    self._directive(child, first)
                self._walk(child, level + isinstance(child, nodes.section))

    def _title(self, title: nodes.title, level: int) -> None:
        at = next(title.findall(nodes.inline))["line"] - 1
        self._markers[at] = f"{'#' * min(level, 6)} "
        self._lines[at + 1] = ""

    def _take_labels(self, title: int) -> None:
        """Move the labels above a title into its section, in place of its underline, unless the title says the same."""
        for at in reversed(range(title)):
            if at in self._heads and (label := _LABEL.fullmatch(self._source[at])):
                if label[1] not in self._lines[title]:
                    self._lines[title + 1] = f"{self._lines[at]} {self._lines[title + 1]}"
                self._lines[at] = ""
            elif self._lines[at]:
                break

    def _literal(self, block: nodes.Element, first: int) -> None:
        """Note where a block of code lies. docutils gives a line near its start, so its first words are looked for."""
        code = block.rawsource.strip("\n").split("\n")
        near = (at for at in (first, first + 1, first - 1, first + 2) if 0 <= at < len(self._source))
        start = next((at for at in near if self._source[at].strip() == code[0].strip()), None)
        if start is not None and code[0].strip():
            self._code.append((start, start + len(code), block.get("language", "")))

    def _item(self, first: int, more_lines: int) -> None:
        if marker := _MARKER.match(self._lines[first]):
            number = marker[1] or ("1" if "#" in marker[0] else "")
            shown = f"{number}. " if number else "- "
            self._markers[first] += shown
            self._lines[first] = self._lines[first][marker.end() :]
            for at in range(first + 1, min(first + more_lines + 1, len(self._lines))):
                self._indents[at] += " " * len(shown)

    def _row(self, row: nodes.row) -> None:
        """Make a table's row a list item, as a Markdown table has no room for a cell of several lines."""
        texts = [(cell.line - 1, cell.rawsource.count("\n")) for cell in row.findall(nodes.paragraph) if cell.line]
        if texts:
            first = min(texts)[0]
            self._markers[first] = "- "
            for at in range(first, min(max(map(sum, texts)) + 1, len(self._lines))):
                self._lines[at] = " | ".join(filter(None, re.split(r"(?: ++\||\|| ) ++|^\||\|$", self._lines[at])))

    def _directive(self, directive: nodes.container, first: int) -> None:
        """Show a directive's name before its text, as in `note: ...`, and hide its options."""
        name, _, rest = self._lines[first].partition("::")
        self._heads.add(first)
        self._lines[first] = "" if directive["is_code"] else f"{name.rpartition('.. ')[2].strip()}:{rest}"
        for at in directive["options"]:
            self._lines[at] = ""

    def _hide_markup(self, in_code: set[int]) -> None:
        hidden_below: int | None = None  # the indent of the comment or the like that is open
        for at, line in enumerate(self._lines):
            indent = len(self._source[at]) - len(self._source[at].lstrip())
            if not line:
                continue
            if at in in_code or at in self._heads or (hidden_below is not None and indent <= hidden_below):
                hidden_below = None
            if hidden_below is None and at not in in_code and _UNSEEN.match(line):
                is_empty = line == ".." and not "".join(self._source[at + 1 : at + 2])  # it only ends what is above
                hidden_below = None if is_empty else self._source[at].index(line[:2])
                self._lines[at] = ""
            elif hidden_below is not None or _RULE.fullmatch(line):
                self._lines[at] = ""
            elif field := _FIELD.match(line):
                self._markers[at] = self._markers[at] or "- "
                self._lines[at] = f"{field[1]}:{line[field.end() :]}"
            elif line.endswith("::"):
                self._lines[at] = line[:-3] if line.endswith(" ::") else line[:-1]

    def _fence(self, lines: list[str], first: int, after: int, language: str) -> None:
        """Put code in a fence, whose marks take the empty lines around it. Without those, it stays as plain lines."""
        indent = self._indents[first]
        code = dedent("\n".join(self._source[first:after]))
        fence = indent + "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        if first and lines[first - 1] in ("", fence) and not lines[after]:
            lines[first - 1] = "" if lines[first - 1] else fence + language  # two with one line between are joined
            lines[first : after + 1] = [*(line and indent + line for line in code.split("\n")), fence]
        else:
            plain = (line.strip() for line in code.split("\n"))
            lines[first:after] = [f"\\{line}" if _READS_AS_MARKDOWN.match(line) else line for line in plain]


class _AnyDirective(Directive):
    """Stands in for every directive, docutils' own and Sphinx's, so that none can read a file or a URL."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        name = self.name.lower()
        if _SILENT_DIRECTIVE.fullmatch(name):
            return []
        lines = list(self.content)
        opens_here = self.content_offset <= self.lineno  # on the directive's own line, or the very next
        head = range([*lines, ""].index("") if opens_here else 0)
        options = head[next((at for at in head if _OPTION.match(lines[at])), len(head)) :]
        is_code = _CODE_DIRECTIVE.fullmatch(name) is not None
        found = nodes.container(is_code=is_code, options=[self.content_offset + at for at in options])
        found.line = self.lineno
        if not is_code:
            kept = ["" if at in options else line for at, line in enumerate(lines)]
            self.state.nested_parse(StringList(kept, items=self.content.items), self.content_offset, found)
            return [found]
        argument = lines[0] if self.content_offset < self.lineno and lines else ""
        start = options.stop if options else int(bool(argument))
        start += next((at for at, line in enumerate(lines[start:]) if line), 0)
        code = nodes.literal_block("\n".join(lines[start:]), language=re.sub(r"[^\w+-].*", "", argument))
        code.line = self.content_offset + start + 1
        found += code
        return [found]


def _as_written(text: str, lineno: int, *_: object) -> tuple[list[nodes.Node], list[nodes.system_message]]:
    """Stands in for the parser of inline markup, which is slow and knows none of Sphinx's roles."""
    return [nodes.inline(text, line=lineno)], []


def _lines(text: str) -> list[str]:
    return [re.sub(r"[^\S\t]", " ", line).expandtabs().rstrip() for line in text.split("\n")]


@lru_cache(maxsize=2)
def _parse(text: str) -> nodes.document:
    """The page's tree, or as much of it as docutils can build."""
    # docutils has no setting for this. Sphinx replaces the same function.
    directives.directive = lambda *_: (_AnyDirective, [])
    settings = frontend.get_default_settings(Parser)
    settings.file_insertion_enabled = False
    settings.raw_enabled = False
    settings.warning_stream = False
    settings.halt_level = 5
    document = utils.new_document("", settings)
    document.reporter.attach_observer(document.note_parse_message)
    inliner = states.Inliner()
    inliner.init_customizations(settings)
    inliner.parse = _as_written  # type: ignore[assignment, method-assign]
    shared = SimpleNamespace(
        document=document,
        reporter=document.reporter,
        language=languages.get_language("en"),
        title_styles=[],
        section_level=0,
        inliner=inliner,
    )
    machine = states.NestedStateMachine(states.state_classes, "Body")
    machine.node = document
    lines = StringList(_lines(text)[:_MAX_LINES], "")
    for first, after in _pieces(lines.data):
        if sum(line.count("-+") + line.count("= =") for line in lines.data[first:after]) <= _MAX_CELLS:
            # docutils fails on some odd text, such as lists nested a hundred deep, or a table that is cut short.
            with suppress(RecursionError, AssertionError, LookupError, ValueError, TypeError):
                machine.run(lines[first:after], first, shared, machine.node, match_titles=True)
    return document


def _pieces(lines: list[str]) -> Iterator[Span]:
    """Yield ranges of lines to parse one after another, cut before an unindented paragraph where there is one."""
    first = 0
    for at in range(1, len(lines)):
        is_break = lines[at][:1].strip() and not lines[at - 1]
        if at - first >= (_PIECE_LINES if is_break else _MAX_PIECE_LINES):
            yield first, at
            first = at
    yield first, len(lines)
