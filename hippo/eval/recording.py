"""Where a model's replies come from: the user's model, or a recording of it."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from hippo.eval.cases.sets import short_hash
from hippo.llm.command import Ask, ModelError, command_asker
from hippo.llm.output import Output
from hippo.redact.redactor import Redactor
from hippo.settings.config import Config
from hippo.system.errors import HippoError
from hippo.system.files import read_text, write_atomic
from hippo.text.words import one_line

FORMAT = 2  # format 1 has the same shape
_MAX_BYTES = 256 << 20
_Limit = Annotated[int, msgspec.Meta(gt=0)]


class Limits(msgspec.Struct):
    """The caps on model calls and tokens. They shape the prompts, so a recording keeps them."""

    dream_max_calls: _Limit
    dream_max_tokens: _Limit
    dream_prompt_tokens: _Limit

    def applied_to(self, config: Config) -> Config:
        return config._replace(**msgspec.structs.asdict(self))


class RecordedCall(msgspec.Struct):
    role: str
    prompt: str  # a hash
    reply: str
    tokens: int = 0  # as the command reported them: the caps count these, which shapes later prompts


class _Recording(msgspec.Struct):
    format: int
    model: str
    limits: Limits
    runs: Annotated[list[list[RecordedCall]], msgspec.Meta(min_length=1)]


@dataclass(frozen=True)
class ReplySource:
    """The model that the suites ask, live or replayed, and how many times each is to run."""

    label: str
    limits: Limits
    runs: int
    asker: Callable[[int], Ask]  # for each run in turn, from 0


def live(config: Config, environment: Mapping[str, str], runs: int, record: Path | None) -> ReplySource:
    """The user's model. With `record`, its replies are written to that file."""
    commands = filter(None, (config.model_command, config.reviewer_command_override))
    label = ", reviewed by ".join(one_line(Redactor(config.redact).redact(shlex.join(argv)), 180) for argv in commands)
    limits = Limits(config.dream_max_calls, config.dream_max_tokens, config.dream_prompt_tokens)
    recording = _Recording(FORMAT, label, limits, [])
    ask = command_asker(config, environment)
    if record and (record.is_dir() or not record.parent.is_dir()):
        raise HippoError(f"{record}: a recording cannot be written there; name a file in a folder that exists")

    def asker(run: int) -> Ask:
        if run == len(recording.runs):  # each suite that calls the model adds to the same runs
            recording.runs.append([])

        def recorded(role: str, system: str, user: str) -> Output:
            reply = ask(role, system, user)
            recording.runs[run].append(RecordedCall(role, short_hash([system, user]), reply.text, reply.tokens))
            if record:  # after every call, as each may have cost minutes or money
                write_atomic(record, msgspec.json.format(msgspec.json.encode(recording)) + b"\n", 0o666)
            return reply

        return recorded

    return ReplySource(label, limits, runs, asker)


def replayed(path: Path, runs: int | None) -> ReplySource:
    """A model that replays a recording. It raises ModelError for a prompt that was not recorded."""
    try:
        recording = msgspec.json.decode(read_text(path, _MAX_BYTES), type=_Recording)
    except (msgspec.MsgspecError, RecursionError):
        raise HippoError(f"{path} is not a recording; make one with `hippo eval --with-model --record FILE`") from None
    if recording.format > FORMAT:
        raise HippoError(f"{path} is a recording from a newer hippo; upgrade hippo")
    if runs and runs > len(recording.runs):
        raise HippoError(f"{path} holds fewer than {runs} runs; lower --repeat to {len(recording.runs)}")

    def asker(run: int) -> Ask:
        unused = list(recording.runs[run])

        def ask(role: str, system: str, user: str) -> Output:
            asked = role, short_hash([system, user])
            for at, call in enumerate(unused):
                if (call.role, call.prompt) == asked:
                    del unused[at]
                    return Output(call.reply, call.tokens)
            # A reply to another prompt would measure nothing, so none is borrowed.
            raise ModelError(
                f"the prompts have changed since {path} was recorded, or it was cut short: it has no reply to this "
                f"{role} prompt; use the same set, pack, encoder and hippo, or record it again"
            )

        return ask

    return ReplySource(f"replay of {recording.model}", recording.limits, runs or len(recording.runs), asker)
