"""Markdown is cut as a renderer would read it, and every piece knows its exact place."""

import random

import pytest

from hippo.text.markdown import blocks, sections

PAGE = """Before.

Kiln
====
## Firing ##
- Preheat for
  an hour.
  1. Slowly.

```sh
# no heading

fire --cone 6
```
<!--
# nor this
-->
### Glazes
Name | Cone
--- | ---
Ash | 9
## Cooling
"""


def test_sections_know_the_headings_above_them():
    found = sections(PAGE)
    assert [section.path for section in found] == [
        (),
        ("Kiln",),
        ("Kiln", "Firing"),
        ("Kiln", "Firing", "Glazes"),
        ("Kiln", "Cooling"),
    ]
    assert [PAGE[start:end].count("\n") for start, end in found[2].paragraphs] == [2, 7]


def test_blocks_are_whole_lines():
    assert [(block.kind, PAGE[block.start : block.end]) for block in blocks(PAGE, PAGE.index("- Pre"))] == [
        ("item", "- Preheat for\n  an hour."),
        ("item", "  1. Slowly."),
        ("code", "# no heading"),
        ("code", "fire --cone 6"),
        ("paragraph", "<!--\n# nor this\n-->"),
        ("heading", "### Glazes"),
        ("row", "Name | Cone"),
        ("row", "Ash | 9"),
        ("heading", "## Cooling"),
    ]


@pytest.mark.parametrize("seed", range(3))
def test_pieces_cover_any_text_in_order(seed):
    rng = random.Random(seed)
    parts = [*PAGE.splitlines(keepends=True), *"\n\n\r\t\x0c\u2028\xa0>", "[a]: b\n", "    ", "- ", "~~~"]
    for _ in range(300):
        text = "".join(rng.choices(parts, k=rng.randrange(30)))
        assert "".join(text[section.start : section.end] for section in sections(text)) == text
        edges = [edge for block in blocks(text) for edge in (block.start, block.end)]
        assert edges == sorted(edges)
        assert all(text[end : end + 1] in "\n" for end in edges[1::2])
