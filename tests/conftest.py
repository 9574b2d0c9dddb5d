"""Every test runs hippo in scratch homes. Only the cache of downloaded models is shared."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from hippo.agents.table import folder_variables
from hippo.models import DEFAULT_ENCODING
from hippo.models.downloads import Downloads
from hippo.system.errors import HippoError

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
HF_HOME = Path(os.environ.get("HF_HOME") or CACHE / "huggingface")


def pytest_report_header():
    return f"SQLite {sqlite3.sqlite_version}"


class Hippo:
    """The real command, as a child process, in a folder of its own."""

    argv = (sys.executable, "-m", "hippo")

    def __init__(self, scratch):
        self.scratch = scratch
        self.cwd = scratch / "project"
        self.home = scratch / "hippo-home"
        self.claude = scratch / "claude"
        self.codex = scratch / "codex"
        self.cwd.mkdir()

    def run(self, *args, code=0, cwd=None, env=None, **options):
        """Checks the exit code (`code=None` takes any), and that no traceback was printed."""
        result = subprocess.run(
            [*self.argv, *map(str, args)],
            cwd=cwd or self.cwd,
            env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
            capture_output=True,
            text=True,
            **({"timeout": 900} | ({} if "input" in options else {"stdin": subprocess.DEVNULL}) | options),
        )
        assert "Traceback (most recent call last)" not in result.stderr, result.stderr
        assert code is None or result.returncode == code, result.stdout + result.stderr
        return result

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--json", **options).stdout)

    def start(self, *args, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": self.cwd}
        # A shell that runs the tests in the background has them ignore Ctrl-C.
        options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        return subprocess.Popen([*self.argv, *map(str, args)], **(pipes | options))

    def hits(self, query, *args, **options):
        return self.json("recall", query, *args, **options)["hits"]

    def write(self, name, content):
        """A file in the project."""
        path = self.cwd / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def configure(self, **settings):
        import tomli_w

        self.home.mkdir(exist_ok=True)
        (self.home / "config.toml").write_text(tomli_w.dumps(settings))


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    """The encoder, fetched once, so that no test depends on another's download."""
    from huggingface_hub import hf_hub_download

    for name in ("tokenizer.json", "onnx/model_quantized.onnx"):
        hf_hub_download("Xenova/all-MiniLM-L6-v2", name, cache_dir=HF_HOME / "hub")
    cache = tmp_path_factory.mktemp("cache")
    # As if the default vocabulary's download had just failed: no test asks its host, and counts are alike everywhere.
    with pytest.raises(HippoError):
        Downloads(cache / "hippo", HF_HOME / "hub").attempt(DEFAULT_ENCODING, (cache / "no-vocabulary").read_bytes)
    return cache


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch, shared_cache):
    (tmp_path / "user").mkdir()
    (tmp_path / "tmp").mkdir()
    for variable in folder_variables():
        monkeypatch.delenv(variable, raising=False)
    folders = {"HOME": "user", "HIPPO_HOME": "hippo-home", "CLAUDE_CONFIG_DIR": "claude", "CODEX_HOME": "codex"}
    for variable, name in {**folders, "TMPDIR": "tmp"}.items():
        monkeypatch.setenv(variable, str(tmp_path / name))
    monkeypatch.setenv("XDG_CACHE_HOME", str(shared_cache))
    monkeypatch.setenv("HF_HOME", str(HF_HOME))
    monkeypatch.setenv("HIPPO_SYNC_PASSPHRASE", "wedge the clay before throwing")
    for variable in ("NO_COLOR", "PYTHONDONTWRITEBYTECODE", "CLAUDE_PROJECT_DIR", "CLAUDECODE", "HF_HUB_CACHE"):
        monkeypatch.delenv(variable, raising=False)
    return tmp_path


@pytest.fixture
def hippo(scratch):
    return Hippo(scratch)
