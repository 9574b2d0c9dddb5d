from pathlib import Path
from typing import Annotated

from hippo.cli import environment
from hippo.cli.options import Argument, Json
from hippo.cli.terminal import progress_line, say, say_json, tell, warn
from hippo.history import open_history
from hippo.text.words import counted
from hippo.times import now


def command(
    folder: Annotated[
        Path, Argument(metavar="DIR", help="A folder that Syncthing, Dropbox, rsync or git keeps in step.")
    ],
    as_json: Json = False,
) -> None:
    """Exchange turns and personal notes with your other machines, through a folder.

    The folder is not encrypted: whoever can read it can read your history. What was forgotten on another machine is
    forgotten here too.

    \b
    Examples:
      hippo sync ~/Sync/hippo
    """
    from hippo.sync.run import sync

    home = environment.load_home(warn, download=False)
    with open_history(home, fresh=False) as history, progress_line() as progress:
        history.ingest(progress=progress)
        here = environment.current_folder()
        done = sync(history, folder.expanduser(), here, now(), progress)
    if done.files_waiting:
        warn(f"{counted(done.files_waiting, 'file')} in {folder} had not arrived whole; the next sync tries again")
    if as_json:
        say_json(done._asdict())
        return
    news = [f"received {counted(done.turns, 'turn')} and {counted(done.notes, 'note')}"]
    if done.forgotten:
        news.append(f"forgot {counted(done.forgotten, 'turn')}")
    news.append(f"wrote {counted(done.files_written, 'file')}")
    say(f"Synced with {counted(done.machines, 'other machine')}: {', '.join(news)}.")
    if done.turns and home.models.encoder_name:
        tell("The new turns are found by their words now, and by meaning after `hippo ingest`.")
