"""Computes the scores from the stored predictions, and the summary from the scores, again."""

import csv
import json
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from klueflow.audit.checks import FAILED, NOT_CHECKED, PASSED, Check
from klueflow.base.changes import differing
from klueflow.base.errors import KlueflowError, name_some
from klueflow.base.files import Record, file_sha256
from klueflow.base.plugins import PACKAGE
from klueflow.lineage.contents import Contents
from klueflow.record.artifacts import UnavailableError
from klueflow.record.hashes import file_md5
from klueflow.record.lock_text import hashes_in
from klueflow.record.paths import SCORES, SUMMARY, is_result
from klueflow.record.scores import same_score


class Recompute:
    def __init__(self, contents: Contents) -> None:
        self.contents, self.snapshot = contents, contents.snapshot

    def _scoring_stages(self) -> dict[str, tuple[str, dict[str, str]]]:
        """Each one's folder of scores, and the SHA-256 that manifests give its predictions."""
        stages: dict[str, tuple[str, dict[str, str]]] = {}
        for own in self.snapshot.evaluations.values():
            for run in own.runs:
                stage = own.stage(own.families[-1], run)
                outputs = hashes_in(self.snapshot.lock.get(stage), "outs")
                folder = next((o for o in outputs if o.startswith(SCORES)), own.score_folder(run))
                stages.setdefault(stage, (folder, {}))[1].update(own.prediction_files(run))
        return stages

    def scores(self) -> Iterator[Check]:
        for stage, (folder, predictions) in self._scoring_stages().items():
            with TemporaryDirectory(prefix="klueflow-") as scratch:
                root = Path(scratch)
                needed = tuple(f"{path}/" for path in self.snapshot.inputs(stage))
                try:
                    for output in (o for o in self.snapshot.outputs if f"{o}/".startswith(needed)):
                        self.contents.artifacts.copy(output, root)
                    arguments = self._command(stage)[1].items()
                    moved = (k for k, v in arguments if is_result(v) and k != "settings")
                    self._rerun(stage, {key: root / dict(arguments)[key] for key in moved})
                except KlueflowError as error:
                    status = NOT_CHECKED if isinstance(error, UnavailableError) else FAILED
                    yield Check(status, folder, f"was not recomputed: {error}")
                    continue
                for name, sha256 in predictions.items():
                    if not (root / name).exists() or file_sha256(root / name) != sha256:
                        yield Check(FAILED, name, "is not what its stage wrote, by its manifest")
                for path in sorted((root / folder).rglob("*.json")):
                    name = path.relative_to(root).as_posix()
                    yield self._compare_scores(name, json.loads(path.read_bytes()))

    @staticmethod
    def _compare_scores(name: str, computed: Record) -> Check:
        if not Path(name).exists():
            return Check(NOT_CHECKED, name, "is missing")
        stored = json.loads(Path(name).read_bytes())
        wrong = [
            f"{k} is {stored.get(k)}, but the predictions give {computed.get(k)}"
            for k in differing(stored, computed)
            if not _close(stored.get(k), computed.get(k))
        ]
        return (
            Check(FAILED, name, name_some(wrong, 3))
            if wrong
            else Check(PASSED, f"{name} recomputed")
        )

    def summary(self) -> Iterator[Check]:
        if not Path(SUMMARY).exists():
            yield Check(NOT_CHECKED, SUMMARY, "is missing")
            return
        with TemporaryDirectory(prefix="klueflow-") as scratch:
            try:
                self._rerun("summary", {"out": Path(scratch, "summary.tsv")})
            except KlueflowError as error:
                yield Check(NOT_CHECKED, SUMMARY, f"was not recomputed: {error}")
                return
            stored, computed = (
                _summary_cells(path) for path in (Path(SUMMARY), Path(scratch, "summary.tsv"))
            )
        wrong = [
            f"{cell} is {stored.get(cell)}, not {computed.get(cell)}"
            for cell in differing(stored, computed)
        ]
        yield (
            Check(FAILED, SUMMARY, name_some(wrong, 5))
            if wrong
            else Check(PASSED, f"{SUMMARY} recomputed")
        )

    def _command(self, stage: str) -> tuple[str, dict[str, str]]:
        if stage not in self.snapshot.lock:
            raise UnavailableError(f"{stage} has not run")
        _, _, family, *given = shlex.split(self.snapshot.lock[stage]["cmd"])
        return family, dict(argument.split("=", 1) for argument in given)

    def _rerun(self, stage: str, replaced: dict[str, Path]) -> None:
        """With the workspace's own code, which is the code that was hashed."""
        family, given = self._command(stage)
        arguments = given | replaced
        command = [
            sys.executable,
            "workflow/run.py",
            family,
            *(f"{k}={v}" for k, v in arguments.items()),
        ]
        if (job := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise KlueflowError(job.stderr.strip().rpartition("\n")[2])

    def notes(self) -> Iterator[str]:
        stages = self._scoring_stages()
        scoring = {p: h for stage in stages for p, h in self.snapshot.code_of(stage).items()}
        own = {path: PACKAGE / path.removeprefix("workflow/klueflow/") for path in scoring}
        if edited := [p for p in scoring if not own[p].exists() or file_md5(own[p]) != scoring[p]]:
            yield f"The scoring code is not that of the installed klueflow: {name_some(edited, 5)}"


def _close(a: object, b: object) -> bool:
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_close, a, b))
    return same_score(a, b) if isinstance(a, float) and isinstance(b, float) else a == b


def _summary_cells(path: Path) -> dict[str, str]:
    with path.open(encoding="utf-8", errors="replace", newline="") as stream:
        rows = list(csv.DictReader(stream, delimiter="\t"))
    keys = ("task", "model", "eval_set", "metric")
    return {
        f"{column} of {' '.join(str(row.get(k)) for k in keys)}": cell
        for row in rows
        for column, cell in row.items()
    }
