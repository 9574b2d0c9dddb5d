"""What a model's command printed: the reply, and from Claude Code's or Codex's JSON also its cost or its error."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

_CLAUDE_COUNTS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens")
_API_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")


class Output(NamedTuple):
    text: str
    tokens: int = 0  # of prompt and reply, cached or not; 0 where the command does not say
    dollars: float = 0  # likewise
    is_error: bool = False
    status: int = 0  # of the HTTP request that failed


def read_output(printed: str) -> Output:
    """The reply inside a CLI's JSON output, or else the output itself."""
    value = _parsed(printed)
    if isinstance(value, list) and value:  # Claude Code in verbose mode lists every event, the result last
        value = value[-1]
    if "result" in _fields(value) or _fields(value).get("is_error"):
        return _of_claude(value)
    events = [_fields(_parsed(line)) for line in printed.split("\n") if line.startswith('{"type"')]
    if events and events[0].get("type") == "thread.started":
        return _of_codex(events)
    return Output(printed)


def _of_claude(result: dict[str, Any]) -> Output:
    reply = result.get("structured_output") or result.get("result", result.get("subtype")) or ""
    # `usage` leaves out the calls to other models, which `modelUsage` has.
    by_model = sum(_total(usage, *_CLAUDE_COUNTS) for usage in _fields(result.get("modelUsage")).values())
    return Output(
        text=reply if isinstance(reply, str) else json.dumps(reply),
        tokens=int(by_model or _total(result.get("usage"), *_API_COUNTS)),
        dollars=_total(result, "total_cost_usd"),
        is_error=bool(result.get("is_error")),
        status=int(_total(result, "api_error_status")),
    )


def _of_codex(events: list[dict[str, Any]]) -> Output:
    """The outcome of `codex exec --json`. Its input tokens include the cached ones, and it names no price."""
    tokens = codex_tokens(event.get("usage") for event in events)
    last = events[-1]
    if last.get("type") in ("turn.failed", "error"):
        return Output(str(_fields(last.get("error", last)).get("message", "")), tokens, is_error=True)
    items = [_fields(event.get("item")) for event in events if event.get("type") == "item.completed"]
    said = [str(item.get("text", "")) for item in items if item.get("type") == "agent_message"]
    return Output(said[-1] if said else "", tokens)


def codex_tokens(usages: Iterable[object]) -> int:
    return int(sum(_total(usage, "input_tokens", "output_tokens") for usage in usages))


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text, strict=False)  # models leave raw line breaks in strings
    return None


def _fields(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _total(fields: object, *keys: str) -> float:
    """The sum of the amounts under these keys. Whatever is no amount counts as none."""
    values = [_fields(fields).get(key, 0) for key in keys]
    return float(sum(value for value in values if type(value) in (int, float) and 0 < value < 1e12))
