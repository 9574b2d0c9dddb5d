"""Consent to store prompts' words in a cases file, which is usually committed."""

import sys
from collections.abc import Mapping
from pathlib import Path
from textwrap import indent
from typing import Annotated

from hippo.cli.options import Option
from hippo.cli.terminal import agrees, tell

Words = Annotated[
    bool | None,
    Option("--store-words/--no-store-words", help="Store the prompt's words too, for CI. By default, ask."),
]


def may_store(words: Mapping[str, str], file: Path, option: bool | None) -> bool:
    """Whether these words, given by their prompts' addresses, may go in the file. Without the option, it asks."""
    if option is not None:
        return option
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):  # the words must be seen
        return False
    for address, text in words.items():
        tell(f"{address}\n{indent(text, '    ')}")
    return agrees(f"Store these words in {file}, so that it runs without your history? All who have it can read them.")
