"""A tool's result in a Codex rollout, out of the envelopes that each version and mode puts around it."""

import re
from typing import NamedTuple

from hippo.agents.fields import blocks, label, mapping, parse_json, string, text_of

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


class Output(NamedTuple):
    text: str
    failed: bool = False
    running: str = ""  # the id by which later calls poll a process or script that has not ended


def as_first_read(output: object) -> Output:
    """The text as hippo 0.1 read it. Stored identities are digests of this, so improve `as_printed` instead."""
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
    """`exit_code` is that of a command that failed since the call was made, which a script's result need not tell."""
    read = first
    parts = [string(block.get("text")) for block in blocks(output)]
    if parts and (head := re.match(_SCRIPT_HEAD, parts[0])):
        read = _of_script(head, parts, exit_code)
    elif echoed := re.match(_ECHOED_COMMAND, first.text):
        read = as_first_read(first.text[echoed.end() :])
    elif first.text.startswith("apply_patch verification failed"):
        read = first._replace(failed=True)
    return read._replace(text=f"{STILL_RUNNING}\n{read.text}".strip()) if read.running else read


def _of_script(head: re.Match[str], parts: list[str], exit_code: int) -> Output:
    printed, failed, process = [], bool(head["failed"]), ""
    for part in (parts[0][head.end() :], *parts[1:]):
        # A script often prints a tool's whole answer, which comes out as JSON.
        answer = mapping(parse_json(part)) if part.startswith("{") else {}
        if "output" in answer and answer.keys() & {"exit_code", "wall_time_seconds"}:
            part, exit_code = text_of(answer["output"]), answer.get("exit_code") or exit_code
            process = label(answer.get("session_id"))
        elif isinstance(answer.get("content"), list):
            part, failed = text_of(answer["content"]), failed or answer.get("isError") is True
        printed.append(part.rstrip("\n"))
    if exit_code:
        printed.insert(0, f"Process exited with code {exit_code}")
    return Output(text_of(printed), failed or bool(exit_code), head["cell"] or process)
