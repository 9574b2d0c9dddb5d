"""Turns environment variables and the current folder into the values that lower layers are handed."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hippo.agents import table
from hippo.cli.folders import home_path, named_folder
from hippo.models.downloads import Downloads
from hippo.models.local import Models
from hippo.settings.config import Workspace, find_workspace, load_config
from hippo.settings.home import Home
from hippo.system.errors import HippoError, Warn
from hippo.system.files import write_atomic
from hippo.system.projects import project_of

if TYPE_CHECKING:
    from hippo.llm.command import Ask

_MAKE_ONE = "run `hippo setup` in a project, or `hippo init`"


def default_roots() -> tuple[str, ...]:
    return table.default_roots(os.environ)


def downloads(*, allowed: bool = True, retry: bool = False) -> Downloads:
    """Set up model downloads. They go to the user's cache, not `$HIPPO_HOME`, so that eval's sandbox shares them."""
    cache = named_folder("XDG_CACHE_HOME", "~/.cache")
    hub = named_folder("HF_HUB_CACHE", named_folder("HF_HOME", cache / "huggingface") / "hub")
    # These libraries take their settings from the environment alone.
    os.environ.setdefault("TIKTOKEN_CACHE_DIR", str(cache / "hippo" / "tiktoken"))
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    for variable in ("ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
        if os.environ.get(variable, "").startswith("socks://"):  # GNOME's spelling, which they refuse
            os.environ[variable] = os.environ[variable].replace("socks", "socks5", 1)
    offline = os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on")
    return Downloads(cache / "hippo", hub, allowed, offline, retry)


def load_home(warn: Warn, *, download: bool = True, retry: bool = False) -> Home:
    """Load the home with its settings and models. With `retry`, a download that failed lately is tried again."""
    path = home_path()
    config = load_config(path / "config.toml", default_roots(), warn)
    if config.exclude:
        config = config._replace(exclude=_with_variables(config.exclude, path / "exclude-variables.json"))
    models = Models(downloads(allowed=download, retry=retry), warn, config.encoder, config.token_encoding)
    return Home(path, config, models, warn)


def _with_variables(patterns: tuple[str, ...], file: Path) -> tuple[str, ...]:
    """The patterns with their variables filled in. Values are saved in `file`, as a hook may run without them."""
    from hippo.agents.fields import read_json, string
    from hippo.settings.exclude_patterns import with_variables

    kept = read_json(file)
    used: dict[str, str] = {}

    def value_of(name: str) -> str:
        if name in ("HOME", "USERPROFILE"):
            return os.path.expanduser("~")
        if value := os.environ.get(name) or string(kept.get(name)):
            used[name] = value
        return value

    filled = tuple(with_variables(pattern, value_of) for pattern in patterns)
    if used != kept:
        with suppress(OSError):
            write_atomic(file, json.dumps(used).encode())
    return filled


def load_home_and_model(warn: Warn, *, download: bool = True) -> tuple[Home, "Ask"]:
    """The home, and a function that calls the model with the environment as it was before `downloads` changed it."""
    from hippo.llm.command import command_asker

    variables = dict(os.environ)
    home = load_home(warn, download=download)
    return home, command_asker(home.config, variables)


def editor() -> str:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"


def current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise HippoError("the current folder no longer exists; change to another") from None


def current_project() -> str:
    return project_of(str(current_folder()))


def workspace_at(folder: Path, warn: Warn) -> Workspace | None:
    """The workspace that holds a folder, if any, with the outside paths that the user has trusted."""
    from hippo.notes.listing import with_consent

    workspace = find_workspace(folder, warn)
    return workspace and with_consent(home_path(), workspace, warn)


def require_workspace(warn: Warn) -> Workspace:
    if workspace := workspace_at(current_folder(), warn):
        return workspace
    raise HippoError(f"{current_folder()} is in no workspace (no .hippo/hippo.toml here or above); {_MAKE_ONE}")


def workspace_of(file: Path | None, warn: Warn) -> Workspace:
    """The workspace that a cases file is about: the current one, else the one that holds the file."""
    if file is None:
        return require_workspace(warn)
    here = current_folder()
    for folder in (here, here / file.parent):
        if workspace := workspace_at(folder, warn):
            return workspace
    raise HippoError(f"neither this folder nor {file} is in a workspace (no .hippo/hippo.toml); {_MAKE_ONE}")
