"""Carrying out the runs: each in a clone and a home of its own, in a shuffled order, within the cap on spending."""

import random
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hippo.eval.work.grading import Judge, grader_of, run_check
from hippo.eval.work.kept import Grade, Work, drop_work, hippo_digest, keep_work, load_work
from hippo.eval.work.options import WorkOptions
from hippo.eval.work.repository import Clone
from hippo.eval.work.runner import CAPPED, FAILED, FINISHED, Attempt, Outcome
from hippo.eval.work.stage import CLONE, HOME, Scene, Stage
from hippo.system.errors import HippoError
from hippo.text.digests import digest
from hippo.text.words import counted, one_line, well_formed

ARMS = ("with", "without")
UNGRADED = "not graded"
NOT_RUN = "not run"


@dataclass
class Trial:
    """One run of one arm of a case."""

    scene: Scene
    arm: str
    number: int  # among the repeats
    series: str  # a digest of all that could change what the agent does
    grader: str
    work: Work | None = None
    was_kept: bool = False  # an earlier eval paid for it
    ungraded: str = ""  # why its check or its judge gave no answer

    @property
    def key(self) -> str:
        return f"{self.series}-{self.number}"

    @property
    def grade(self) -> Grade | None:
        return self.work.grades.get(self.grader) if self.work else None

    @property
    def status(self) -> str:
        if self.work is None:
            return NOT_RUN
        return UNGRADED if self.work.status in (FINISHED, CAPPED) and not self.grade else self.work.status

    @property
    def reason(self) -> str:
        return self.ungraded or (self.work.reason if self.work else "")


Pair = tuple[Trial, Trial]  # in the order of `ARMS`


def pairs_of(scene: Scene, options: WorkOptions, twin: int) -> list[Pair]:
    """A case's trials, each with the run that was kept for it. `twin` counts the earlier cases that are the same."""
    case = scene.case

    def trial(arm: str, number: int) -> Trial:
        # A check needs the clone, which is gone, whereas a new judge can read the kept diff.
        shared = (options.agent, options.caps, options.sandboxed, case.task, case.check, scene.start, twin)
        memory = (hippo_digest(), scene.memory_digest) if arm == "with" else ()
        made = Trial(scene, arm, number, digest(repr(shared), *memory), grader_of(case, options))
        made.work = None if options.afresh else load_work(options.home, made.key)
        made.was_kept = bool(made.work)
        return made

    return [(trial(ARMS[0], number), trial(ARMS[1], number)) for number in range(1, options.repeat + 1)]


