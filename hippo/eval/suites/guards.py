"""How often each rule that guards a command was broken in a project's history, before and after it was written."""

from typing import Any

from hippo.context.guarding import guards_in
from hippo.eval.cases.answer_key import AnswerKey
from hippo.eval.hindsight import guard_written
from hippo.eval.report.results import CaseResult, SuiteResult, Table
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.suite import EvalRun, Suite
from hippo.history.guard_replay import GuardedCall
from hippo.notes.guards import Guard
from hippo.notes.note import Note
from hippo.system.times import iso, iso_date
from hippo.text.words import counted

_EXAMPLES = 3


class GuardsSuite(Suite):
    """It has no key, so nothing passes or fails. Each guard is a case."""

    name = "guards"
    metrics = ()
    cases: list[tuple[Guard, Note]]

    def __init__(self, key: AnswerKey) -> None:
        self._library = key.library
        guards = guards_in(key.history.home, key.library) if key.history and not key.is_set else []
        self.cases = [*{guard.name: (guard, note) for guard, note in reversed(guards)}.values()][::-1]

    def measure(self, result: SuiteResult, sandbox: Sandbox, run: EvalRun) -> None:
        calls = sandbox.history.replay_guards([guard for guard, _ in self.cases], self._library.workspace)
        result.graded = False
        rows = []
        for guard, note in self.cases:
            written = guard_written(self._library, note)
            found = _summary(note, written, calls[guard.name])
            before, after = ("{broken:,} of {commands:,}".format(**found[side]) for side in ("before", "after"))
            said = f"broken by {before} commands before it was written on {iso_date(written)}, and by {after} since"
            examples = [f"{it['date']} {it['turn']} {it['command']}" for it in found["examples"]]
            details = {"The latest that broke it": "\n".join(examples)}
            result.cases.append(CaseResult(note.path, True, said, {}, extra=found, details=details))
            rows.append([note.path, note.command, iso_date(written), before, after, found["stopped"], examples[:1]])
        result.text = f"{counted(len(rows), 'rule')} that {'guards' if len(rows) == 1 else 'guard'} a command"
        result.remarks = [f"{case.question}: {case.result}" for case in result.cases]
        result.output = "\n".join(result.remarks)
        head = ["Rule", "Command", "Written", "Broken before", "Broken since", "Stopped", "Last broken"]
        remark = (
            "These are from all of the project's history. A command that was stopped did not run, and broke nothing."
        )
        result.tables = [Table(head, rows, remark, "Rules that guard a command")]


def _summary(note: Note, written: int, calls: list[GuardedCall]) -> dict[str, Any]:
    def tally(some: list[GuardedCall]) -> dict[str, int]:
        return {"commands": len(some), "broken": sum(call.is_broken for call in some)}

    ran = [call for call in calls if call.ran]
    return {
        "note": note.path,
        "written": iso(written),
        "before": tally([call for call in ran if call.turn.time < written]),
        "after": tally([call for call in ran if call.turn.time >= written]),
        "stopped": sum(call.was_stopped and call.is_broken and call.turn.time >= written for call in calls),
        "examples": [call.example() for call in reversed(ran) if call.is_broken][:_EXAMPLES],
    }
