import os
import sys
from pathlib import Path
from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Argument, Json, Option, Yes
from hippo.cli.terminal import confirm, progress_line, say, say_ahead, say_json, tell, warn
from hippo.history import open_history
from hippo.system.errors import HippoError
from hippo.text.words import counted


def command(
    folder: Annotated[
        Path, Argument(metavar="DIR", help="A folder that Syncthing, Dropbox, rsync or git keeps in step.")
    ],
    ask_passphrase: Annotated[bool, Option("--ask-passphrase", help="Ask for it although a key is kept.")] = False,
    notes_deleted: Annotated[
        bool, Option("--notes-deleted", help="Missing notes were deleted on purpose, even if none is left.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Exchange turns and personal notes with your other machines, through an encrypted folder.

    Each machine needs the folder's passphrase once: it is asked for, or taken from HIPPO_SYNC_PASSPHRASE. What was
    forgotten on another machine is forgotten here too. A folder that an earlier hippo wrote is encrypted once you have
    seen what it holds and agreed.

    \b
    Examples:
      hippo sync ~/Sync/hippo
    """
    from hippo.notes.kept_versions import versions_folder
    from hippo.sync.access import Passphrase
    from hippo.sync.run import SyncOptions, sync

    def confirm_upgrade(preview: str) -> None:
        progress("", 0, 0)
        say_ahead(preview, as_json)
        if not yes:
            confirm("Take it in, encrypt it, and delete the plain files?", "the folder was left as it is")

    has_terminal = sys.stdin is not None and sys.stdin.isatty()
    passphrase = Passphrase(os.environ.get("HIPPO_SYNC_PASSPHRASE"), _ask if has_terminal else None, ask_passphrase)
    request = SyncOptions(folder.expanduser(), environment.current_folder(), passphrase, confirm_upgrade, notes_deleted)
    home = environment.load_home(warn, download=False)
    with open_history(home, fresh=False) as history, progress_line() as progress:
        done = sync(history, request, progress)
    if as_json:
        say_json(done._asdict())
        return
    news = [f"received {counted(done.turns, 'turn')} and {counted(done.notes, 'note')}"]
    if done.forgotten:
        news.append(f"forgot {counted(done.forgotten, 'turn')}")
    news.append(f"wrote {counted(done.files_written, 'file')}")
    say(f"Synced with {counted(done.machines, 'other machine')}: {', '.join(news)}.")
    if done.notes_replaced:
        tell(f"The notes that were replaced or deleted are kept in {versions_folder(home)}.")
    if done.turns and home.models.encoder_name:
        tell("The new turns are found by their words now, and by meaning after `hippo ingest`.")


def _ask(is_new: bool) -> str:
    from getpass import getpass

    try:
        if not is_new:
            return getpass("The folder's passphrase: ")
        passphrase = getpass("Choose a passphrase for this folder, of several words: ")
        if getpass("Once more: ") != passphrase:
            raise HippoError("the two passphrases differ; nothing was changed")
    except EOFError:
        raise HippoError("no passphrase was given; nothing was changed") from None
    return passphrase
