"""`Home`: the paths in `$HIPPO_HOME`, with the machine's settings and models. Eval substitutes a temporary one."""

import stat
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hippo.models.local import Models
from hippo.settings.config import Config
from hippo.system.errors import HippoError, Warn

if TYPE_CHECKING:
    from hippo.redact.home_redactor import HomeRedactor


class Home(NamedTuple):
    path: Path
    config: Config
    models: Models
    warn: Warn
    project: str = ""  # files every transcript under one project, whatever its folder: for eval's sandbox

    @property
    def archive(self) -> Path:
        return self.path / "archive.sqlite"

    @property
    def words(self) -> Path:
        return self.path / "words"

    @property
    def vectors(self) -> Path:
        return self.path / "vectors"

    @property
    def note_cache(self) -> Path:
        return self.path / "notes.cache"

    @property
    def personal_notes(self) -> Path:
        """The folder of notes that are served in every workspace and belong to no repository."""
        return self.path / "notes"

    @property
    def work_runs(self) -> Path:
        """The folder of the runs that `hippo eval --with-agent` has finished."""
        return self.path / "work-runs"

    @property
    def ingest_lock(self) -> Path:
        """Held by whoever writes the archive or the word index."""
        return self.path / "ingest.lock"

    @property
    def vectors_lock(self) -> Path:
        """Held while vectors are written. It is separate so that minutes of encoding do not block an ingest."""
        return self.path / "vectors.lock"

    @property
    def unswept(self) -> Path:
        """A flag file that exists while deleted or redacted text may remain in the archive's file or the indexes."""
        return self.path / "forget.pending"

    @property
    def machine_name(self) -> Path:
        """Holds the random name by which sync knows what this machine sent."""
        return self.path / "machine"

    @property
    def forgotten_sessions(self) -> Path:
        """The file of forgotten sessions' ids, one a line. It is for the hooks, which do not open the archive."""
        return self.path / "forgotten-sessions"

    @property
    def markers(self) -> Path:
        """The file of what has been forgotten. It is outside the archive, so a lost archive brings nothing back."""
        return self.path / "forgotten.jsonl"

    @property
    def known_secrets(self) -> Path:
        return self.path / "known-secrets"

    def redactor(self) -> "HomeRedactor":
        """The redactor that all text goes through before it is stored or sent."""
        from hippo.redact.home_redactor import HomeRedactor, KnownSecrets
        from hippo.redact.markers import load_bans

        return HomeRedactor(self.config.redact, KnownSecrets(self.known_secrets), load_bans(self.markers))

    def has_forgotten(self, session: str) -> bool:
        path = self.forgotten_sessions
        return path.is_file() and session in path.read_text(errors="replace").splitlines()

    def create(self) -> None:
        """Make the folder, private to its owner."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if stat.S_IMODE(self.path.stat().st_mode) & 0o077:
                self.path.chmod(0o700)
        except OSError as error:
            raise HippoError(f"{self.path}: {error.strerror}; set HIPPO_HOME to a folder of your own") from None
