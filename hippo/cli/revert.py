from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Argument, Json
from hippo.cli.terminal import say, say_json, warn
from hippo.redact.quotes import redact_quotes
from hippo.text.words import one_line


def command(
    receipt: Annotated[
        str | None, Argument(help="A receipt's id, or its start. Without it, the receipts are listed.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Undo a change that `hippo dream` made, or that you accepted in `hippo review`.

    Later edits to the note stay; if they touch the changed words, nothing is written. A reverted change is not made
    again.

    \b
    Examples:
      hippo revert
      hippo revert 3fa9c1d2
    """
    from hippo.review.receipts import Receipts
    from hippo.review.records import sole_writer

    workspace = environment.require_workspace(warn)
    home = environment.load_home(warn, download=False)
    kept = Receipts(home, workspace)
    if receipt is None:
        receipts = kept.load()
    else:
        with sole_writer(workspace):
            receipts = [kept.revert(receipt)]
    if as_json:
        say_json({"receipts": redact_quotes([found.summary() for found in receipts], home.redactor().redact)})
    elif receipt is not None:
        say(f"Reverted {receipts[0].id} in {receipts[0].note}: {one_line(receipts[0].old, 200)}")
    elif not receipts:
        say("No receipts: `hippo dream` has changed no note here.")
    else:
        for found in receipts:
            say(f"{found.id}  {found.time[:10]}  {found.status:<8}  {found.note}: {one_line(found.new, 80)}")
