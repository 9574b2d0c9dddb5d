"""Machines that share nothing but a sync folder."""

import json
import shutil
from functools import cache
from types import SimpleNamespace

import pytest
import zstandard
from archives import snapshot
from histories import Claude, put
from nacl.pwhash import argon2id

from hippo.cli import forget, sync
from hippo.cli.environment import load_home
from hippo.sync import encryption
from hippo.sync.access import load_access
from hippo.sync.folder import encrypted_files, open_file

_derive_once = cache(argon2id.kdf)


class Machine:
    """Runs commands in this process, as the seeded test needs hundreds."""

    def __init__(self, hippo, monkeypatch, capsys, name, folder="shared"):
        self.home = hippo.scratch / name / "home"
        self.claude = hippo.scratch / name / "claude"
        self.folder = hippo.scratch / folder
        self.notes = self.home / "notes"
        self.warnings = ""  # of the last sync
        self._hippo = hippo
        self._monkeypatch = monkeypatch
        self._capsys = capsys
        self.home.mkdir(parents=True)
        self.configure()

    def configure(self, **settings):
        lines = [f"{key} = {json.dumps(value)}" for key, value in {"encoder": "", **settings}.items()]
        (self.home / "config.toml").write_text("\n".join(lines))

    def use(self):
        self._monkeypatch.setenv("HIPPO_HOME", str(self.home))
        self._monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(self.claude))
        return self._hippo

    def log(self, session, **options):
        return Claude(SimpleNamespace(claude=self.claude, cwd=self._hippo.cwd), session, **options)

    def sync(self, passphrase=None, **options):
        self.use()
        self._capsys.readouterr()
        with self._monkeypatch.context() as patch:
            if passphrase is not None:
                patch.setenv("HIPPO_SYNC_PASSPHRASE", passphrase)
            sync.command(self.folder, as_json=True, **options)
        printed = self._capsys.readouterr()
        self.warnings = printed.err
        return json.loads(printed.out)

    def forget(self, **target):
        self.use()
        forget.command(**target, yes=True)

    def exported(self, kind):
        self.use()
        return [record["hippo"] for record in snapshot() if record["type"] == f"hippo-{kind}"]

    def turns(self):
        return {f"{turn['session']}:{turn['ordinal']}": turn["text"] for turn in self.exported("turn")}

    def write(self, name, content):
        return put(self.notes / name, content)

    def texts(self):
        files = [path for path in self.notes.rglob("*") if path.is_file()]
        return {str(path.relative_to(self.notes)): path.read_text() for path in files}

    def kept(self):
        return {path.read_text() for path in (self.home / "note-versions").rglob("*") if path.is_file()}

    def become(self, home):
        """As when a home is copied from another machine, or restored from a backup."""
        shutil.rmtree(self.home)
        shutil.copytree(home, self.home)

    @property
    def key(self):
        self.use()
        return load_access(load_home(print, download=False), self.folder).key

    def decrypted(self):
        """All that the folder holds for someone with the passphrase, in lower case. The notes are in base64."""
        key = self.key
        contents = [open_file(path, key)[0] for path in encrypted_files(self.folder)]
        return b"".join(zstandard.decompress(content) for content in contents if content).decode().lower()


@pytest.fixture(name="machine")
def machine_maker(hippo, monkeypatch, capsys):
    """Makes machines. Their folders get the same few salts in every test, so that each key is derived only once."""
    salts = (bytes([number]) * 16 for number in range(256))
    monkeypatch.setattr(encryption, "os", SimpleNamespace(urandom=lambda size: next(salts)))
    monkeypatch.setattr(argon2id, "kdf", _derive_once)
    monkeypatch.chdir(hippo.cwd)
    return lambda *args: Machine(hippo, monkeypatch, capsys, *args)


def in_turn(*machines):
    for each in machines:
        each.sync()


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def copy_new(source, target):
    """As `rsync --ignore-existing` would, both ways."""
    for one, other in ((source, target), (target, source)):
        for name, data in contents(one.folder).items():
            if not (other.folder / name).exists():
                put(other.folder / name, data)


def settles(*machines):
    """Whether, after two more rounds, a third writes nothing and warns of nothing."""
    in_turn(*machines, *machines)
    return all(each.sync()["files_written"] == 0 and not each.warnings for each in machines)
