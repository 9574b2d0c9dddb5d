"""What is known against one name in a note."""

from typing import NamedTuple

from hippo.checkout.losses import Loss


class Finding(NamedTuple):
    """A reason to think a name stale. It is proof only with the loss that the history shows."""

    why: str
    loss: Loss | None = None
    unmistakable: bool = False  # the note can mean nothing else, so it does not matter when it was written


def lost_name(loss: Loss, *, sure: bool, unmistakable: bool = False) -> Finding:
    """The finding for a name or a task that was removed or renamed."""
    how = f"renamed to {loss.new_name}" if loss.new_name else f"removed from {loss.path}"
    return Finding(f"{how} in {loss.commit}", loss if sure else None, unmistakable)
