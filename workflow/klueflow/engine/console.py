"""Puts klueflow's account of a run on the terminal. Snakemake's own stays in .snakemake/log/."""

import logging
import sys
import threading
import time
from collections.abc import Iterable, Mapping

from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from klueflow.engine.progress import Job, Progress

SECONDS_BETWEEN_BARS = 120
INTERRUPTED = "Terminating processes"
KEPT = (NOTHING_TO_BE_DONE_MSG, INTERRUPTED, "Will exit after", "Trying to restart")
# Snakemake's words for a failed job, which say less than the job's own.
REPLACED = ("CalledProcessError in file", "Exiting because a job execution failed")


def quieten_snakemake() -> None:
    for handler in logger.handlers:
        if handler.name == "DefaultStreamHandler":
            handler.addFilter(_is_kept)


def _is_kept(record: logging.LogRecord) -> bool:
    text = str(record.msg)
    if record.levelno < logging.WARNING:
        return text.startswith(KEPT)
    is_of_a_job = getattr(record, "event", None) == LogEvent.JOB_ERROR
    return not (is_of_a_job or any(words in text for words in REPLACED))


class Console(logging.Handler):
    """Follows Snakemake's events. With `is_quiet`, it shows only the failures at the end."""

    def __init__(self, jobs: Mapping[int, Job], is_quiet: bool) -> None:
        super().__init__()
        self._progress, self._is_quiet = Progress(jobs), is_quiet
        logger.addHandler(self)
        if not is_quiet:
            threading.Thread(target=self._show_bars, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        facts, progress = vars(record), self._progress
        event, number = facts.get("event"), facts.get("jobid", facts.get("job_id", -1))
        job = progress.jobs.get(number)
        if str(record.msg).startswith(INTERRUPTED):
            progress.interrupted()
        if job and event == LogEvent.JOB_INFO:
            lines = [*progress.started(job)]
        elif job and event == LogEvent.JOB_FINISHED:
            lines = [*progress.finished(job)]
        elif job and event == LogEvent.JOB_ERROR:
            lines = [*progress.failed(job, facts["rule_msg"] or "")]
        else:
            return
        self._show(() if self._is_quiet else lines)

    def show_failures(self) -> bool:
        self._show(lines := [*self._progress.failures()])
        return bool(lines)

    def _show_bars(self) -> None:
        while True:
            time.sleep(SECONDS_BETWEEN_BARS)
            self._show(self._progress.under_way())

    def _show(self, lines: Iterable[str]) -> None:
        sys.stderr.write("".join(f"{line}\n" for line in lines))
        sys.stderr.flush()
