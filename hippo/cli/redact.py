from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Json, Option, Yes
from hippo.cli.terminal import confirm, progress_line, say, say_ahead, say_json, warn
from hippo.history import open_history
from hippo.history.redacting import Unredacted
from hippo.text.words import counted, one_line

_SAMPLES = 10


def command(
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would be rewritten.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Rewrite archived turns that hold what is redacted today.

    A new `redact` pattern, or a newer hippo, hides such text at once wherever it would be shown or sent. The archive
    keeps it, in case the pattern was a mistake, until you run this.

    \b
    Examples:
      hippo redact --dry-run
      hippo redact --yes
    """
    from hippo.forget.stores import redact_everywhere

    here = environment.current_folder()
    with open_history(environment.load_home(warn, download=False), fresh=False) as history:
        with progress_line() as progress:
            history.ingest(progress=progress)
            history.screen(progress=progress)
        found, files = redact_everywhere(history, here, dry_run=True)
        has_work = bool(files) or not found.is_empty
        asks = has_work and not (yes or dry_run)
        if asks or not as_json:
            say_ahead(_preview(found, files) if has_work else "Nothing that is redacted today is stored.", as_json)
        if asks:
            confirm("Rewrite for good?", "nothing was rewritten")
        rewrites = (asks or yes) and not dry_run
        if rewrites:
            found, files = redact_everywhere(history, here, dry_run=False)
    if as_json:
        say_json({"rewritten": rewrites, "files": files, **found.summary()})
    elif has_work and rewrites:
        say(f"Rewrote {counted(len(found.turns), 'turn')}" + (f" and {counted(files, 'file')}." if files else "."))
    elif has_work:
        say("Nothing was rewritten: this is a dry run.")


def _preview(found: Unredacted, files: int) -> str:
    kinds = ", ".join(f"{kind} ({count:,})" for kind, count in found.kinds.most_common())
    lines = [f"To rewrite: {counted(len(found.turns), 'turn')}" + (f", with {kinds}" if kinds else "")]
    lines += [f"  {address}  {one_line(text, 120)}" for address, text in list(found.samples.items())[:_SAMPLES]]
    if len(found.turns) > _SAMPLES:
        lines.append(f"  and {len(found.turns) - _SAMPLES:,} more; --dry-run --json lists every address")
    if found.labels:
        lines.append(f"  and {counted(len(found.labels), 'name')} of sessions or branches")
    if files:
        lines.append(f"  and {counted(files, 'file')} of workspaces' records, receipts and reports")
    return "\n".join(lines)
