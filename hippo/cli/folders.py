"""The folders that environment variables name. A hook with nothing to do imports this, and not the settings."""

import os
from pathlib import Path


def named_folder(variable: str, default: str | Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get(variable) or default)))


def home_path() -> Path:
    return named_folder("HIPPO_HOME", "~/.hippo")
