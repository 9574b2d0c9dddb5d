"""The errors that keep coming back in a project's history, and what the hook would have said when they did."""

from typing import Any

from hippo.eval.cases.answer_key import AnswerKey
from hippo.eval.report.results import CaseResult, SuiteResult, Table
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.suite import EvalRun, Suite
from hippo.history import Filters
from hippo.history.work.cures import QUOTE_CHARS, hint
from hippo.history.work.recurring import Recurring, recurring_errors
from hippo.system.times import iso_date
from hippo.text.words import counted, one_line

_LISTED = 10


class ErrorsSuite(Suite):
    """It has no key, so nothing passes or fails. Each recurring error is a case."""

    name = "errors"
    metrics = ()
    cases: list[Recurring]

    def __init__(self, key: AnswerKey) -> None:
        history = None if key.is_set else key.history
        self._failures = history.failures(Filters(key.library.workspace.project)) if history else []
        self.cases = recurring_errors(self._failures)

    def measure(self, result: SuiteResult, sandbox: Sandbox, run: EvalRun) -> None:
        hints = sum(bool(failure.hint) for failure in self._failures)
        errors = [_summary(error) for error in self.cases]
        result.graded = False
        result.cases = [_case(error) for error in errors]
        result.text = (
            f"{counted(len(errors), 'error')} came back in later conversations; "
            f"the hook would have told a cure for {hints:,} of {counted(len(self._failures), 'failed command')}"
        )
        result.extra = {"failed_commands": len(self._failures), "hints": hints}
        result.output = "\n".join(f"{case.question}: {case.result}" for case in result.cases)
        head = ["Error", "Command", "Conversations", "Last", "Hinted", "What got past it"]
        rows = [
            [it["line"], it["command"], it["conversations"], it["last"], len(it["hinted"]), it["cure"] or "not known"]
            for it in errors
        ]
        remark = "These are from all of the project's history. `hippo learn` can make a note of each."
        result.tables = [Table(head, rows, remark, "Errors that keep coming back", most=_LISTED)]


def _summary(error: Recurring) -> dict[str, Any]:
    last = error.failures[-1]
    cure = error.cure
    hinted = [(failure.result.address, hint(failure.hint)) for failure in error.failures if failure.hint]
    return {
        "line": one_line(error.line, QUOTE_CHARS),
        "command": one_line(last.attempt.call.command, QUOTE_CHARS),
        "conversations": len(error.firsts),
        "last": f"{iso_date(last.result.time)} {last.result.address}",
        "turns": [failure.result.address for failure in error.firsts],
        "cure": [one_line(command, QUOTE_CHARS) for command in cure.commands] if cure else [],
        "hinted": [{"turn": turn, "text": text} for turn, text in hinted],
    }


def _case(error: dict[str, Any]) -> CaseResult:
    hinted = error["hinted"]
    said = f"in {counted(error['conversations'], 'conversation')}, and hinted {counted(len(hinted), 'time')}"
    details = {"Command": error["command"], "The last hint": hinted[-1]["text"] if hinted else ""}
    return CaseResult(error["line"], True, said, {}, hits=[it["turn"] for it in hinted], extra=error, details=details)
