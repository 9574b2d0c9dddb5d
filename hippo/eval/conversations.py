"""What the person typed in a project, and what the agent did after each prompt."""

import os
from collections import defaultdict
from dataclasses import dataclass, field

from hippo.agents.tools import Action, action_of
from hippo.agents.turn import SUBAGENT, Turn, parent_of
from hippo.history import Filters, History
from hippo.settings.config import Workspace
from hippo.system.projects import top_of_checkout


@dataclass
class TypedPrompt:
    turn: Turn
    calls: list[Turn] = field(default_factory=list)  # up to the next prompt, a subagent's too; see `add_calls`

    @property
    def text(self) -> str:
        return self.turn.text


def is_typed(turn: Turn) -> bool:
    """Whether a person typed the turn. A subagent's prompts come from another agent."""
    return turn.role == "user" and not turn.parent and SUBAGENT not in turn.session


def typed_prompts(history: History, project: str) -> list[TypedPrompt]:
    """The prompts that a prompt hook would have been given, in the order of archiving."""
    turns = filter(is_typed, history.select(Filters(project=project, role="user")))
    return [TypedPrompt(turn) for turn in turns if not _answers_a_call(history, turn)]


def _answers_a_call(history: History, turn: Turn) -> bool:
    """Whether the words were typed in reply to a tool call. They arrive inside its result, where no hook sees them."""
    near = history.select(Filters()).between(turn.session, turn.position - 1, turn.position, role="tool_result")
    return any(result.time == turn.time and turn.text in result.text for result in near)


def reply_before(history: History, prompt: Turn) -> str:
    """The message with which the agent ended its turn before a prompt. Empty if it was interrupted at work."""
    near = history.select(Filters()).between(prompt.session, prompt.position - 1, prompt.position)
    return "".join(turn.text for turn in near[-2:-1] if turn.role == "assistant")


def by_conversation(prompts: list[TypedPrompt]) -> list[list[TypedPrompt]]:
    """The prompts grouped by conversation, the oldest conversation first."""
    conversations = defaultdict(list)
    for prompt in sorted(prompts, key=lambda prompt: prompt.turn.position):
        conversations[prompt.turn.session].append(prompt)
    return sorted(conversations.values(), key=lambda found: (found[0].turn.time, found[0].turn.session))


def add_calls(history: History, conversation: list[TypedPrompt]) -> None:
    """Give each of a conversation's prompts the tool calls that followed it."""
    session = conversation[0].turn.session
    calls = history.select(Filters(session=session, role="tool_call"))
    for call in sorted(calls, key=lambda call: (call.time, call.position)):
        if call.session == session:
            earlier = [prompt for prompt in conversation if prompt.turn.position < call.position]
        elif parent_of(call.session) == session:
            earlier = [prompt for prompt in conversation if prompt.turn.time <= call.time]
        else:
            continue
        if earlier:
            earlier[-1].calls.append(call)


def action_here(call: Turn, workspace: Workspace) -> Action:
    """What a call did, as if in this checkout: it may have run in another worktree or clone of the project."""
    action = action_of(call)
    if not action.files:
        return action
    ours = top_of_checkout(str(workspace.checkout)) or str(workspace.checkout)
    theirs = top_of_checkout(call.cwd, [call.cwd])

    def moved(path: str) -> str:
        if theirs and not path.startswith(f"{ours}/") and path.startswith(f"{theirs}/"):
            return os.path.join(ours, os.path.relpath(path, theirs))
        return path

    return action._replace(read=tuple(map(moved, action.read)), edited=tuple(map(moved, action.edited)))
