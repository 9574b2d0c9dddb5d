"""What a run measured. Each case holds its own share of every metric, and all totals are derived from those."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from hippo.text.words import counted

FORMAT = 1
Shares = dict[str, tuple[float, float]]  # by metric: what a case adds to the numerator and to the denominator


class Miss(NamedTuple):
    """Something that a case expected and did not get, and why."""

    expected: str
    reason: str  # ranked too low, cut by the floor, over budget, out of scope or never found
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.expected}: {self.reason} ({self.detail})" if self.detail else f"{self.expected}: {self.reason}"


class ServedSection(NamedTuple):
    """One section that a replayed prompt was given."""

    name: str  # as a case names it
    written_later: bool | None  # than the prompt; None if git cannot say
    can_be_case: bool  # a case, which runs without the conversation before it, is given this very section too


@dataclass
class CaseResult:
    """How one case came out."""

    question: str  # also what pairs it with a baseline's case
    passed: bool
    result: str
    shares: Shares
    expected: Sequence[str] = ()
    hits: Sequence[str] = ()  # the ranking, best first
    misses: Sequence[Miss] = ()
    extra: dict[str, Any] = field(default_factory=dict)
    details: dict[str, str] = field(default_factory=dict)  # long texts by their titles, for the page alone
    error: str = ""  # why some of it has no result, which is not the same as a miss
    servings: Sequence[ServedSection] = ()  # for a person to mark on the page
    prompt: str = ""  # the whole of it, for a mark that is saved with its words
    output: str = ""  # what its checks or its judge said, for JUnit

    def summary(self) -> dict[str, Any]:
        apart = ("extra", "details", "servings", "prompt", "output")
        fields = {name: value for name, value in vars(self).items() if name not in apart}
        return {"question": self.question, **self.extra, **fields, "misses": [miss._asdict() for miss in self.misses]}


def total(shares: Iterable[Shares], metric: str) -> tuple[float, float]:
    """A metric's numerator and denominator over some cases."""
    parts = [case[metric] for case in shares if metric in case]
    return sum(part[0] for part in parts), sum(part[1] for part in parts)


def ratio(shares: Iterable[Shares], metric: str) -> float | None:
    """A metric's value over some cases. None where nothing was measured, which is not the same as 0."""
    part, whole = total(shares, metric)
    return part / whole if whole else None


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


class Table(NamedTuple):
    head: Sequence[str]
    rows: Sequence[Sequence[object]]  # a cell may be a list, one item a line
    remark: str = ""
    title: str = ""
    most: int | None = None  # rows that are shown at first; the rest are folded away
    folded: str = ""  # what the fold says, if not how many rows it holds

    def split(self) -> tuple[Sequence[Sequence[object]], Sequence[Sequence[object]], str]:
        """The rows that are shown, those that are folded away, and the fold's words."""
        most = len(self.rows) if self.most is None else self.most
        return self.rows[:most], self.rows[most:], self.folded or f"{len(self.rows) - most:,} more"


class Point(NamedTuple):
    floor: float
    x: float
    y: float


class Curve(NamedTuple):
    """Two shares, each from 0 to 1, as the hook's floor moves."""

    x_name: str
    y_name: str
    points: list[Point]
    today: Point


@dataclass
class Duplicate:
    of: str
    share: float  # of the doc's text


@dataclass
class Doc:
    """How one doc was used in a replay, and what is wrong with it."""

    path: str
    is_note: bool = True  # hippo can serve it
    served: int = 0  # times: for a prompt, for a file, or at a session's start
    written_later: int = 0  # those of the times when all that it showed was written after the prompt
    opened: int = 0  # conversations in which the agent read it
    offered: int = 0  # those of them in which it had been served before
    opened_for: str = ""  # a glob for the code that it had touched by then, in most of the others
    stale_lines: list[int] | None = None  # None if it could not be checked
    duplicate: Duplicate | None = None

    @property
    def never_used(self) -> bool:
        return self.is_note and not (self.served or self.opened)


class Advice(NamedTuple):
    kind: str
    text: str
    action: str  # a command to run, or the line to write where the text says


