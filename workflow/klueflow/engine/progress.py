"""A line for each finished job, with the time left, and at the end what failed and why."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from klueflow.base.errors import name_some
from klueflow.engine.attempts import noted_error

RESTORED = "restored from the DVC cache"
# The end of a line of `progress_bar`, and of tqdm's own.
BAR = re.compile(r"(?:gone, |<)((?:\d+:)+\d+)(?: left|,)")
ERROR_LINES, LOG_TAIL_LINES = 40, 5


@dataclass
class Job:
    stage: str
    family: str
    task: str | None
    log: Path
    runs_a_model: bool = False
    # Its whole output is for people to read.
    is_shown: bool = False
    began: float | None = None
    seconds: float | None = None
    error: str | None = None

    def output(self) -> list[str]:
        with suppress(OSError):
            return list(filter(str.strip, self.log.read_text("utf-8", "replace").splitlines()))
        return []

    def last_bar(self) -> re.Match[str] | None:
        return next(filter(None, map(BAR.search, reversed(self.output()))), None)

    @property
    def is_running(self) -> bool:
        return self.began is not None and self.seconds is None and self.error is None


def spoken(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


class Progress:
    """Each method gives the lines to print."""

    def __init__(self, jobs: Mapping[int, Job], now: Callable[[], float] = time.monotonic) -> None:
        self.jobs, self._now, self._began = jobs, now, now()
        # The seconds of the jobs that ran, under each description of `_likenesses`.
        self._taken: dict[object, list[float]] = defaultdict(list)
        self._warned: set[str] = set()
        self._is_interrupted = False

    def started(self, job: Job) -> Iterator[str]:
        job.began, job.error = self._now(), None
        if job.runs_a_model:
            yield f"{job.stage}: started, with its log in {job.log}"

    def finished(self, job: Job) -> Iterator[str]:
        job.seconds, output = self._age(job), job.output()
        if is_restored := f"{job.stage}: {RESTORED}" in output:
            outcome = RESTORED
        else:
            outcome = f"ran in {spoken(job.seconds)}"
            for likeness in _likenesses(job):
                self._taken[likeness].append(job.seconds)
        done, total = len(self._finished()), len(self.jobs)
        yield f"[{done:{len(str(total))}}/{total}] {job.stage}: {outcome}{self._time_left()}"
        if job.is_shown and not is_restored:
            yield from (line for line in output if line != f"{job.stage}: running")
        else:
            yield from self._new_warnings(output)

    def failed(self, job: Job, engines_cause: str = "") -> Iterator[str]:
        """A job that was never started, or that its cluster ended, has noted no error."""
        output = job.output()
        own = noted_error(job.stage) if output else ""
        job.error = own or "\n".join([*output[-LOG_TAIL_LINES:], engines_cause]).strip()
        yield from self._new_warnings(output)
        yield f"{job.stage}: failed after {spoken(self._age(job))}, with its log in {job.log}"

    def under_way(self) -> Iterator[str]:
        """How far each long job has come."""
        running = (job for job in self.jobs.values() if job.is_running)
        return (bar.string.strip() for job in running if (bar := job.last_bar()))

    def interrupted(self) -> None:
        """A job that Ctrl-C ended has not failed."""
        self._is_interrupted = True

    def failures(self) -> Iterator[str]:
        by_error: dict[str, list[Job]] = defaultdict(list)
        for job in self.jobs.values():
            if job.error is not None and (noted_error(job.stage) or not self._is_interrupted):
                by_error[job.error.replace(job.stage, "")].append(job)
        if by_error:
            failed, done = sum(map(len, by_error.values())), len(self._finished())
            yield f"\nOf {len(self.jobs)} jobs, {failed} failed. The {done} that finished are kept."
        for jobs in by_error.values():
            yield f"\nFailed: {name_some([job.stage for job in jobs], 5)}"
            lines = (jobs[0].error or "It ended without a word.").splitlines()
            yield from (f"  {line}" for line in lines[:ERROR_LINES])
            yield f"  {'The rest is in the log' if lines[ERROR_LINES:] else 'Log'}: {jobs[0].log}"

    def _finished(self) -> list[Job]:
        return [job for job in self.jobs.values() if job.seconds is not None]

    def _age(self, job: Job) -> float:
        return 0 if job.began is None else self._now() - job.began

    def _new_warnings(self, output: list[str]) -> Iterator[str]:
        for line in map(str.strip, output):
            if "warning: " in line and line not in self._warned:
                self._warned.add(line)
                yield f"  {line}"

    def _time_left(self) -> str:
        waiting = [job for job in self.jobs.values() if job.seconds is None and job.error is None]
        if not waiting or not self._taken:
            return ""
        # A long job's own bar is the best guide to it, and to its like.
        bars = {job.stage: _seconds_left(job) for job in waiting if job.is_running}
        wholes: dict[object, list[float]] = defaultdict(list)
        for job in (job for job in waiting if bars.get(job.stage)):
            for likeness in _likenesses(job):
                wholes[likeness].append(self._age(job) + bars[job.stage])
        means = {key: fmean(own) for known in (wholes, self._taken) for key, own in known.items()}
        left, is_known = [], True
        for job in waiting:
            usual = next((means[own] for own in _likenesses(job) if own in means), None)
            is_known &= usual is not None
            left.append(bars.get(job.stage) or max((usual or 0) - self._age(job), 0))
        worked = sum(job.seconds or 0 for job in self._finished()) + sum(map(self._age, waiting))
        at_once = max(worked / max(self._now() - self._began, 1e-9), 1)
        seconds = max(sum(left) / at_once, *left)
        return f"; {'about' if is_known else 'at least'} {spoken(seconds)} left"


def _likenesses(job: Job) -> list[object]:
    """The closest first. No other stage tells how long one takes that runs a model."""
    return [(job.family, job.task), job.family, *([] if job.runs_a_model else [None])]


def _seconds_left(job: Job) -> float:
    parts = bar[1].split(":") if job.runs_a_model and (bar := job.last_bar()) else []
    return float(sum(int(part) * 60**place for place, part in enumerate(reversed(parts))))
