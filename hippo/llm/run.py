"""The loop that runs a model for `dream`, `learn`, `label` and eval: its caps, retries, failures and interruption."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Generic, TypeVar

from hippo.llm.command import PROPOSER, REVIEWER, Ask, ModelError
from hippo.llm.output import Output
from hippo.llm.prompts import ModelPrompt, count_tokens
from hippo.settings.config import Config
from hippo.system.errors import HippoError, Progress, no_progress

MAX_PASSES = 500  # runs in a row, in `run_until_done`
Parsed = TypeVar("Parsed")
ReadReply = Callable[[str], Parsed | None]  # gives None for a malformed reply


class CapReached(Exception):
    """The next call would pass `dream_max_calls` or `dream_max_tokens`."""


@dataclass(kw_only=True)
class ModelRun:
    """What a run spent, and how it ended. Each command's result extends it."""

    calls: int = 0
    tokens: int = 0  # of prompts and replies together
    estimated: bool = False  # the command did not report the tokens of every call
    dollars: float = 0  # as far as the command reported them
    characters: int = 0
    malformed: int = 0  # replies
    carried: int = 0  # pieces of work that are left for the next run
    capped: bool = False  # a cap stopped it
    failure: str = ""
    unreachable: bool = False  # the failure is that the model's command gave no reply

    @property
    def is_stuck(self) -> bool:
        """Whether another run would be likely to get no further."""
        return bool(self.failure)

    @property
    def spent(self) -> str:
        """The cost in words, such as "calls 2, tokens 9,400, cost $0.05"."""
        tokens = f"calls {self.calls}, tokens {'about ' if self.estimated else ''}{self.tokens:,}"
        money = f"{self.dollars:,.2f}" if self.dollars >= 0.1 else f"{self.dollars:.4f}"
        return f"{tokens}, cost {'at least ' if self.estimated else ''}${money}" if self.dollars else tokens

    @property
    def spending(self) -> dict[str, Any]:
        """The cost, for `--json`."""
        money = round(self.dollars, 6) or None
        return {"calls": self.calls, "tokens": self.tokens, "tokens_estimated": self.estimated, "cost_usd": money}

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {**self.spending, "malformed": self.malformed}

    def count_call(self, output: Output, estimate: int) -> None:
        """Add a call's cost: what its command reported, or else the estimate."""
        self.calls += 1
        self.tokens += output.tokens or estimate
        self.estimated |= not output.tokens
        self.dollars += output.dollars

    @contextmanager
    def stopping_safely(self, command: str) -> Iterator[None]:
        """Catch a cap or a failure in the block and record it, so that the caller can still save the finished work.

        An interruption is recorded too, and then raised again.
        """
        try:
            yield
        except CapReached:
            self.capped = True
        except (HippoError, OSError) as error:
            self.failure = str(error)
            self.unreachable = isinstance(error, ModelError)
        except (KeyboardInterrupt, SystemExit):
            self.failure = f"it was interrupted; run `hippo {command}` again"
            raise

    def fail_as_malformed(self, left: str = "") -> None:
        """Record that some replies stayed malformed. `left` names the work that this leaves undone."""
        leaves = f", which leaves {left} for the next run" if left else ""
        self.failure = f"the model's replies were malformed{leaves}; check model_command in config.toml"


AnyRun = TypeVar("AnyRun", bound=ModelRun)


def _is_allowed(calls: int, tokens: int, config: Config) -> bool:
    """Whether the caps allow these totals. The first call is always allowed, so that every run makes progress."""
    return calls == 1 or (calls <= config.dream_max_calls and tokens <= config.dream_max_tokens)


def calls_within_caps(costs: Sequence[int], config: Config) -> int:
    """How many of some planned calls, each given by its tokens, one run would make."""
    return sum(_is_allowed(calls, tokens, config) for calls, tokens in enumerate(accumulate(costs), 1))


@dataclass
class Caller:
    """Makes a run's calls, and counts them in it. Each method raises `CapReached` or `ModelError` to end the run."""

    run: ModelRun
    ask: Ask
    config: Config
    retry: str  # added to the prompt after a malformed reply
    progress: Progress = no_progress

    def propose(self, prompts: Iterable[ModelPrompt], total: int, read: ReadReply[Parsed]) -> Iterator[Parsed | None]:
        """Yield the proposer's reply to each prompt, or None where it stays malformed.

        A prompt is taken only once the reply before it has been dealt with, so it may depend on that reply.
        """
        for number, prompt in enumerate(prompts, 1):
            self.progress(f"Asking the model ({number} of {total})", 0, 0)
            yield self.propose_once(prompt, read)

    def propose_once(self, prompt: ModelPrompt, read: ReadReply[Parsed]) -> Parsed | None:
        """The proposer's reply, or None if it stays malformed."""
        return self._call(PROPOSER, prompt, read)

    def review(self, prompt: ModelPrompt, read: ReadReply[Parsed]) -> Parsed | None:
        """The reviewer's reply, or None if it stays malformed."""
        return self._call(REVIEWER, prompt, read)

    def _call(self, role: str, prompt: ModelPrompt, read: ReadReply[Parsed]) -> Parsed | None:
        run = self.run
        is_first = not run.calls
        for reminder in ("", f"\n{self.retry}\n"):
            cost = prompt.tokens + count_tokens(reminder)
            if not _is_allowed(run.calls + 1, run.tokens + cost, self.config):
                if is_first:  # report it as malformed: raising CapReached would stall every later run here too
                    return None
                raise CapReached
            output = Output("")
            try:
                output = self.ask(role, prompt.system, prompt.user + reminder)
            except ModelError as error:
                output = error.output._replace(text="")
                raise
            finally:
                run.count_call(output, cost + count_tokens(output.text))
            reply = output.text
            run.characters += len(prompt.system + prompt.user + reminder + reply)
            if (parsed := read(reply)) is not None:
                return parsed
            run.malformed += 1
        return None


def total_of(runs: Sequence[ModelRun]) -> ModelRun:
    """What some runs spent together."""
    return ModelRun(
        calls=sum(run.calls for run in runs),
        tokens=sum(run.tokens for run in runs),
        estimated=any(run.estimated for run in runs),
        dollars=sum(run.dollars for run in runs),
    )


class Passes(list[AnyRun], Generic[AnyRun]):
    """Consecutive runs of one command, each continuing the work that the one before left."""

    @property
    def unfinished(self) -> str:
        """Why work was left at the end, or nothing if none was."""
        last = self[-1]
        return last.failure or (f"work was still carried after {MAX_PASSES} passes" if last.carried else "")

    def require_model(self) -> None:
        """Raise HippoError if the model was unreachable or a failure came before any call: nothing was measured."""
        last = self[-1]
        if last.unreachable or (last.failure and not total_of(self).calls):
            raise HippoError(last.failure)


def run_until_done(run: Callable[[], AnyRun]) -> Passes[AnyRun]:
    """Run a command again and again, as a user would, until no work is left or no more gets done."""
    passes = Passes([run()])
    while passes[-1].carried and not passes[-1].is_stuck and len(passes) < MAX_PASSES:
        passes.append(run())
    return passes
