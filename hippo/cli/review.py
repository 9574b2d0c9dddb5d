import sys
from typing import TYPE_CHECKING, Annotated

from hippo.cli import environment
from hippo.cli.options import Argument, Json, Option
from hippo.cli.terminal import say, say_diff, say_json, styled, tell, warn
from hippo.system import times
from hippo.system.errors import HippoError
from hippo.text.words import counted, one_line

if TYPE_CHECKING:
    from hippo.review.items import Choice
    from hippo.review.queue import Preview
    from hippo.settings.config import Workspace
    from hippo.settings.home import Home

Ids = Annotated[list[str], Argument(metavar="ID", help="An item's id, or its start.")]


def command(
    only_list: Annotated[bool, Option("--list", help="Only list, as outside a terminal.")] = False,
    as_json: Json = False,
) -> None:
    """Accept, edit or reject the changes and lessons that wait for a person.

    On a terminal it goes through them one at a time, each with its diff and evidence. Elsewhere it lists them.

    \b
    Examples:
      hippo review
      hippo review accept 3fa9c1d2
      hippo review reject 3fa9c1d2 77be
    """
    from hippo.review.queue import ReviewQueue

    home, workspace = _home_and_workspace()
    queue = ReviewQueue(home, workspace)
    items = queue.pending()
    if as_json:
        say_json({"pending": [queue.preview(item).summary() for item in items]})
    elif not items:
        say("Nothing waits for review.")
    elif only_list or not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        for item in items:
            _show(queue.preview(item))
        say(f"{counted(len(items), 'item')} to decide: `hippo review accept ID...` or `hippo review reject ID...`")
    else:
        for number, item in enumerate(items, 1):
            preview = queue.preview(item)
            _show(preview)
            if not _decide(home, workspace, preview, f"{number} of {len(items)}"):
                break


def accept(
    ids: Ids,
    text: Annotated[str | None, Option(help="Your own wording, in place of the proposed new text.")] = None,
    to: Annotated[
        str | None, Option(metavar="PLACE", help="Where a lesson goes: note, AGENTS.md, CLAUDE.md or personal.")
    ] = None,
    scope: Annotated[
        list[str] | None, Option(metavar="GLOB", help="The files that a lesson is for; '**' for all. Repeatable.")
    ] = None,
    unguarded: Annotated[bool, Option("--no-guard", help="Write a lesson so that it stops no command.")] = False,
    as_json: Json = False,
) -> None:
    """Make the changes. Each gets a receipt for `hippo revert`.

    \b
    Examples:
      hippo review accept 3fa9c1d2 77be
      hippo review accept 3fa9c1d2 --text 'Run `make check` first.'
      hippo review accept 77be --to personal
    """
    from hippo.review.items import Choice

    if text is not None and len(ids) > 1:
        raise HippoError("--text is the wording of one item; name only that one")
    _accept(*_home_and_workspace(), ids, Choice(text, to, tuple(scope or ()), unguarded), as_json=as_json)


def reject(ids: Ids, as_json: Json = False) -> None:
    """Drop the items. They are not proposed again.

    \b
    Examples:
      hippo review reject 3fa9c1d2 77be
    """
    _reject(*_home_and_workspace(), ids, as_json=as_json)


SUBCOMMANDS = (accept, reject)


def _home_and_workspace() -> "tuple[Home, Workspace]":
    workspace = environment.require_workspace(warn)
    return environment.load_home(warn, download=False), workspace


def _accept(home: "Home", workspace: "Workspace", ids: list[str], choice: "Choice", *, as_json: bool = False) -> None:
    """Accept some items. One that no longer fits its note stays, and does not hold up the others."""
    from hippo.dream.state import keep_checked
    from hippo.review.queue import ReviewQueue
    from hippo.review.records import sole_writer

    queue = ReviewQueue(home, workspace)
    accepted = []
    problems = []
    with sole_writer(workspace):
        for item in queue.named(ids):
            try:
                receipt, changes = queue.accept(item, times.now(), choice)
            except HippoError as error:
                problems.append(f"{item.id} was not accepted: {error}")
                continue
            keep_checked(home, workspace, changes)
            accepted.append({"id": item.id, "receipt": receipt.id, "note": receipt.note})
            if not as_json:
                say(f"Accepted {item.id} into {receipt.note}. Undo: hippo revert {receipt.id}")
    if as_json:
        say_json({"accepted": accepted})
    if problems:
        raise HippoError("; ".join(problems))


