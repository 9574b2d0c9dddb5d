"""What the person typed in a project, and what the agent did after each prompt."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from hippo.agents.tools import Action, action_of
from hippo.agents.turn import SUBAGENT, Turn, parent_of
from hippo.history import Filters, History
from hippo.projects import nearest
from hippo.settings import Workspace


@dataclass
class Prompt:
    turn: Turn
    text: str  # with the turns that were sent in the same message
    opens: bool  # it is the first of its conversation
    calls: list[Turn] = field(default_factory=list)  # up to the next prompt, a subagent's too; see `add_calls`


def is_typed(turn: Turn) -> bool:
    """A subagent's user is another agent."""
    return turn.role == "user" and not turn.tool and SUBAGENT not in turn.session


def typed_prompts(history: History, project: str) -> list[Prompt]:
    """Conversation by conversation, each in order."""
    turns = filter(is_typed, history.select(Filters(project=project, role="user")))
    prompts: list[Prompt] = []
    for _, conversation in groupby(sorted(turns, key=lambda t: (t.session, t.ordinal)), lambda turn: turn.session):
        before = None
        for turn in conversation:
            if before and (turn.time, turn.ordinal) == (before.time, before.ordinal + 1):
                prompts[-1].text += f"\n{turn.text}"
            else:
                prompts.append(Prompt(turn, turn.text, opens=before is None))
            before = turn
    return prompts


def by_conversation(prompts: list[Prompt]) -> list[list[Prompt]]:
    """The oldest conversation first."""
    conversations = defaultdict(list)
    for prompt in sorted(prompts, key=lambda prompt: prompt.turn.ordinal):
        conversations[prompt.turn.session].append(prompt)
    return sorted(conversations.values(), key=lambda found: (found[0].turn.time, found[0].turn.session))


def add_calls(history: History, conversation: list[Prompt]) -> None:
    """Give each of a conversation's prompts the tool calls that followed it."""
    session = conversation[0].turn.session
    for call in history.select(Filters(session=session, role="tool_call")):
        if call.session == session:
            earlier = [prompt for prompt in conversation if prompt.turn.ordinal < call.ordinal]
        elif parent_of(call.session) == session:
            earlier = [prompt for prompt in conversation if prompt.turn.time <= call.time]
        else:
            continue
        if earlier:
            earlier[-1].calls.append(call)


def action_here(call: Turn, workspace: Workspace) -> Action:
    """What a call did, as if in this checkout: it may have run in another worktree of the project."""
    action = action_of(call)
    if not action.files:
        return action
    theirs, ours = (nearest(folder, ".git") for folder in (call.cwd, str(workspace.checkout)))

    def moved(path: str) -> str:
        if theirs and ours and path.startswith(f"{theirs}/"):
            return os.path.join(ours, os.path.relpath(path, theirs))
        return path

    return action._replace(read=tuple(map(moved, action.read)), edited=tuple(map(moved, action.edited)))
