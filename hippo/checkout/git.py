"""The one way to run git. A checkout may be a stranger's, so no program that its settings name may start."""

import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from hippo.system.errors import HippoError

# Inside a git hook the first four point at another repository or index. The others change what a command means.
_UNSET = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_DIFF_OPTS", "GIT_LITERAL_PATHSPECS")
# A partial clone would fetch what it lacks, through whatever command its settings give for the remote.
_OFFLINE = ("GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none")
_SETTINGS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "log.showSignature=false", "core.quotePath=false")
_DIFFING = ("log", "show", "diff")
_READING_ONLY = ("config", "log", "show", "rev-parse", "rev-list", "cat-file", "ls-tree", "check-ignore")
_BLANK = "HIPPO_BLANK"


class GitFailed(HippoError):
    """Raised with git's own words for why it could not answer."""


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
    with suppress(GitFailed):
        yield from git_lines_or_fail(folder, *arguments)


def git_lines_or_fail(folder: Path, *arguments: str) -> Iterator[bytes]:
    """The same, but raises `GitFailed` after the last line if git did not finish."""
    command = _command(folder, arguments, None)
    try:
        with (
            TemporaryFile() as said,
            subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=said) as git,
        ):
            try:
                yield from git.stdout or ()
                if git.wait():
                    said.seek(0)
                    raise GitFailed(_cause(said.read().decode(errors="replace")))
            finally:
                git.kill()
    except OSError as error:
        raise GitFailed(f"git could not be run: {error.strerror}") from None


def _cause(said: str) -> str:
    lines = said.strip().splitlines() or ["git failed"]
    return next((line for line in reversed(lines) if line.startswith("fatal: ")), lines[0]).removeprefix("fatal: ")


def _command(folder: Path, arguments: tuple[str, ...], seconds: float | None) -> list[str]:
    name, *rest = arguments
    if name in _DIFFING:
        rest = ["--no-ext-diff", "--no-textconv", "--ignore-submodules", *rest]
    environment = ["env", *(word for variable in _UNSET for word in ("-u", variable)), *_OFFLINE, f"{_BLANK}="]
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    if name not in _READING_ONLY:
        settings += _without_filters(folder, seconds)
    # No lock is taken, as the user may be committing.
    return [*environment, "git", "--no-pager", "--no-optional-locks", *settings, name, *rest]


def _without_filters(folder: Path, seconds: float | None) -> list[str]:
    """Options that blank each configured filter. Git has no switch for all, and `-c` misreads a name with `=`."""
    listed = run_git(folder, "config", "-z", "--name-only", "--get-regexp", r"^filter\.", seconds=seconds) or b""
    return [f"--config-env={key}={_BLANK}" for key in listed.decode(errors="surrogateescape").split("\0") if key]
