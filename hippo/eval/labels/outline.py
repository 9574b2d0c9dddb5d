"""Docs that are too long to send: the model chooses pages from a list of all, and then sections by their headings.

No search takes part, so a label can name a section that hippo would never find.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, zip_longest
from typing import NamedTuple

from hippo.eval.labels.calls import Labeller, grouped, item_for, json_lines, model_prompt
from hippo.eval.labels.sample import Redact, ShownExchange, ShownSection, sections_of
from hippo.llm.prompts import ModelPrompt, count_tokens
from hippo.notes.note import Note
from hippo.text.words import one_line

_MOST_PAGES = 3  # for one prompt
_MOST_SECTIONS = 6
_TITLE_CHARS = 80
_LINE_TOKENS = 3  # for a line's number and its end
_REPLY_TOKENS = 20  # about what one prompt adds to a reply


class _Line(NamedTuple):
    """A page under its folder, or a section under its page."""

    under: str
    text: str
    sections: tuple[ShownSection, ...]


_Choices = list[list[_Line] | None]  # for each prompt; None where the model did not answer for it


class Outline:
    """The pages of the docs. Each call lists about `tokens` of them, or of their headings."""

    def __init__(self, notes: Sequence[Note], redact: Redact, tokens: int) -> None:
        self._tokens = tokens
        self._pages = []
        for note in sorted(notes, key=lambda note: os.path.split(note.path)):
            if sections := tuple(sections_of(note, redact)):
                folder, name = os.path.split(one_line(sections[0].path, 300))
                self._pages.append(
                    _Line(f"{folder}/", f"{name}: {one_line(redact(note.title), _TITLE_CHARS)}", sections)
                )

    @property
    def sections(self) -> list[ShownSection]:
        return [section for page in self._pages for section in page.sections]

    def costs(self, exchanges: Sequence[ShownExchange]) -> list[int]:
        """The tokens of each call of `sections_for`, if the model chooses as many pages as it may, and the longest."""
        parts = self._parts(self._pages)
        if len(parts) > 1:
            parts += self._parts(self._pages[: _MOST_PAGES * len(exchanges) * len(parts)])
        longest = sorted(self._pages, key=lambda page: -len(page.sections))[: _MOST_PAGES * len(exchanges)]
        parts += self._parts(_headings(longest))
        return [_prompt(exchanges, part, _MOST_SECTIONS).tokens + _REPLY_TOKENS * len(exchanges) for part in parts]

    def sections_for(self, run: Labeller, exchanges: Sequence[ShownExchange]) -> list[list[ShownSection] | None]:
        """For each exchange, the sections that the model wants to read; None if it did not say."""
        pages = self._choose(run, exchanges, self._pages, _MOST_PAGES)
        if len(self._parts(self._pages)) > 1:  # the pages from different parts have not been compared yet
            pages = _both(pages, self._choose(run, exchanges, self._chosen(pages), _MOST_PAGES))
        headings = _headings(self._chosen([lines and lines[:_MOST_PAGES] for lines in pages]))
        chosen = _both(pages, self._choose(run, exchanges, headings, _MOST_SECTIONS))
        return [None if lines is None else [line.sections[0] for line in lines[:_MOST_SECTIONS]] for lines in chosen]

    def _chosen(self, choices: _Choices) -> list[_Line]:
        wanted = {line for lines in choices for line in lines or ()}
        return [page for page in self._pages if page in wanted]

    def _choose(self, run: Labeller, exchanges: Sequence[ShownExchange], lines: list[_Line], most: int) -> _Choices:
        """Each prompt's lines, up to `most` from each part, with every part's first choice ahead of any second."""
        replies = [(part, run.ask(_prompt(exchanges, part, most), "prompts")) for part in self._parts(lines)]
        choices: _Choices = []
        for number in range(1, len(exchanges) + 1):
            by_part = [_named(part, item_for(reply, "prompts", number).get("read")) for part, reply in replies]
            ranks = zip_longest(*(named[:most] for named in by_part if named))
            choices.append(None if None in by_part else list(filter(None, chain(*ranks))))
        return choices

    def _parts(self, lines: list[_Line]) -> list[list[_Line]]:
        firsts = {next(same) for _, same in groupby(lines, key=lambda line: line.under)}

        def cost_of(line: _Line) -> int:
            return count_tokens(line.text) + _LINE_TOKENS + (count_tokens(line.under) + 2 if line in firsts else 0)

        return grouped(lines, cost_of, self._tokens)


def _headings(pages: Iterable[_Line]) -> list[_Line]:
    def text(shown: ShownSection) -> str:
        return one_line(shown.heading.rpartition(" > ")[2], _TITLE_CHARS) or "(the opening)"

    return [_Line(page.under + page.text, text(shown), (shown,)) for page in pages for shown in page.sections]


def _prompt(exchanges: Sequence[ShownExchange], lines: list[_Line], most: int) -> ModelPrompt:
    prompts = json_lines(exchange.in_brief() for exchange in exchanges)
    return model_prompt("choose", {"Outline": _listed(lines), f"Prompts (choose up to {most} lines for each)": prompts})


def _listed(lines: list[_Line]) -> Iterator[str]:
    for under, same in groupby(enumerate(lines, 1), key=lambda pair: pair[1].under):
        yield f"## {under}"
        yield from (f"{number} {line.text}" for number, line in same)


def _named(lines: list[_Line], numbers: object) -> list[_Line] | None:
    """The lines with these numbers, or None unless all of them were shown."""
    by_number = {str(number): line for number, line in enumerate(lines, 1)}
    if not isinstance(numbers, list) or any(str(number) not in by_number for number in numbers):
        return None
    return [by_number[number] for number in dict.fromkeys(map(str, numbers))]


def _both(earlier: _Choices, later: _Choices) -> _Choices:
    """The later choices, for the prompts that were answered both times."""
    return [None if first is None else second for first, second in zip(earlier, later, strict=True)]
