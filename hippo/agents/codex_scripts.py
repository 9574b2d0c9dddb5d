"""Codex's code mode, in which its bundled models call every tool from a script of JavaScript.

The script is never run. Arguments are read where they are literals, or names that were given a literal.
"""

import re
from typing import Any

from hippo.agents.fields import mended, values_of

_TOKEN = (
    r"""(?s)//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'"""
    r"""|(?:String\.raw)?`(?:[^`\\]++|\\.)*+`|[\w$]+|\S"""
)
_ESCAPE = r"(?s)\\(u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)"
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_MAX_DEPTH = 30


class _Computed(Exception):
    """A value that only running the script would give."""


def calls_in(script: str) -> list[tuple[str, Any]]:
    """Each call's tool and input. The script's other strings stand in for the first input that is computed."""
    tokens = [token for token in re.findall(_TOKEN, script) if not token.startswith(("//", "/*"))]
    parser = _Parser(tokens)
    calls: list[tuple[str, Any]] = []
    for at, token in enumerate(tokens[:-3]):
        if token in ("const", "let", "var") and tokens[at + 2] == "=":
            parser.names[tokens[at + 1]] = parser.literal(at + 3)
        elif token == "tools" and tokens[at + 1] in ".[":
            name = _string(tokens[at + 2]) if _is_string(tokens[at + 2]) else tokens[at + 2]
            opening = at + 3 if tokens[at + 1] == "." else at + 4
            if tokens[opening : opening + 1] == ["("]:
                given = {} if tokens[opening + 1 : opening + 2] == [")"] else parser.literal(opening + 1)
                calls.append((name, given))
    computed = [number for number, (_, given) in enumerate(calls) if given is None]
    if computed:
        read = values_of([given for _, given in calls])
        others = [text for text in map(_string, filter(_is_string, tokens)) if text not in read]
        calls[computed[0]] = (calls[computed[0]][0], "\n".join(others))
    return calls


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self.names: dict[str, Any] = {}
        self._tokens = tokens
        self._at = 0

    def literal(self, at: int) -> Any:
        """The value that starts at a token, or None where it is computed."""
        self._at = at
        try:
            return self._sum(0)
        except (_Computed, IndexError):
            return None

    def _take(self, *expected: str) -> bool:
        found = self._tokens[self._at : self._at + len(expected)] == list(expected)
        if found:
            self._at += len(expected)
        return found

    def _sum(self, depth: int) -> Any:
        value = self._value(depth)
        if isinstance(value, list) and self._take(".", "join", "("):
            value = str(self._value(depth)).join(map(str, value))
            self._take(")")
        while isinstance(value, str) and self._take("+"):
            value += str(self._value(depth))
        if self._tokens[self._at : self._at + 1] in (["."], ["("], ["["], ["?"]):
            raise _Computed
        return value

    def _value(self, depth: int) -> Any:
        token = self._tokens[self._at]
        self._at += 1
        if depth > _MAX_DEPTH:
            raise _Computed
        if token == "[":
            items = []
            while not self._take("]"):
                items.append(self._sum(depth + 1))
                self._take(",")
            return items
        if token == "{":
            fields = {}
            while not self._take("}"):
                key = self._tokens[self._at].strip("\"'")
                self._take(self._tokens[self._at], ":")  # in `{cmd}`, the key is its own value
                fields[key] = self._sum(depth + 1)
                self._take(",")
            return fields
        if _is_string(token) and not (token.endswith("`") and re.search(r"(?<!\\)\$\{", token)):
            return _string(token)
        if token.isdigit() or token in ("true", "false"):
            return token
        if self.names.get(token) is None:
            raise _Computed
        return self.names[token]


def _is_string(token: str) -> bool:
    return len(token) > 1 and token[-1] in "\"'`"


def _string(token: str) -> str:
    if token.startswith("String.raw"):
        return token.removeprefix("String.raw")[1:-1]
    return str(mended(re.sub(_ESCAPE, _unescaped, token[1:-1])))


def _unescaped(escape: re.Match[str]) -> str:
    if len(escape[1]) == 1:
        return _ESCAPED.get(escape[1], escape[1])
    return bytes.fromhex(re.sub(r"\\?[ux]", "", escape[1]).zfill(4)).decode("utf-16-be", "replace")
