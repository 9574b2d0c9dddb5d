"""Replaying a project's failed commands: the hints that the hook would have given, and the errors that come back."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hippo.agents.agent import ToolKind
from hippo.agents.tools import tool_names
from hippo.agents.turn import Turn, parent_of
from hippo.history.filters import Filters
from hippo.history.store import queries
from hippo.history.store.archive import Archive
from hippo.history.store.word_search import WordSearch
from hippo.history.work import steps
from hippo.history.work.calls import call_behind, looks_failed
from hippo.history.work.cures import calls_following, cure_for
from hippo.history.work.errors import Mark
from hippo.history.work.retries import Attempt, Cure, Sequel, sequel_of

UNCURED_CONVERSATIONS = 3  # an error with no known cure counts as recurring from this many; one with a cure, from two


class Replayed(NamedTuple):
    """A failed command of the past."""

    attempt: Attempt
    result: Turn
    conversation: str  # a subagent's is that of its parent
    hint: Cure | None  # what the hook would have told
    sequel: Sequel  # what really came of it


class Recurring(NamedTuple):
    """One error, with the failures that ended in it."""

    line: str
    failures: list[Replayed]

    @property
    def firsts(self) -> list[Replayed]:
        """Its first failure in each conversation, in the order of time."""
        firsts = {failure.conversation: failure for failure in reversed(self.failures)}
        return sorted(firsts.values(), key=lambda failure: failure.result.time)

    @property
    def cure(self) -> Cure | None:
        """The last cure that the hook would have told, else the last that was found."""
        found = [it.sequel.cure for it in self.failures if it.sequel.cure]
        found = found if len(found) > sum(it.sequel.was_mended for it in self.failures) else []
        return next(reversed([*found, *(it.hint for it in self.failures if it.hint)]), None)

    @property
    def is_worth_knowing(self) -> bool:
        """Whether it is more than the failing tests and the misses that any day's work brings."""
        if self.cure:
            return len(self.firsts) > 1
        return len(self.firsts) >= UNCURED_CONVERSATIONS and not any(
            it.sequel.was_mended
            or it.attempt.error.is_in_code
            or not it.result.is_error
            or all(map(steps.looks, it.attempt.culprits))
            for it in self.failures
        )


def replay_failures(filters: Filters, archive: Archive, words: WordSearch) -> Iterator[Replayed]:
    """Each failed command, in the order of time, answered only by what came before its conversation began."""
    starts = archive.session_starts()
    told: set[tuple[str, str]] = set()
    for result in queries.results_of(archive, tool_names(ToolKind.RUN, ToolKind.POLL), filters):
        call = call_behind(archive, result) if looks_failed(result) else None
        if not (call and call.command and call.result == result and call.failed):
            continue
        conversation = result.parent or parent_of(result.session)
        earlier = Filters(filters.project, until=starts.get(conversation, result.time))
        hint = cure_for(call.command, result, earlier, archive, words)
        if hint and (result.session, hint.name) in told:
            hint = None
        elif hint:
            told.add((result.session, hint.name))
        attempt = Attempt(call)
        sequel = sequel_of(attempt, calls_following(call, filters, archive)) if attempt.error.lines else Sequel()
        yield Replayed(attempt, result, conversation, hint, sequel)


def recurring_errors(failures: Sequence[Replayed]) -> list[Recurring]:
    """The errors that came back in other conversations, the commonest first."""
    errors: dict[Mark, Recurring] = {}
    for failure in failures:
        # A hinted failure joins the one that its hint tells of, though their first lines may differ.
        if lines := (failure.hint.failure if failure.hint else failure.attempt).error.lines:
            mark, line = next(iter(lines.items()))
            errors.setdefault(mark, Recurring(line, [])).failures.append(failure)
    return sorted((it for it in errors.values() if it.is_worth_knowing), key=lambda error: -len(error.firsts))
