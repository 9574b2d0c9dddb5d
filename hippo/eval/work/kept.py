"""Finished runs, kept in the home so that none is paid for twice. `hippo forget` and `hippo redact` delete them."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import hippo
from hippo.settings.home import Home
from hippo.system.errors import HippoError
from hippo.system.state import read_state, write_state
from hippo.text.digests import digest


@dataclass
class Grade:
    passed: bool
    why: str  # the check's last output, or the judge's notes


@dataclass
class Work:
    """What an agent did in one run. Its texts are redacted, and hold no path of the run's own."""

    status: str
    reason: str = ""
    diff: str = ""
    commands: list[str] = field(default_factory=list)
    reply: str = ""
    served: str = ""
    tokens: int | None = None
    dollars: float | None = None
    turns: int | None = None
    seconds: float = 0
    grades: dict[str, Grade] = field(default_factory=dict)  # by a digest of the check, or of the judge and its sentence


def load_work(home: Home, key: str) -> Work | None:
    with suppress(HippoError):  # a damaged one is run again
        return read_state(home.work_runs / f"{key}.json", Work)
    return None


def keep_work(home: Home, key: str, work: Work) -> None:
    home.create()
    home.work_runs.mkdir(mode=0o700, exist_ok=True)
    write_state(home.work_runs / f"{key}.json", work)


def drop_work(home: Home, series: str) -> None:
    """Delete the kept runs of one arm of a case, however often it was repeated."""
    for path in home.work_runs.glob(f"{series}-*.json"):
        path.unlink(missing_ok=True)


@cache
def hippo_digest() -> str:
    """Changes with hippo's version, and with any edit of the code or the weights that serve an agent."""
    package = Path(hippo.__file__).parent
    files = sorted(path for pattern in ("*.py", "*.json", "*.txt") for path in package.rglob(pattern))
    return digest(*(path.read_text("utf-8") for path in files if not path.is_relative_to(package / "eval")))
