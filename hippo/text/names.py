"""Finding names in prose: paths, identifiers and proper nouns."""

import re

from hippo.system.light import late_pattern

_PATH = late_pattern(r"[\w@\[\]./*-]{3,200}")
_FILE = late_pattern(
    r"[^*]*\w\.(?:pyi?|[cm]?[jt]sx?|go|rs|rb|java|kts?|swift|[ch](?:pp)?|cc|cs|php|exs?|scala|lua|dart|vue|svelte|sql"
    r"|sh|tf|proto|graphql|s?css|html|json|ya?ml|toml|ini|cfg|xml|txt|lock)"
)
_FRAMEWORKS = ("node.js", "next.js", "vue.js", "nuxt.js", "three.js", "d3.js")
_COMPOUND = late_pattern(r"--\w[\w-]+|\b[A-Za-z]\w*(?:[-./_][A-Za-z_]\w*)+|\b[A-Za-z][a-z]+[A-Z]\w+")
_CODE_SPAN = late_pattern(r"`([^`]+)`")
_WORD = late_pattern(r"(?<![\w-])--?[^\W\d][\w-]*|\w+(?:(?:[-./@]|::|://)\w+)*")
_SHAPED = late_pattern(r"^-|_|[^\W\d]{2}\.\w|@|:|/.*/|[a-z][A-Z]|[A-Z]{2}|^[^\W\d].*\d|^\d+[^\W\d]+\d")
_OPENING = late_pattern(r"""(?:^|[.!?]\s)[\s>*_+#("'\[-]*$""")


def possible_paths(text: str) -> set[str]:
    """Every word of a text that could be a path, a file's name or a glob, without the punctuation around it."""
    return {name.removeprefix("./").rstrip(".").strip("*").lstrip("/") for name in _PATH.findall(text)}


def is_file_name(name: str) -> bool:
    """Whether a name or a path ends as a file of source code or settings does."""
    return _FILE.fullmatch(name) is not None and name.lower() not in _FRAMEWORKS


def compound_names(text: str) -> set[str]:
    """Flags, and names of several parts such as `dry-run` or `readFile`, in lower case."""
    return {name.lower() for name in _COMPOUND.findall(text)}


def identifiers(text: str) -> set[str]:
    """Words in code spans, and words shaped like code, in lower case."""
    coded = [word for span in _CODE_SPAN.findall(text) for word in _WORD.findall(span)]
    shaped = [word for word in _WORD.findall(text) if _SHAPED.search(word)]
    # A figure with its unit, such as 32MiB, is checked as a number.
    return {word.casefold() for word in coded + shaped if not re.fullmatch(r"[\d_.-]+(-?[^\W\d_]+)?", word)}


def names(text: str) -> set[str]:
    """Capitalised words that open no sentence, in lower case."""
    return {
        word[0].casefold()
        for word in re.finditer(r"\b[A-Z][a-z]+\b", text)
        if not _OPENING.search(text[max(0, word.start() - 12) : word.start()])
    }


def mentions(text: str, word: str) -> bool:
    """Whether a lower-case text has the whole word. A plural `s` may follow it, and digits precede it (`32mb`)."""
    bare = re.sub(r"^v(?=\d)", "", word)
    before = "v?" if bare[:1].isdigit() else ""
    return re.search(rf"(?<![^\W\d])(?<!_){before}{re.escape(bare)}s?(?!\w)", text) is not None
