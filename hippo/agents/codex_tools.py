"""Codex's tool calls: their results, out of the envelopes that each version uses, and the scripts of code mode.

In code mode, a model calls every tool from a script of JavaScript. hippo never runs the script. It reads arguments
where they are literals, or names that were given a literal.
"""

import re
from typing import Any, NamedTuple

from hippo.agents.fields import blocks, label, mapping, mended, parse_json, string, text_of, values_of

STILL_RUNNING = "Process still running"
_HEAD = (
    r"(?:(?:Chunk ID|Wall time|Original token count|Total output lines).{0,80}\n"
    r"|Process running with session ID ?(?P<process>.{0,80})\n"
    r"|(?:Process exited with code|Exit code:) (?P<code>-?\d{1,9})\n){1,8}Output:\n?"
)
_ECHOED_COMMAND = r"(?s)Command: .*?\n(?=Chunk ID)"
_SCRIPT_HEAD = (
    r"Script (?:completed|(?P<failed>failed|terminated)|running with cell ID (?P<cell>\w+))\n"
    r"(?:Wall time .*\n)?\s*Output:\s*"
)
_TOKEN = (
    r"""(?s)//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'"""
    r"""|(?:String\.raw)?`(?:[^`\\]++|\\.)*+`|[\w$]+|\S"""
)
_ESCAPE = r"(?s)\\(u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)"
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_MAX_DEPTH = 30


class Output(NamedTuple):
    text: str
    failed: bool = False
    running: str = ""  # the id by which later calls poll a process or script that has not ended


def identity_text(output: object) -> Output:
    """The text of a result that its turn's identity hashes. It must not change, so improve `as_printed` instead."""
    if isinstance(output, str) and output.startswith("{"):
        parsed = mapping(parse_json(output))
        if "output" in parsed and parsed.keys() <= {"output", "metadata"}:
            output = parsed
    elif isinstance(output, str) and output.startswith('[{"type"'):  # an MCP result, whose images are base64
        parts = blocks(parse_json(output))
        if all(part.get("type") in ("text", "image", "input_text", "input_image") for part in parts):
            output = parts
    failed = False
    if isinstance(output, dict):
        code = mapping(output.get("metadata")).get("exit_code")
        failed = code not in (None, 0, "0") or output.get("success") is False
        output = output.get("output", output.get("content", output.get("text"))) or ""
    text = text_of(output)
    if not (head := re.match(_HEAD, text)):
        return Output(text, failed)
    if head["code"] in (None, "0"):
        return Output(text[head.end() :], running=head["process"] or "")
    return Output(f"Process exited with code {head['code']}\n{text[head.end() :]}", failed=True)


def as_printed(first: Output, output: object, exit_code: int) -> Output:
    """What the tool itself printed, given `first` from `identity_text`.

    `exit_code` is that of a command that failed since the call was made, which a script's result need not tell.
    """
    read = first
    parts = [string(block.get("text")) for block in blocks(output)]
    if parts and (head := re.match(_SCRIPT_HEAD, parts[0])):
        read = _of_script(head, parts, exit_code)
    elif echoed := re.match(_ECHOED_COMMAND, first.text):
        read = identity_text(first.text[echoed.end() :])
    elif first.text.startswith("apply_patch verification failed"):
        read = first._replace(failed=True)
    return read._replace(text=f"{STILL_RUNNING}\n{read.text}".strip()) if read.running else read


def _of_script(head: re.Match[str], parts: list[str], exit_code: int) -> Output:
    printed = []
    failed = bool(head["failed"])
    process = ""
    for part in (parts[0][head.end() :], *parts[1:]):
        # A script often prints a tool's whole answer, which comes out as JSON.
        answer = mapping(parse_json(part)) if part.startswith("{") else {}
        if "output" in answer and answer.keys() & {"exit_code", "wall_time_seconds"}:
            part = text_of(answer["output"])
            exit_code = answer.get("exit_code") or exit_code
            process = label(answer.get("session_id"))
        elif isinstance(answer.get("content"), list):
            part = text_of(answer["content"])
            failed = failed or answer.get("isError") is True
        printed.append(part.rstrip("\n"))
    if exit_code:
        printed.insert(0, f"Process exited with code {exit_code}")
    return Output(text_of(printed), failed or bool(exit_code), head["cell"] or process)


class _Computed(Exception):
    """A value that only running the script would give."""


def calls_in(script: str) -> list[tuple[str, Any]]:
    """The tool and input of each call in a script. The first non-literal input becomes the script's other strings."""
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
