"""The only reader of environment variables. It turns them into the values that lower layers are handed."""

import os
from pathlib import Path

from hippo.agents import places
from hippo.errors import HippoError
from hippo.home import Home
from hippo.models.downloads import Downloads
from hippo.models.local import Models
from hippo.settings import Warn, Workspace, find_workspace, load_config


def _folder(variable: str, default: str | Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get(variable) or default)))


def home_path() -> Path:
    return _folder("HIPPO_HOME", "~/.hippo")


def default_roots() -> tuple[str, ...]:
    return places.default_roots(os.environ)


def downloads(*, allowed: bool = True, retry: bool = False) -> Downloads:
    """The ordinary user cache, never `$HIPPO_HOME`: eval's sandbox shares the models."""
    cache = _folder("XDG_CACHE_HOME", "~/.cache")
    hub = _folder("HF_HUB_CACHE", _folder("HF_HOME", cache / "huggingface") / "hub")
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
    """With `retry`, a download is tried again although it failed lately."""
    path = home_path()
    defaults = default_roots()
    config = load_config(path / "config.toml", defaults, warn)
    config = config._replace(transcript_roots=places.with_newer_agents(config.transcript_roots, defaults))
    models = Models(downloads(allowed=download, retry=retry), warn, config.encoder, config.token_encoding)
    return Home(path, config, models, warn)


def editor() -> str:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"


def interrupt_on_signals() -> None:
    """A model runs in a session of its own, so it would outlive a signal that hippo did not catch."""
    import signal

    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise HippoError("the current folder no longer exists; change to another") from None


def workspace_at(folder: Path, warn: Warn) -> Workspace | None:
    """With the user's consent to the paths that leave it."""
    from hippo.notes.consent import with_consent

    workspace = find_workspace(folder, warn)
    return workspace and with_consent(home_path(), workspace, warn)


def require_workspace(warn: Warn) -> Workspace:
    if workspace := workspace_at(current_folder(), warn):
        return workspace
    raise HippoError(f"{current_folder()} is in no workspace (no .hippo/hippo.toml here or above); run `hippo init`")
