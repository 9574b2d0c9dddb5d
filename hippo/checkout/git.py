"""The one way to run git. A checkout may be a stranger's, so no program that its settings name may start."""

import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# Inside a git hook these point at another repository or index.
_UNSET = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_DIFF_OPTS")
# A partial clone would fetch what it lacks, through whatever command its settings give for the remote.
_OFFLINE = ("GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
_SETTINGS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "log.showSignature=false", "core.quotePath=false")
_DIFFING = ("log", "show", "diff")
_READING_ONLY = ("config", "log", "show", "rev-parse", "rev-list", "cat-file", "ls-tree", "check-ignore")


def run_git(folder: Path, *arguments: str, stdin: bytes = b"", seconds: float | None = None) -> bytes | None:
    """What the command prints. None if it fails or takes too long, or git is not installed."""
    try:
        command = _command(folder, arguments, seconds)
        result = subprocess.run(command, cwd=folder, input=stdin, capture_output=True, timeout=seconds)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return result.stdout if result.returncode == 0 else None


def git_text(folder: Path, *arguments: str, stdin: bytes = b"", seconds: float | None = None) -> str:
    """The same as text, which is empty where git fails."""
    return (run_git(folder, *arguments, stdin=stdin, seconds=seconds) or b"").decode(errors="replace")


def git_lines(folder: Path, *arguments: str) -> Iterator[bytes]:
    """Long output, line by line, up to any failure. Git is stopped when the reader stops."""
    quiet = subprocess.DEVNULL
    with suppress(OSError):
        command = _command(folder, arguments, None)
        with subprocess.Popen(command, cwd=folder, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet) as git:
            try:
                yield from git.stdout or ()
            finally:
                git.kill()


def _command(folder: Path, arguments: tuple[str, ...], seconds: float | None) -> list[str]:
    name, *rest = arguments
    if name in _DIFFING:
        rest = ["--no-ext-diff", "--no-textconv", "--ignore-submodules", *rest]
    variables = [*_OFFLINE, *([] if name in _READING_ONLY else _without_filters(folder, seconds))]
    environment = ["env", *(word for variable in _UNSET for word in ("-u", variable)), *variables]
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    # No lock is taken, as the user may be committing.
    return [*environment, "git", "--no-pager", "--no-optional-locks", *settings, name, *rest]


def _without_filters(folder: Path, seconds: float | None) -> list[str]:
    """Variables that blank each configured filter. Git has no switch for all, and `-c` misreads a name with `=`."""
    listed = run_git(folder, "config", "-z", "--name-only", "--get-regexp", r"^filter\.", seconds=seconds) or b""
    keys = [key for key in listed.decode(errors="surrogateescape").split("\0") if key]
    variables = [f"GIT_CONFIG_COUNT={len(keys)}"]
    for number, key in enumerate(keys):
        variables += [f"GIT_CONFIG_KEY_{number}={key}", f"GIT_CONFIG_VALUE_{number}="]
    return variables