class Trials:
    """Only the agents run in threads. All else is done in the main one, which a signal can interrupt."""

    def __init__(self, options: WorkOptions, stage: Stage, folder: Path) -> None:
        self.judge = Judge(options)
        self.agent_dollars = 0.0
        self._options = options
        self._stage = stage
        self._folder = folder
        self._running: dict[Future[Outcome], tuple[Trial, Attempt, Clone]] = {}

    @property
    def dollars(self) -> float:
        """What this eval has spent, as far as the agent and the judge tell."""
        return self.agent_dollars + self.judge.spent.dollars

    def carry_out(self, pairs: Sequence[Pair]) -> None:
        """Run and grade what is left to do. A pair's arms follow each other, so an early stop leaves whole pairs."""
        options = self._options
        shuffled = [trial for pair in random.sample(pairs, len(pairs)) for trial in random.sample(pair, 2)]
        waiting = [trial for trial in shuffled if not trial.grade]
        if options.afresh:  # all at once, or an old run would stand in for one that fails or is never reached
            for trial in waiting:
                drop_work(options.home, trial.series)
        with ThreadPoolExecutor(options.jobs) as pool:
            try:
                for done, trial in enumerate(waiting):
                    while self._running and not self._has_room():
                        self._finish_one()
                    if self.dollars >= options.total_dollars:
                        break
                    title = one_line(trial.scene.case.title, 60)
                    options.tell(f"Run {done + 1} of {len(waiting)}, {trial.arm} hippo: {title}")
                    if trial.work:
                        self._judge(trial, trial.work)
                    else:
                        self._start(trial, pool)
                while self._running:
                    self._finish_one()
            except BaseException:
                options.runner.stop()
                kept = sum(bool(load_work(options.home, trial.key)) for trial in shuffled)
                with suppress(OSError):  # the terminal may be gone
                    options.tell(
                        f"Stopped with {kept} of {counted(len(shuffled), 'run')} kept; {options.how_to_resume}."
                    )
                raise

    def _has_room(self) -> bool:
        """Whether another run may start, though each that is under way should spend all that it may."""
        options = self._options
        at_most = self.dollars + len(self._running) * options.caps.dollars
        return len(self._running) < options.jobs and at_most < options.total_dollars

    def _start(self, trial: Trial, pool: ThreadPoolExecutor) -> None:
        stage = self._stage
        options = self._options
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        with_hippo = trial.arm == "with"
        try:
            clone = stage.repository.clone(trial.scene.start, folder / CLONE)
            stage.make_home(trial.scene, folder / HOME, clone.top, with_hippo=with_hippo)
            (folder / "scratch").mkdir()
        except (HippoError, OSError) as error:
            trial.work = Work(FAILED, f"its clone could not be made: {error}")
            shutil.rmtree(folder, ignore_errors=True)
            return
        attempt = Attempt(
            task=trial.scene.case.task,
            clone=clone.top,
            folder=stage.folder_in(clone.top),
            scratch=folder / "scratch",
            home=folder / HOME,
            with_hippo=with_hippo,
            hidden=list(dict.fromkeys([*stage.private, options.home.path, self._folder])),
            caps=options.caps,
            checkout=stage.top,
        )
        self._running[pool.submit(options.runner.run, attempt)] = trial, attempt, clone

    def _finish_one(self) -> None:
        """Wait for a run to end, then grade and keep it."""
        ended = wait(self._running, return_when=FIRST_COMPLETED).done.pop()
        trial, attempt, clone = self._running.pop(ended)
        outcome = ended.result()
        self.agent_dollars += outcome.dollars or 0
        clean = self._cleaner(attempt)
        trial.work = work = Work(
            status=outcome.status,
            reason=clean(outcome.reason),
            commands=list(map(clean, outcome.commands)),
            reply=clean(outcome.reply),
            served=clean(outcome.served),
            tokens=outcome.tokens,
            dollars=outcome.dollars,
            turns=outcome.turns,
            seconds=outcome.seconds,
        )
        try:
            work.diff = clean(clone.diff())
            if trial.status == UNGRADED:
                if check := trial.scene.case.check:
                    grade = run_check(check, attempt, self._options)
                    work.grades[trial.grader] = Grade(grade.passed, clean(grade.why))
                keep_work(self._options.home, trial.key, work)
                if not check:
                    self._judge(trial, work)
        except HippoError as error:
            trial.ungraded = work.reason if work.status == FAILED else clean(str(error))
        for folder in (clone.top.parent, clone.watcher):
            shutil.rmtree(folder, ignore_errors=True)

    def _judge(self, trial: Trial, work: Work) -> None:
        home = self._options.home
        try:
            grade = self.judge.grade(trial.scene.case, work)
        except HippoError as error:
            trial.ungraded = home.redactor().redact(str(error))
            return
        work.grades[trial.grader] = Grade(grade.passed, home.redactor().redact(grade.why))
        keep_work(home, trial.key, work)

    def _cleaner(self, attempt: Attempt) -> Callable[[str], str]:
        """A function that redacts a text, and writes the run's paths as from the top of its clone."""
        redact = self._options.home.redactor().redact
        paths = re.compile(f"{re.escape(str(attempt.clone.parent))}(/{CLONE})?")
        return lambda text: redact(paths.sub(lambda found: "." if found[1] else "..", well_formed(text)))