@dataclass
class SuiteResult:
    """What one suite measured."""

    name: str
    metric_names: Sequence[str]
    cases: list[CaseResult] = field(default_factory=list)
    status: str = "ran"  # or skipped, or failed
    text: str = ""  # its figures, or why there are none
    verdict: str = ""  # a sentence for the top of the report, if a count of passed cases would not do
    remarks: list[str] = field(default_factory=list)  # lines that follow the summary
    figures: dict[str, str] = field(default_factory=dict)  # the few that lead the page, by their captions
    graded: bool = True  # false where there is no key, so that a case neither passes nor fails
    curve: Curve | None = None
    tables: list[Table] = field(default_factory=list)
    docs: list[Doc] = field(default_factory=list)
    appendix: str = ""
    output: str = ""  # what JUnit shows of a suite that is not graded
    unfinished: str = ""  # why the run stopped early, if it did; the figures then cover only what was done
    problems: list[str] = field(default_factory=list)  # signs that the cases are wrong; any makes eval exit 1
    pooled: bool = False  # its cases are those of other suites
    extra: dict[str, Any] = field(default_factory=dict)

    def skip(self, reason: str) -> None:
        self.status = "skipped"
        self.text = reason

    def fail(self, reason: str) -> None:
        self.status = "failed"
        self.text = reason
        self.cases = []

    @property
    def line(self) -> str:
        return f"{self.name}: {self.text}" if self.status == "ran" else f"{self.name}: {self.status}: {self.text}"

    @property
    def shares(self) -> list[Shares]:
        return [case.shares for case in self.cases]

    @property
    def metrics(self) -> dict[str, float | None]:
        shares = self.shares
        return {name: ratio(shares, name) for name in self.metric_names}

    def count(self, metric: str) -> str:
        """A metric as a count, such as `3/4`."""
        return "{:.0f}/{:.0f}".format(*total(self.shares, metric))

    def summary(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "summary": self.line,
            "metrics": self.metrics,
            "totals": {name: total(self.shares, name) for name in self.metric_names},
            **self.extra,
            "cases": [case.summary() for case in self.cases],
        }


@dataclass
class About:
    """What was measured, and with what."""

    kind: str  # set, cases or here
    name: str
    hash: str
    hippo: str
    pack: str
    model: str
    encoder: str
    token_counter: str
    budget: int
    started: str
    hashes: dict[str, str] = field(default_factory=dict)  # of the notes, the cases and the prompts, for `here`
    labels: str = ""  # how many of the cases a model wrote

    @property
    def facts(self) -> dict[str, str]:
        """What a report opens with."""
        return {
            **{f"{name} hash": value for name, value in (self.hashes or {self.kind: self.hash}).items()},
            **({"labels": self.labels} if self.labels else {}),
            "hippo version": self.hippo,
            "core pack hash": self.pack,
            "model": self.model,
            "encoder": self.encoder,
            "token counter": self.token_counter,
            "budget": f"{self.budget} tokens",
            "started": self.started,
        }


@dataclass
class NotRun:
    """A case that was read, and lacks some or all of its result."""

    suite: str
    case: str  # its file and its place there
    reason: str
    metrics: list[str]  # the figures that lack it, as SUITE.METRIC
    asked_for: bool = True  # false if it only waits for an option that spends money


@dataclass
class FloorCheck:
    metric: str
    floor: float
    value: float | None
    met: bool
    not_run: int = 0  # cases that the value lacks

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.metric} was not measured, so its floor of {self.floor:g} is missed"
        if self.not_run:
            lacking = counted(self.not_run, "case")
            return f"{self.metric} lacks {lacking} that did not run, so its floor of {self.floor:g} is missed"
        # More digits where rounding would make a missed floor look met.
        shown = figure(self.value) if (round(self.value, 3) >= self.floor) == self.met else f"{self.value:.6f}"
        return f"{self.metric} is {shown}, {'at or above' if self.met else 'under'} its floor of {self.floor:g}"


@dataclass
class Report:
    """All that a run measured. `summary` is its JSON, and `outline.py` arranges it for reading."""

    about: About
    suites: list[SuiteResult]
    problems: list[str] = field(default_factory=list)  # besides failed suites and missed floors
    floors: list[FloorCheck] = field(default_factory=list)
    baseline: dict[str, Any] | None = None
    not_run: list[NotRun] = field(default_factory=list)
    regressions: list[str] | None = None  # why `--fail-if-worse` fails; None without that option
    verdict: list[str] = field(default_factory=list)  # sentences
    advice: list[Advice] = field(default_factory=list)

    def ran(self, name: str) -> SuiteResult | None:
        """The suite of that name, if it measured anything."""
        return next((suite for suite in self.suites if suite.name == name and suite.status == "ran"), None)

    @property
    def docs(self) -> list[Doc]:
        return [doc for suite in self.suites for doc in suite.docs]

    @property
    def unpooled(self) -> list[SuiteResult]:
        """The suites with cases of their own."""
        return [suite for suite in self.suites if not suite.pooled]

    @property
    def failures(self) -> list[str]:
        """The reasons to exit 1."""
        failed = [suite.line for suite in self.suites if suite.status == "failed"]
        failed += [f"{suite.name} did not finish: {suite.unfinished}" for suite in self.suites if suite.unfinished]
        missed = [str(check) for check in self.floors if not check.met]
        return [*failed, *self.problems, *missed, *(self.regressions or ())]

    def summary(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "about": asdict(self.about),
            "verdict": " ".join(self.verdict),
            "advice": [advice._asdict() for advice in self.advice],
            "docs": [asdict(doc) | {"never_used": doc.never_used} for doc in self.docs],
            **{suite.name: suite.summary() for suite in self.suites},
            "not_run": [asdict(case) for case in self.not_run],
            "floors": [asdict(check) for check in self.floors],
            "baseline": self.baseline,
            "failures": self.failures,
        }
