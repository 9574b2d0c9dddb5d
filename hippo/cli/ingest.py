from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from hippo.agents.table import listed
from hippo.cli import environment
from hippo.cli.options import Argument, Json, Option
from hippo.cli.terminal import progress_line, say, say_json, tell, warn
from hippo.history import History, open_history
from hippo.settings.config import find_workspace
from hippo.system.errors import HippoError, Progress
from hippo.text.words import counted

if TYPE_CHECKING:
    from hippo.notes.library import Library

_FILES_NAMED = 5


def command(
    paths: Annotated[
        list[Path] | None, Argument(help="Files or folders to read instead of the configured roots.")
    ] = None,
    full: Annotated[bool, Option("--full", help="Read and index everything again. No turn is lost.")] = False,
    no_vectors: Annotated[bool, Option("--no-vectors", help="Stop once the words are searchable.")] = False,
    as_json: Json = False,
) -> None:
    """Archive and index new turns, and cache the notes.

    Words are searchable first. Vectors follow, newest first; stop at any time, and the next run goes on.

    \b
    Examples:
      hippo ingest
      hippo ingest backup.jsonl
    """
    home = environment.load_home(warn)
    home.models.retry_encoder = True
    if absent := [path for path in paths or [] if not path.exists()]:
        raise HippoError(f"{absent[0]}: no such file or folder")
    with open_history(home, fresh=False) as history, progress_line() as progress:
        result = history.ingest([str(path) for path in paths or []], full=full, progress=progress)
        unredacted = history.screen(progress=progress)
        warn_of_skipped(result.skipped)
        notes = _cache_notes(history, progress, vectors=not no_vectors)
        vectors = 0 if no_vectors else history.encode(progress=progress)
    skipped = sum(result.skipped.values(), Counter[str]())
    if as_json:
        files = {"files": result.files, "files_read": result.files_read}
        made = {"turns": result.turns, "vectors": vectors, "notes": notes}
        kept_out = {"excluded": result.excluded, "blanked": result.blanked, "unredacted": unredacted}
        say_json({**files, **made, **kept_out, "skipped": dict(skipped)})
        return
    if not result.files:
        roots = tuple(map(str, paths or home.config.transcript_roots))
        warn(f"no transcripts found in {listed(roots, environment.default_roots())}")
    parts = [f"Read {result.files_read:,} of {counted(result.files, 'file')}: {counted(result.turns, 'new turn')}"]
    parts += [counted(count, noun) for noun, count in (("new vector", vectors), ("note", notes)) if count]
    if result.excluded:
        parts.append(f"{counted(result.excluded, 'turn')} excluded")
    say(", ".join(parts) + (f". Skipped {_listed(skipped)}." if skipped else "."))
    if result.blanked:
        say(f"Blanked a forgotten phrase {counted(result.blanked, 'time')}. `hippo forget --lift` ends a ban.")
    if unredacted:
        turns = counted(unredacted, "earlier turn")
        tell(f"What is redacted today is hidden in {turns}, but still stored. `hippo redact` rewrites the archive.")


def _cache_notes(history: History, progress: Progress, *, vectors: bool) -> int:
    """Cache the notes of the current workspace, if there is one. Returns how many there are."""
    try:
        if workspace := find_workspace(environment.current_folder(), warn):
            from hippo.notes.library import open_library

            with open_library(history.home, workspace) as library:
                cache_library(library, history, progress, vectors=vectors)
                return len(library.notes)
    except HippoError as error:
        warn(f"{error} (the notes were not cached)")
    return 0


def cache_library(library: "Library", history: History, progress: Progress, *, vectors: bool = True) -> None:
    """Work out all that the hooks need to rank a workspace's notes."""
    from hippo.context.prepare import learn_habits, prepare_notes
    from hippo.settings.known_workspaces import register

    with suppress(HippoError):  # `hippo forget` reports a damaged list
        register(history.home.path, library.workspace.root)  # it may have moved, with records that `forget` must find
    prepare_notes(library, vectors=vectors, progress=progress)
    progress("Reading this project's prompts", 0, 0)
    learn_habits(library, history, vectors=vectors, wait=False)


def warn_of_skipped(skipped: dict[str, Counter[str]]) -> None:
    for path, reasons in list(skipped.items())[:_FILES_NAMED]:
        warn(f"{path}: skipped {_listed(reasons)}")
    if len(skipped) > _FILES_NAMED:
        warn(f"lines were skipped in {len(skipped) - _FILES_NAMED} more files; `hippo doctor` has the totals")


def _listed(reasons: Counter[str]) -> str:
    return ", ".join(f"{reason} ({count:,})" for reason, count in reasons.most_common())
