import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from hippo.cli import environment
from hippo.cli.terminal import counted, progress_line, tell, warn
from hippo.errors import HippoError


def command(
    file: Annotated[Path | None, typer.Argument(help="Where to write. By default, stdout.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="The same as FILE.")] = None,
) -> None:
    """Write the archive as JSONL, which `hippo ingest FILE` reads back with the same addresses.

    \b
    Examples:
      hippo export backup.jsonl
      hippo export | zstd > backup.jsonl.zst
    """
    from hippo.files import replacing
    from hippo.history import open_history

    if file and output and file != output:
        raise HippoError("give the file once: either FILE or --output")
    target, home = file or output, environment.load_home(warn)
    if target and os.path.realpath(target).startswith(os.path.realpath(home.archive)):
        raise HippoError(f"{target} is the archive itself; choose another file")
    with open_history(home, fresh=False) as history:
        try:
            with progress_line() as progress:
                history.ingest(progress=progress)
        except (HippoError, OSError) as error:  # a backup matters most when something is wrong
            warn(f"the newest turns could not be read: {error}")
        lines = (line.encode() for line in history.export())
        if target is None or str(target) == "-":
            sys.stdout.buffer.writelines(lines)
            return
        try:
            special = target.exists() and not target.is_file()  # a pipe or device is written to, never replaced
            with target.open("wb") if special else replacing(target) as stream:
                stream.writelines(lines)
        except OSError as error:
            raise HippoError(f"{target}: {error.strerror}; the export was not written") from None
        tell(f"Wrote {counted(history.turn_count, 'turn')} to {target}.")
