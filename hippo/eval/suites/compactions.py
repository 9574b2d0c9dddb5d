"""How many of a project's conversations were compacted, and what the hooks would have given back each time."""

import json
import os
from contextlib import suppress
from statistics import median

from hippo.agents.agent import PROMPT_SUBMIT, SESSION_START
from hippo.agents.compactions import compaction_times
from hippo.agents.table import bare_id
from hippo.agents.turn import Turn
from hippo.context.session_records import SessionRecord
from hippo.eval.cases.answer_key import AnswerKey
from hippo.eval.conversations import by_conversation
from hippo.eval.report.results import CaseResult, SuiteResult
from hippo.eval.sandbox import Sandbox
from hippo.eval.suites.suite import EvalRun, Suite
from hippo.hooks.answer import Extras, choose, record_answer
from hippo.hooks.payload import read_payload
from hippo.system.times import iso, minute
from hippo.text.words import counted, one_line


class CompactionsSuite(Suite):
    """It has no key, so nothing passes or fails. Only transcripts tell of compactions, as the archive keeps none."""

    name = "compactions"
    metrics = ()
    cases: list[Turn]  # each conversation's first prompt

    def __init__(self, key: AnswerKey) -> None:
        self.cases = [conversation[0].turn for conversation in by_conversation(key.replayed)]
        self._library = key.library

    def measure(self, result: SuiteResult, sandbox: Sandbox, run: EvalRun) -> None:
        files = {os.path.basename(path): path for path in sandbox.history.transcripts_read()}
        times: dict[str, list[int]] = {}
        for first in run.each("Compactions", self.cases):
            session = first.session
            for path in (path for name, path in files.items() if f"{bare_id(session)}.jsonl" in name):
                with suppress(OSError):
                    times[session] = sorted({*times.get(session, ()), *compaction_times(path, after=first.time)})
            result.cases += [self._case(first, time, sandbox) for time in times.get(session, ())]
        compacted = sum(map(bool, times.values()))
        result.graded = False
        result.text = f"{compacted:,} of {counted(len(times), 'conversation')} compacted"
        if given := [case.extra for case in result.cases if case.extra["text"]]:
            tokens = median(it["tokens"] for it in given)
            result.text += (
                f", {counted(len(result.cases), 'time')} in all; the hooks would have given back requests, files "
                f"and commands {counted(len(given), 'time')}, in a median of {tokens:,.0f} tokens"
            )
        if unknown := len(self.cases) - len(times):
            result.text += f"; it is not known for {unknown:,} more, whose transcripts are gone or do not say"
        result.extra = {"conversations": len(times), "compacted": compacted, "unknown": unknown}

    def _case(self, first: Turn, time: int, sandbox: Sandbox) -> CaseResult:
        text = self._given_back(first, time, sandbox)
        tokens = self._library.models.count(text) if text else 0
        return CaseResult(
            f"{one_line(first.text, 70)} ({first.session[:8]}, compacted {minute(time)})",
            passed=True,
            result=f"served {counted(tokens, 'token')}" if text else "silent",
            shares={},
            hits=[first.session] if text else [],
            extra={"session": first.session, "time": iso(time), "tokens": tokens, "text": text},
            details={"Served": text},
        )

    def _given_back(self, first: Turn, time: int, sandbox: Sandbox) -> str:
        """The recap as the hook fits it in: at the compaction, or once the standing rules have left it room."""
        fields = {"hook_event_name": SESSION_START, "source": "compact", "cwd": str(self._library.workspace.checkout)}
        payload = read_payload(json.dumps(fields).encode(), first.agent)._replace(session=first.session)
        record = SessionRecord(first.session, awaits_recap=True)
        extras = Extras(catches_up=True, recap=sandbox.history.recap(first.session, time))
        while True:
            answer = choose(sandbox.home, self._library, payload, record, time, extras=extras)
            if answer.recap is not None or not answer.text:
                return answer.recap or ""
            record_answer(record, answer, payload, self._library)
            payload = payload._replace(event=PROMPT_SUBMIT, source="")
