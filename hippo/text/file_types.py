"""What people call a type of file, so that a text about "TypeScript" is known to be about `.ts` files."""

import re

# Each line has some extensions, and a pattern for their names. Any other type goes by its extension, as SQL does.
_NAMES = {
    "py pyi": "python",
    "ts mts cts": "typescript",
    "tsx": "typescript|react|jsx",
    "js mjs cjs": "javascript",
    "jsx": "javascript|react",
    "go": r"golang|(?-i:Go)(?! (?:to|through|back|ahead|over|for|with)\b)",
    "rs": "rust",
    "rb": "ruby",
    "kt kts": "kotlin",
    "cs": "c#",
    "c h": r"(?-i:C)(?![#+])",
    "cc cpp cxx hpp": r"c\+\+",
    "ex exs": "elixir",
    "sol": "solidity",
    "sh bash zsh": "bash|shell scripts?",
    "ps1": "powershell",
    "tf": "terraform",
    "proto": "protobuf",
    "md mdx": "markdown",
    "yml yaml": "ya?ml",
    "css scss less": "s?css|stylesheets?",
    "ipynb": "notebooks?",
}
_BY_EXTENSION = {f".{extension}": names for extensions, names in _NAMES.items() for extension in extensions.split()}


def speaks_of_type(text: str, extension: str) -> bool:
    """Whether a text names the files with an extension, as `*.py` and "Python" do. One file's name is not enough."""
    if not extension[1:].isalnum():
        return False
    names = _BY_EXTENSION.get(extension.lower(), extension[1:])
    return re.search(rf"(?<![\w./-])(?:\{extension}|{names})(?!\w)", text, re.IGNORECASE) is not None
