"""The machine's `config.toml` and a workspace's `.hippo/hippo.toml`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from hippo.models import DEFAULT_ENCODER, DEFAULT_ENCODING
from hippo.settings.boundary import Outside, private_path, resolve
from hippo.system.errors import HippoError, Warn, suggest
from hippo.system.files import is_plain_file, read_toml, write_atomic
from hippo.system.projects import WORKSPACE_FILE, main_checkout, nearest, project_of

DEFAULT_BUDGET = 2000
EAGERNESS = ("silent", "quiet", "normal", "eager")  # of the prompt hook
_LARGEST = 10**15
DEFAULT_MODEL_COMMAND = (
    *("claude", "-p", "--safe-mode", "--no-session-persistence", "--tools", ""),
    *("--system-prompt", "{system_prompt}", "--output-format", "json"),
)


class Config(NamedTuple):
    """The machine's settings, from `config.toml` in the home."""

    transcript_roots: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    redact: tuple[str, ...] = ()
    teams: tuple[str, ...] = ()
    mcp_all_projects: bool = False
    encoder: str = DEFAULT_ENCODER
    token_encoding: str = DEFAULT_ENCODING
    model_command: tuple[str, ...] = DEFAULT_MODEL_COMMAND
    reviewer_command_override: tuple[str, ...] = ()
    agent_command: tuple[str, ...] = ()
    model_timeout_seconds: int = 900
    dream_max_calls: int = 120
    dream_max_tokens: int = 300_000
    dream_prompt_tokens: int = 40_000


class Workspace(NamedTuple):
    """A folder that has `.hippo/hippo.toml`, with the settings in it."""

    root: Path
    checkout: Path  # what touched files are relative to: the root, or its place in a worktree
    notes_dir: tuple[str, ...] = ("notes",)
    entry_note: str = ""
    budget_tokens: int = DEFAULT_BUDGET
    token_encoding: str = ""
    knowledge_base: str = ""
    repo: str = ""
    repos: tuple[str, ...] = ()
    notes_exclude: tuple[str, ...] = ()
    on_request: tuple[str, ...] = ()
    prompt_hook: str = "normal"
    consents: Mapping[str, list[str]] | None = None  # not a setting: `notes.listing.with_consent` fills it in

    @property
    def project(self) -> str:
        return project_of(str(self.root))

    @property
    def trusted(self) -> list[str]:
        """The paths outside the workspace that the user has allowed with `hippo trust`."""
        return (self.consents or {}).get(os.path.realpath(self.root), [])

    def trusting(self, targets: Iterable[str]) -> "Workspace":
        """A copy of the workspace that may also reach these targets. Nothing is saved."""
        own = {os.path.realpath(self.root): [*self.trusted, *targets]}
        return self._replace(consents={**(self.consents or {}), **own})

    def path_of(self, setting: str) -> Path:
        """The place that a setting names. It is not checked yet: see `resolve`."""
        return Path(os.path.normpath(self.root / os.path.expanduser(setting.replace("\\", "/"))))

    def resolve(self, path: str | Path) -> Path:
        """Where a path of the checkout really leads. Raises `Outside` if hippo may not go there."""
        return resolve(self.root / path, (self.root, self.checkout), self.trusted)

    def allows(self, path: str | Path) -> bool:
        """Whether hippo may follow a path of the checkout."""
        try:
            self.resolve(path)
        except Outside:
            return False
        return True

    def private(self, *names: str) -> Path:
        """The path of one of hippo's own files under `.hippo/`. Raises `Outside` if there is a link on the way."""
        return private_path(self.root, *names)

    def private_files(self, folder: str, pattern: str = "*") -> list[Path]:
        """The files in a folder under `.hippo/`, by name. A link is not one of them, nor is anything behind one."""
        try:
            return sorted(path for path in self.private(folder).glob(pattern) if is_plain_file(path))
        except Outside:
            return []

    def private_folder(self, name: str) -> Path:
        """A folder under `.hippo/` that git ignores and only its owner reads, as it quotes transcripts."""
        folder = self.private(name)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        ignore = folder / ".gitignore"
        if not is_plain_file(ignore):
            ignore.unlink(missing_ok=True)  # git does not read one that is a link
            write_atomic(ignore, b"*\n")
        return folder

    def private_lock(self, folder: str, name: str) -> Path:
        """The path of a file to lock. A link in its place is removed, or it could keep `hippo forget` out."""
        path = self.private_folder(folder) / name
        if path.is_symlink():
            path.unlink(missing_ok=True)
        return path


def load_config(path: Path, default_roots: tuple[str, ...], warn: Warn) -> Config:
    values = _read(path, Config._field_defaults, warn) if path.exists() else {}
    return Config(**{"transcript_roots": default_roots, **values})


def load_workspace(root: Path, warn: Warn, checkout: Path | None = None) -> Workspace:
    workspace = Workspace(root, checkout or root)
    if not workspace.allows(WORKSPACE_FILE):
        warn(f"{root / WORKSPACE_FILE} leads out of the workspace through a link, so it is not read; copy it in")
        return workspace
    settings = {key: default for key, default in Workspace._field_defaults.items() if key != "consents"}
    workspace = workspace._replace(**_read(root / WORKSPACE_FILE, settings, warn))
    if (eagerness := workspace.prompt_hook.lower()) not in EAGERNESS:
        raise HippoError(f"{root / WORKSPACE_FILE}: prompt_hook must be one of {', '.join(EAGERNESS)}")
    return workspace._replace(prompt_hook=eagerness)


def find_workspace(folder: Path, warn: Warn) -> Workspace | None:
    """The workspace that a folder lies in, if any."""
    start = os.path.realpath(folder)
    root = nearest(start, WORKSPACE_FILE)
    if root and (main_checkout(root) == root or Workspace(Path(root), Path(root)).allows(WORKSPACE_FILE)):
        return load_workspace(Path(root), warn)
    # A worktree whose branch has no settings yet, or only a link to them, uses those of its main checkout.
    checkout = nearest(start, ".git")
    if checkout and (main := main_checkout(checkout)) != checkout and Path(main, WORKSPACE_FILE).exists():
        return load_workspace(Path(main), warn, Path(checkout))
    return load_workspace(Path(root), warn) if root else None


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
            valid = isinstance(value, list) and all(map(_is_text, value))
            wanted = 'a list of strings, such as ["a", "b"]'
        elif isinstance(defaults[key], bool):
            valid = isinstance(value, bool)
            wanted = "true or false"
        elif isinstance(defaults[key], int):
            if isinstance(value, str) and value.isdecimal() and len(value) < 19:
                value = int(value)
            valid = type(value) is int and 0 < value < _LARGEST
            wanted = "a whole number above 0, of at most 15 digits"
        else:
            valid = _is_text(value)
            wanted = "a string"
        if not valid:
            raise HippoError(f"{path}: {written} must be {wanted}")
        values[key] = tuple(value) if isinstance(value, list) else value
    return values


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value
