"""What a hook says when a command fails as one did before: what got past it then."""

from hippo.agents.turn import Turn
from hippo.agents.wrappers import wrap
from hippo.context.session_records import editing_record, keeper_of
from hippo.history import Unready, open_history
from hippo.history.work.cures import hint
from hippo.hooks.log import log_error
from hippo.hooks.payload import Payload
from hippo.settings.config import Workspace
from hippo.settings.home import Home
from hippo.settings.known_workspaces import register
from hippo.system.errors import HippoError
from hippo.text.words import well_formed


def cure(home: Home, workspace: Workspace, payload: Payload, now: int) -> str:
    """The text to add after a command that seems to have failed, or nothing. Each error's cure is told once."""
    if not home.archive.exists():
        return ""
    result = Turn(payload.session, payload.agent.name, "tool_result", well_formed(payload.output), now, b"")
    result.cwd = str(payload.folder)
    result.is_error = payload.failed
    try:
        with open_history(home, fresh=False, wait=False) as history:
            if not (found := history.cure(well_formed(payload.action.command), result, workspace.project)):
                return ""
            text = wrap(hint(found))
        return text if not payload.session or _is_news(found.name, home, workspace, payload) else ""
    except Unready:
        return ""
    except (HippoError, OSError) as error:  # the notes are still served
        log_error(home.path, now, f"no cure for a failed command was given: {error}")
        return ""


def _is_news(name: str, home: Home, workspace: Workspace, payload: Payload) -> bool:
    """Whether the conversation lacks a cure, which from now on it is taken to have."""
    register(home.path, keeper_of(workspace).root)
    with editing_record(workspace, payload.session) as record:
        has = record.has(payload.subagent)
        record.in_context[payload.subagent] = sorted({*has, name})
    return name not in has
