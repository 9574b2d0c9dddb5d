"""A session in brief, with no model: what was asked, changed and committed, what still failed, and how it ended."""

from collections import Counter
from typing import Any, NamedTuple

from hippo.agents.table import agent_named
from hippo.agents.turn import Turn
from hippo.history.sessions import resume_command, session_summary, whole_turn
from hippo.history.store import queries
from hippo.history.store.archive import Archive, Session
from hippo.history.work.calls import Call, Failure, calls_in
from hippo.history.work.changes import FileNames, MadeCommit, commits_of
from hippo.history.work.fixes import complaints


class Failing(NamedTuple):
    command: str
    error: str
    turn: Turn


class Digest(NamedTuple):
    session: Session
    resume: str
    asked: list[Turn]
    files: dict[str, int]  # how often each was edited, the most first
    commits: list[MadeCommit]
    failing: list[Failing]
    reply: Turn | None  # the agent's last words
    last: Turn

    def summary(self) -> dict[str, Any]:
        failing = [
            {"command": command, "error": error, "session": turn.session, "ordinal": turn.ordinal}
            for command, error, turn in self.failing
        ]
        return {
            **session_summary(self.session, self.resume),
            "asked": [whole_turn(turn) for turn in self.asked],
            "files": [{"path": path, "edits": edits} for path, edits in self.files.items()],
            "commits": [commit.summary() for commit in self.commits],
            "failing": failing,
            "last_reply": whole_turn(self.reply) if self.reply else None,
        }


def digest_of(archive: Archive, session: Session) -> Digest:
    """The digest of a session. The work of its subagents counts as its own."""
    calls = calls_of(archive, session.id)
    replies = queries.said_in(archive, session.id, "assistant")
    return Digest(
        session=session,
        resume=resume_command(archive, session),
        asked=asked_in(archive, session.id),
        files=files_changed(archive, calls),
        commits=_commits(calls),
        failing=_still_failing(calls),
        reply=replies[-1] if replies else None,
        last=archive.turns_at(session.id, archive.ordinals(session.id)[-1:])[0],
    )


def calls_of(archive: Archive, session: str) -> list[Call]:
    """The tool calls of a session and of its subagents, in order."""
    family = sorted(archive.with_subagents([session]))
    return sorted((call for name in family for call in calls_in(archive, name)), key=lambda call: call.turn.time)


def asked_in(archive: Archive, session: str) -> list[Turn]:
    asked = queries.said_in(archive, session, "user")
    for turn in asked:
        turn.text = agent_named(turn.agent).typed(turn.text)  # older archives hold launchers' wrappers too
    return [turn for turn in asked if turn.text.strip()]


def files_changed(archive: Archive, calls: list[Call]) -> dict[str, int]:
    """How often each file was edited, the most first."""
    checkouts = FileNames(archive)
    return dict(Counter(checkouts.name(path, call.turn) for call in calls for path in call.edited).most_common())


def _commits(calls: list[Call]) -> list[MadeCommit]:
    commits: list[MadeCommit] = []
    for call in calls:
        made = commits_of(call)
        if made and commits and "--amend" in call.action.command:
            commits.pop()
        commits += made
    return commits


def _still_failing(calls: list[Call]) -> list[Failing]:
    """Commands whose last run failed. A `grep` that found nothing, or a `cat` of no file, is not unfinished work."""
    failures: list[Failure] = []
    for call in (call for call in calls if call.action.command):
        if failures and call.succeeded:
            failures = [failure for failure in failures if not failure.is_ended_by(call)]
        elif call.failed and call.work:
            failures = [failure for failure in failures if not failure.is_repeated_by(call)] + [Failure(call)]
    return [
        Failing(call.command, next(iter(complaints(call.result.text).values()), ""), call.result)
        for call in (failure.call for failure in failures)
        if call.result
    ]
