"""What kind of moment in a conversation an event is."""

from hippo.agents.agent import PROMPT_SUBMIT, SESSION_START, SUBAGENT_START, TOOL_EVENTS
from hippo.context.session_records import FILES, PROMPT, START
from hippo.hooks.payload import Payload
from hippo.text.chatter import is_chatter


def compacts(payload: Payload) -> bool:
    """Whether an event tells that the main conversation is, or is about to be, replaced by a summary."""
    return payload.empties and payload.source != "clear" and bool(payload.session) and not payload.subagent


def kind_of(payload: Payload) -> str:
    """The kind of event to record. Empty where it calls for no notes."""
    if payload.event in (SESSION_START, SUBAGENT_START):
        return START
    if payload.event == PROMPT_SUBMIT and not is_chatter(payload.prompt):
        return PROMPT
    return FILES if payload.event in TOOL_EVENTS and payload.files else ""
