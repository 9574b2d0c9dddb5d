"""Any other agent, through `agent_command`: it runs in the clone, with the task on stdin."""

import hashlib
import json
import os
import shlex
import shutil
import uuid
from collections.abc import Mapping, Sequence

from hippo.agents.agent import PROMPT_SUBMIT, SESSION_START
from hippo.agents.fields import as_record, mapping, string
from hippo.eval.work.processes import run_program
from hippo.eval.work.runner import FAILED, FINISHED, Attempt, Caps, Outcome, Runner
from hippo.llm.command import CHILD_MARKER
from hippo.llm.output import read_output
from hippo.text.digests import digest
from hippo.text.words import one_line

_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_HOOK_SECONDS = 120


class AgentCommand(Runner):
    name = "agent_command"
    capped_in = ("seconds",)
    uncapped = "An agent_command is yours to confine. Its spending counts only if it reports it."

    def __init__(self, argv: Sequence[str], environment: Mapping[str, str]) -> None:
        super().__init__(environment)
        self.argv = [os.path.expanduser(argv[0]), *argv[1:]]

    def identity(self) -> str:
        """The command, with a digest of its program and its scripts, as an edit of those makes another agent."""
        program = shutil.which(self.argv[0], path=self.environment.get("PATH")) or self.argv[0]
        files = [program, *(word for word in self.argv[1:] if word.endswith(_SCRIPTS))]
        return f"{shlex.join(self.argv)} ({digest(*map(_content_digest, files))[:8]})"

    def command_line(self, with_hippo: bool, caps: Caps) -> list[str]:
        return self.argv

    def why_not_confined(self) -> str:
        return ""  # that is left to its user

    def run(self, attempt: Attempt) -> Outcome:
        served = self._from_hooks(attempt) if attempt.with_hippo else ""
        # The agent may have hippo's hooks installed, which would serve both arms.
        variables = {**self.variables(attempt), CHILD_MARKER: "1"}
        typed = f"{served}\n\n{attempt.task}" if served else attempt.task
        seconds = attempt.caps.seconds
        ended = run_program(self.argv, attempt.folder, variables, typed=typed, seconds=seconds, stopping=self.stopping)
        output = read_output(ended.printed)
        if output.is_error and ended.status in (FINISHED, FAILED):
            ended = ended._replace(status=FAILED, reason=f"the agent reported an error: {one_line(output.text, 300)}")
        return Outcome(
            ended.status,
            ended.reason,
            reply=output.text,
            tokens=output.tokens or None,
            dollars=output.dollars or None,
            seconds=ended.seconds,
            served=served,
        )

    def _from_hooks(self, attempt: Attempt) -> str:
        """What the hooks give at a conversation's start, and for the task as its first prompt."""
        session = {"session_id": str(uuid.uuid4()), "cwd": str(attempt.folder), "can_stop": False}
        argv = [*self.launcher(attempt).argv, "hook", "--deadline", str(_HOOK_SECONDS // 2)]
        texts = []
        for event, fields in ((SESSION_START, {"source": "startup"}), (PROMPT_SUBMIT, {"prompt": attempt.task})):
            typed = json.dumps({**session, "hook_event_name": event, **fields})
            variables = self.variables(attempt)
            ended = run_program(
                argv, attempt.folder, variables, typed=typed, seconds=_HOOK_SECONDS, stopping=self.stopping
            )
            texts.append(hook_text(ended.printed))
        return "\n\n".join(filter(None, texts))


def _content_digest(path: str) -> str:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return ""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hook_text(printed: str) -> str:
    """The text that a hook's answer adds to the conversation."""
    return string(mapping(as_record(printed).get("hookSpecificOutput")).get("additionalContext"))
