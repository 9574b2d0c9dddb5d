"""A copy of a home, for work that must leave the user's own as it is."""

import shutil
import sqlite3
from contextlib import closing

from hippo.errors import HippoError
from hippo.files import locked
from hippo.home import Home


def copy_home(home: Home, copy: Home) -> None:
    """The archive goes last, so that no index is ahead of it. It is copied as it stands, and never migrated."""
    left_out = shutil.ignore_patterns(f"{home.archive.name}*", f"{home.note_cache.name}*", "*.lock", "*.hippo-tmp")
    try:
        with locked(home.ingest_lock):
            shutil.copytree(home.path, copy.path, ignore=left_out, ignore_dangling_symlinks=True)
            with closing(sqlite3.connect(home.archive)) as source, closing(sqlite3.connect(copy.archive)) as target:
                source.backup(target)
    except (sqlite3.Error, shutil.Error) as error:
        cause = error.args[0][0][2] if isinstance(error, shutil.Error) else error
        raise HippoError(f"{home.archive} could not be copied ({cause}); check `hippo doctor` and TMPDIR") from None