def _reject(home: "Home", workspace: "Workspace", ids: list[str], *, as_json: bool = False) -> None:
    from hippo.review.queue import ReviewQueue
    from hippo.review.records import sole_writer

    queue = ReviewQueue(home, workspace)
    with sole_writer(workspace):
        items = queue.named(ids)
        for item in items:
            queue.reject(item)
    if as_json:
        say_json({"rejected": [item.id for item in items]})
    else:
        say(f"Rejected {', '.join(item.id for item in items)}.")


def _show(preview: "Preview") -> None:
    item = preview.item
    print(styled(f"{item.id}  {item.kind}  {one_line(item.text, 300)}", "bold"))
    if preview.problem:
        say(f"It cannot be accepted: {preview.problem}")
    else:
        say_diff(preview.diff)
    if item.reason:
        say(f"Why: {one_line(item.reason, 400)}")
    if guard := preview.guard:
        stopped = f"{guard['fired']:,} of {counted(guard['commands'], 'such command')}"
        say(f"Its guard would have stopped {stopped} here, in {counted(guard['conversations'], 'conversation')}.")
        for example in guard["examples"]:
            say(f"Example: {example['turn']} {example['date']}: {example['command']}")
    if item.waits:
        say(f"Left to you, as {one_line(item.waits, 400)}")
    for cited in item.evidence:
        source = " ".join(value for key, value in cited.items() if key not in ("quote", "absent"))
        say(f"Evidence: {one_line(source, 200)}: {one_line(cited.get('quote', ''), 300)}")
    say()


def _decide(home: "Home", workspace: "Workspace", preview: "Preview", place: str) -> bool:
    """Ask the person about one item, and do as they say. Returns whether to go on to the next."""
    ids = [preview.item.id]
    while True:
        print(f"[{place}] (a)ccept, (e)dit, (r)eject, (s)kip or (q)uit? ", end="", flush=True)
        line = sys.stdin.readline()
        answer = line.strip().lower()[:1] if line else "q"
        try:
            if answer == "a":
                _accept(home, workspace, ids, _choice(preview, None))
            elif answer == "e":
                _accept(home, workspace, ids, _choice(preview, _edited(preview.wording)))
            elif answer == "r":
                _reject(home, workspace, ids)
            elif answer not in ("s", "q"):
                continue
        except HippoError as error:
            tell(str(error))
            continue
        say()
        return answer != "q"


def _choice(preview: "Preview", text: str | None) -> "Choice":
    """The person's choice for an item that they accept. For a lesson, they are asked where it goes."""
    from hippo.review.items import LESSON, Choice
    from hippo.review.lessons import PLACES

    if preview.item.kind != LESSON:
        return Choice(text)
    unguarded = False
    if preview.guard:
        print("With its guard? (Y/n) ", end="")
        unguarded = _answer().lower().startswith("n")
    print("Where? Enter for as shown, or (n)ote, (r)ule for some files, (A)GENTS.md, (C)LAUDE.md, (p)ersonal: ", end="")
    answer = _answer().lower()
    if answer.startswith("r"):
        print("For which files, as globs? ", end="")
        return Choice(text, scope=(_answer(),), unguarded=unguarded)
    place = next((place for place in PLACES if place.lower().startswith(answer)), answer)
    return Choice(text, place if answer else None, unguarded=unguarded)


def _answer() -> str:
    sys.stdout.flush()
    if not (line := sys.stdin.readline()):
        raise HippoError("no answer was given, so nothing was changed")
    return line.strip()


def _edited(text: str) -> str:
    """The text after the person has edited it in their editor."""
    import shlex
    import subprocess
    import tempfile
    from pathlib import Path

    from hippo.system.files import read_text

    with tempfile.TemporaryDirectory(prefix="hippo-review-") as folder:
        file = Path(folder, "wording.md")
        file.write_text(text, encoding="utf-8", errors="replace")
        # Run it through a shell, as git does, since $VISUAL or $EDITOR may hold arguments too.
        if subprocess.run(f"{environment.editor()} {shlex.quote(str(file))}", shell=True).returncode:
            raise HippoError("the editor failed, so nothing was changed; check $VISUAL or $EDITOR")
        return read_text(file)
