"""Which stages are stale, by content alone. Planning writes nothing, so a dry run stays dry."""

from graphlib import TopologicalSorter
from pathlib import Path

from dvc.repo import Repo

from klueflow.engine.lockfile import read_lock
from klueflow.engine.pipeline import (
    PARAMS,
    REPORT_STAGE,
    SETTINGS_FOLDER,
    SETTINGS_STAGE,
    SUMMARY_FILE,
    Pipeline,
    open_repo,
)
from klueflow.engine.receipts import proof
from klueflow.errors import KlueflowError, name_some
from klueflow.report.summary import read_summary
from klueflow.settings.derive import derive_settings
from klueflow.settings.params import load_params


class Plan:
    def __init__(self, repo: Repo | None = None) -> None:
        self.params = load_params(PARAMS)
        derived = derive_settings(self.params)
        self.settings = {(SETTINGS_FOLDER / n).as_posix(): text for n, text in derived.items()}
        # Stages are judged against the settings as they are about to be, so an edit to
        # params.yaml schedules only the stages whose own settings it changes.
        self.pipeline = Pipeline(repo or open_repo(), unwritten=self.settings)
        self.inputs = {name: self._inputs(name) for name in self.pipeline.all_stages}

    def _inputs(self, name: str) -> list[str]:
        """A dependency on a part of an output, or on a folder of outputs, stands for those."""
        stage, owners = self.pipeline.all_stages[name], self.pipeline.owners
        params, paths = stage.params, list[str]()
        for dep in stage.deps:
            path = dep.def_path
            if dep in params or path in self.settings:
                continue
            if path in owners or not path.startswith("results/"):
                paths.append(path)
                continue
            around = [p for p in map(Path.as_posix, Path(path).parents) if p in owners]
            paths += around or [out for out in owners if out.startswith(f"{path}/")] or [path]
        return list(dict.fromkeys(paths))

    def upstream(self) -> dict[str, set[str]]:
        """The stages that each one reads from, but for `settings`."""
        owners = self.pipeline.owners
        return {n: {owners[p] for p in paths if p in owners} for n, paths in self.inputs.items()}

    def settings_are_written(self) -> bool:
        on_disk = {path.as_posix(): path.read_bytes() for path in SETTINGS_FOLDER.rglob("*.json")}
        return on_disk == {path: text.encode() for path, text in self.settings.items()}

    def check(self) -> tuple[set[str], bool]:
        """The stale stages, and whether dvc.lock already records all the others."""
        lock, upstream = read_lock(), self.upstream()
        stale: set[str] = set()
        recorded = True
        for name in TopologicalSorter(upstream).static_order():
            stage = self.pipeline.all_stages[name]
            found = None if upstream[name] & stale else proof(self.pipeline, stage, lock.get(name))
            if found is None:
                stale.add(name)
            elif found is not lock.get(name):
                recorded = False
        if not self.settings_are_written():
            stale.add(SETTINGS_STAGE)
        return stale, recorded


def current_summary() -> list[dict[str, str]]:
    """The summary's rows, provided that they follow from the present inputs."""
    stale, _ = Plan().check()
    if stale := stale - {SETTINGS_STAGE, REPORT_STAGE}:
        raise KlueflowError(
            f"there is no up-to-date summary. Stale: {name_some(sorted(stale), 5)}. "
            f"Run: snakemake --cores 8 {SUMMARY_FILE}"
        )
    return read_summary(SUMMARY_FILE)
