"""Grading a run: by its case's command, or by a model that is not told which arm it sees."""

import os
import re
from pathlib import Path

from hippo.agents.own_calls import use_by_script
from hippo.eval.work.cases import WorkCase
from hippo.eval.work.kept import Grade, Work
from hippo.eval.work.options import WorkOptions
from hippo.eval.work.processes import run_program
from hippo.eval.work.runner import Attempt
from hippo.llm.prompts import ModelPrompt, count_tokens, fenced
from hippo.llm.replies import answers, text_of
from hippo.llm.run import Caller, ModelRun, total_of
from hippo.system.errors import HippoError
from hippo.text.digests import digest

_INSTRUCTIONS = Path(__file__).with_name("judge.md")
_RETRY = 'Reply with only the JSON object, whose "verdict" is "pass" or "fail".'
_VERDICTS = {"pass": True, "confirm": True, "fail": False, "reject": False}
_NOT_RUN = (126, 127)  # the shell could not start a program
_KILLED = (-1, -2, -9, -15, 137, 143)
_OUTPUT_CHARS = 2000
_OWN = re.compile(r"""(?:^|[\s/"'])(?:hippo(?:$|[\s"'])|\.hippo\b)|\bHIPPO_[A-Z]|mcp__hippo|\.\./(?:home|scratch)\b""")


def grader_of(case: WorkCase, options: WorkOptions) -> str:
    """A digest of what grades a case. A kept grade counts only under the same."""
    if case.check:
        return digest(case.check)
    return digest(case.judge, _INSTRUCTIONS.read_text("utf-8"), *options.home.config.model_command)


def run_check(check: str, attempt: Attempt, options: WorkOptions) -> Grade:
    """Raises HippoError if the check could not give an answer."""
    runner = options.runner
    # In a git hook, these would lead the check's own git to the user's checkout.
    variables = {name: value for name, value in runner.variables(attempt).items() if not name.startswith("GIT_")}
    argv = ["/bin/sh", "-c", f"exec 2>&1\n{check}"]
    ended = run_program(argv, attempt.folder, variables, seconds=options.check_seconds, stopping=runner.stopping)
    output = ended.printed[-_OUTPUT_CHARS:]
    if ended.code is None or ended.code in (*_NOT_RUN, *_KILLED):
        raise HippoError(f"the check could not be run: {' '.join([ended.reason, *output.splitlines()[-1:]])}")
    return Grade(ended.code == 0, f"The check exited with code {ended.code}.\n{output}")


class Judge:
    def __init__(self, options: WorkOptions) -> None:
        self._options = options
        self._runs: list[ModelRun] = []  # one for each question, as the caps of a dream are not the judge's

    @property
    def spent(self) -> ModelRun:
        return total_of(self._runs)

    def grade(self, case: WorkCase, work: Work) -> Grade:
        """Raises HippoError if the model gives no verdict."""
        home = self._options.home
        redact = home.redactor().redact
        room = home.config.dream_prompt_tokens
        parts = {
            "The task": redact(case.task),
            "What must hold": redact(case.judge),
            "The diff": _within(_changed_files(work), room * 2 // 3),
            "The commands": _within([f"{it}\n" for it in map(_without_hippo, work.commands) if it], room // 4),
        }
        user = "\n\n".join(f"# {title}\n\n{fenced(text) if text else '(none)'}" for title, text in parts.items())
        self._runs.append(ModelRun())
        caller = Caller(self._runs[-1], self._options.ask, home.config, _RETRY)
        try:
            grade = caller.propose_once(ModelPrompt(_INSTRUCTIONS.read_text("utf-8").strip(), user), _read_grade)
        except HippoError as error:
            raise HippoError(f"the judge failed: {error}") from None
        if grade is None:
            raise HippoError("the judge's replies were malformed; check model_command in config.toml")
        return grade


def _read_grade(reply: str) -> Grade | None:
    for answer in answers(reply, "verdict")[-1:]:
        if (passed := _VERDICTS.get(text_of(answer, "verdict").strip().lower())) is not None:
            return Grade(passed, text_of(answer, "notes"))
    return None


def _without_hippo(script: str) -> str:
    """A script without the commands that run hippo or name its files."""
    if not (_OWN.search(script) or any(use_by_script(script))):
        return script
    pieces = re.findall(r"""((?:"(?:\\.|[^"\\])*"|'[^']*'|(?!&&|\|\|)[^;\n])+)(&&|\|\||[;\n]|$)""", script)
    kept = [command + joint for command, joint in pieces if not _OWN.search(command)]
    return "".join(kept).strip().rstrip("&|;").strip()


def _changed_files(work: Work) -> list[str]:
    """The diff file by file, without the notes that `remember` wrote, which only one arm can do."""
    told = "\n".join([work.served, *(command for command in work.commands if "hippo" in command)])

    def is_remembered(change: str) -> bool:
        note = re.search(r"(?m)^--- /dev/null\n\+\+\+ b/(.+)\n@@.*\n\+---\n(?:\+\w+: .*\n)*\+updated: ", change)
        return bool(note and (os.path.basename(note[1]) in told or "hippo remember" in told))

    return [change for change in re.split(r"(?m)^(?=diff --git )", work.diff) if not is_remembered(change)]


def _within(pieces: list[str], tokens: int) -> str:
    """The pieces joined, with the longest cut short until they fit."""
    text = "".join(pieces)
    most = max(map(len, pieces), default=0)
    while count_tokens(text) > tokens and most > 200:
        most = most * 3 // 4
        text = "".join(it if len(it) <= most else f"{it[:most]}\n[cut short]\n" for it in pieces)
    return text
