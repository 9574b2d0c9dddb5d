"""The machine's `config.toml` and a workspace's `.hippo/hippo.toml`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from hippo.errors import HippoError, suggest
from hippo.files import read_toml
from hippo.projects import WORKSPACE_FILE, main_checkout, nearest, project_of

Warn = Callable[[str], None]

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
DEFAULT_ENCODING = "o200k_base"
DEFAULT_BUDGET = 2000
DEFAULT_MODEL_COMMAND = (
    *("claude", "-p", "--safe-mode", "--no-session-persistence", "--strict-mcp-config", "--tools", ""),
    *("--system-prompt", "{system_prompt}", "--output-format", "json"),
)


class Config(NamedTuple):
    transcript_roots: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    redact: tuple[str, ...] = ()
    teams: tuple[str, ...] = ()
    encoder: str = DEFAULT_ENCODER
    token_encoding: str = DEFAULT_ENCODING
    model_command: tuple[str, ...] = DEFAULT_MODEL_COMMAND
    reviewer_command_override: tuple[str, ...] = ()
    model_timeout_seconds: int = 300
    dream_max_calls: int = 40
    dream_max_tokens: int = 300_000
    dream_prompt_tokens: int = 24_000


class Workspace(NamedTuple):
    root: Path
    checkout: Path  # what touched files are relative to: the root, or its place in a worktree
    notes_dir: tuple[str, ...] = ("notes",)
    entry_note: str = ""
    budget_tokens: int = DEFAULT_BUDGET
    token_encoding: str = ""
    knowledge_base: str = ""
    repo: str = ""
    repos: tuple[str, ...] = ()

    @property
    def state(self) -> Path:
        """Where receipts, reports and session records go."""
        return self.root / ".hippo"

    @property
    def project(self) -> str:
        return project_of(str(self.root))

    def private_folder(self, name: str) -> Path:
        """A folder under `.hippo/` that git ignores and only its owner reads, as it quotes transcripts."""
        folder = self.state / name
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text("*\n")
        return folder


def load_config(path: Path, default_roots: tuple[str, ...], warn: Warn) -> Config:
    values = _read(path, Config._field_defaults, warn) if path.exists() else {}
    return Config(**{"transcript_roots": default_roots, **values})


def load_workspace(root: Path, warn: Warn, checkout: Path | None = None) -> Workspace:
    return Workspace(root, checkout or root, **_read(root / WORKSPACE_FILE, Workspace._field_defaults, warn))


def find_workspace(folder: Path, warn: Warn) -> Workspace | None:
    start = os.path.realpath(folder)
    if root := nearest(start, WORKSPACE_FILE):
        return load_workspace(Path(root), warn)
    # A worktree whose branch has no settings yet uses those of its main checkout.
    checkout = nearest(start, ".git")
    if checkout and (main := main_checkout(checkout)) != checkout and Path(main, WORKSPACE_FILE).exists():
        return load_workspace(Path(main), warn, Path(checkout))
    return None


def _read(path: Path, defaults: dict[str, Any], warn: Warn) -> dict[str, Any]:
    """A file's values, each checked against the type of its default."""
    values = {}
    for written, value in read_toml(path).items():
        key = written.strip().lower().replace("-", "_")
        if key not in defaults:
            warn(f"{path}: ignoring the unknown key {written!r}{suggest(key, defaults)}")
            continue
        if isinstance(defaults[key], tuple):
            if isinstance(value, str) and "command" not in key:
                value = [value]
            valid = isinstance(value, list) and all(isinstance(item, str) and "\0" not in item for item in value)
            wanted = 'a list of strings, such as ["a", "b"]'
        elif isinstance(defaults[key], int):
            if isinstance(value, str) and value.isdecimal() and len(value) < 19:
                value = int(value)
            valid, wanted = type(value) is int and value > 0, "a whole number above 0"
        else:
            valid, wanted = isinstance(value, str) and "\0" not in value, "a string"
        if not valid:
            raise HippoError(f"{path}: {written} must be {wanted}")
        values[key] = tuple(value) if isinstance(value, list) else value
    return values
