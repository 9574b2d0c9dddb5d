"""The shell line around an installed hook, which keeps a missing, broken or hung hippo from troubling the agent.

Agents take an exit code of 2 as an order to refuse the prompt, show what a hook prints on stderr, and pass stray text
to the model. The line stands in the agent's own settings, as it must work when nothing of hippo is left.
"""

import shlex

_SHELL = ["/bin/sh", "-c"]
_SCRIPT_NAME = "hippo"
_MARGIN_SECONDS = 0.5
# It has no quote or backslash that fish would read differently. Its variables have long names, because Gemini CLI
# fills in any that the environment has.
_SCRIPT = (
    "exec 2>/dev/null 3<&0; "  # a job in the background gets no stdin, so that is kept as 3
    "sleep SECONDS >&2 & hippo_timer=$!; "
    '{ hippo_answer=$("$@" <&3) && case $hippo_answer in {*}) printf %s "$hippo_answer";; esac; '
    "cat <&3 >&2; "  # an agent reports an error if the event that it writes is not read
    "kill -9 $hippo_timer; } & "
    "wait $hippo_timer && { pkill -9 -P $!; kill -9 $!; }; "  # the time ran out: end that job and its child
    "exit 0"
)


def guarded(words: list[str], seconds: int) -> str:
    """A command that runs `words`, exits 0 within `seconds`, and prints only the JSON of a run that succeeded."""
    script = _SCRIPT.replace("SECONDS", f"{seconds - _MARGIN_SECONDS:g}")
    return shlex.join([*_SHELL, script, _SCRIPT_NAME, *words])


def unguarded(words: list[str]) -> list[str]:
    """The words of a command, without the guard if it has one."""
    return words[4:] if words[:2] == _SHELL and words[3:4] == [_SCRIPT_NAME] else words
