"""Whether a revision's results follow from its inputs, by the recorded hashes alone."""

import hashlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from klueflow.engine.hashes import folder_md5
from klueflow.engine.objects import ObjectStore
from klueflow.errors import KlueflowError, name_some
from klueflow.files import md5
from klueflow.generated import PIN_NOTES
from klueflow.lineage.artifacts import Artifacts, UnavailableError
from klueflow.lineage.revisions import resolve
from klueflow.lineage.snapshot import CODE_ROOT, Run, Snapshot

SETTINGS = "results/settings/"
IN_GIT = (SETTINGS, *(f"results/{name}" for name in ("manifests", "metrics", "scores", "summary")))


class Freshness:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._reasons: dict[str, list[str]] = {}
        self._sources: dict[str, str | None] = {}
        self._artifacts = Artifacts(snapshot, ObjectStore(may_fetch=False))

    def marks(self, pair: Run) -> list[str]:
        """What must be said beside this pair's scores."""
        snapshot, marks = self.snapshot, []
        reasons = [reason for stage in snapshot.stages(pair) for reason in self.reasons(stage)]
        if self.due_settings is None:
            reasons += [*self.params_changed, *self._local_files_changed(pair)]
        if reasons:
            marks.append(f"stale: {name_some(list(dict.fromkeys(reasons)), 3)}")
        if self._uncommitted(pair):
            marks.append("uncommitted")
        runs = snapshot.runs(base) if (base := snapshot.fine_tuned(pair)) else []
        made_under = {str(snapshot.manifest(run, "finetune").get("environment")) for run in runs}
        if entry := snapshot.generated.get(pair):
            pinned = snapshot.made_by(entry, entry.maker).get("pinned")
            marks += [PIN_NOTES["no"]] if pinned == "no" else []
        if len(made_under - {"None"}) > 1:
            marks.append("mixed environments: the mean is over seeds trained under different ones")
        return marks

    def reasons(self, stage: str) -> list[str]:
        """Why the stage's lock entry does not describe this revision."""
        if stage not in self._reasons:
            self._reasons[stage] = self._check(stage)
        return self._reasons[stage]

    def _check(self, stage: str) -> list[str]:
        snapshot, reasons = self.snapshot, []
        if stage not in snapshot.lock:
            return [f"{stage} has not run"]
        for path, recorded in snapshot.inputs(stage).items():
            if path.startswith(SETTINGS) and self.due_settings is not None:
                present = self.due_settings.get(path)
            elif path in snapshot.outputs:
                present = snapshot.outputs[path]
            elif path.startswith((CODE_ROOT, *IN_GIT)):
                present = snapshot.md5_of(path)
            else:
                try:
                    present = self._folder_of_outputs(path)
                except UnavailableError:
                    # `verify` reports the outputs themselves as not checked.
                    continue
            if present != recorded:
                what = f"the settings of {stage}" if path.startswith(SETTINGS) else path
                reasons.append(f"{what} changed after the run")
        for out in snapshot.lock[stage]["outs"]:
            if out["path"].startswith(IN_GIT) and snapshot.md5_of(out["path"]) != out["md5"]:
                reasons.append(f"{out['path']} is not what dvc.lock records")
        return reasons

    def _folder_of_outputs(self, folder: str) -> str:
        inside = (path for path in self.snapshot.outputs if path.startswith(f"{folder}/"))
        files = {name: h for path in inside for name, h in self._artifacts.listing(path).items()}
        return folder_md5({name.removeprefix(f"{folder}/"): h for name, h in files.items()})

    @cached_property
    def due_settings(self) -> dict[str, str] | None:
        """The hashes that a run would write now. None where the local files are not at hand."""
        if self.snapshot.kind != "workspace":
            return None
        if any(
            not pointer.with_suffix("").exists() for pointer in Path("data/local").glob("*.dvc")
        ):
            return None
        from klueflow.settings.derive import derive_settings
        from klueflow.settings.params import load_params

        try:
            derived = derive_settings(load_params(Path("params.yaml")))
        except KlueflowError:
            return None
        return {SETTINGS + name: md5(text.encode()) for name, text in derived.items()}

    @cached_property
    def params_changed(self) -> list[str]:
        from ruamel.yaml import YAML, YAMLError

        reader = YAML(typ="safe")
        recorded = self.snapshot.lock.get("settings", {}).get("params", {}).get("params.yaml")
        try:
            present = reader.load(self.snapshot.tree.read("params.yaml") or b"")
        except YAMLError:
            present = None
        return [] if _same(recorded, present) else ["params.yaml changed after the run"]

    def _local_files_changed(self, pair: Run) -> list[str]:
        """Weights are left out, for their size. So is a file that neither git nor the cache has."""
        return [
            f"{path} changed after the run"
            for path, sha256 in self.snapshot.local_files(pair, weights=False).items()
            if self._source_sha256(path) not in (None, sha256)
        ]

    def _source_sha256(self, path: str) -> str | None:
        if path not in self._sources:
            content = self.snapshot.tree.read(path) or self._artifacts.imported(path)
            self._sources[path] = hashlib.sha256(content).hexdigest() if content else None
        return self._sources[path]

    @cached_property
    def _head(self) -> Snapshot | None:
        """The commit under the workspace, if it has a lock."""
        head = resolve(self.snapshot.commit) if self.snapshot.commit else None
        return head if head and head.tree.read("dvc.lock") else None

    def _uncommitted(self, pair: Run) -> bool:
        snapshot = self.snapshot
        if snapshot.kind != "workspace":
            return snapshot.kind == "run"
        if (head := self._head) is None:
            return True
        stages = [stage for stage in snapshot.stages(pair) if stage in snapshot.lock]
        paths = {path for stage in stages for path in snapshot.inputs(stage)}
        paths |= {out["path"] for stage in stages for out in snapshot.lock[stage]["outs"]}
        held = (path for path in paths if path.startswith((CODE_ROOT, *IN_GIT)))
        return any(head.md5_of(p) != snapshot.md5_of(p) for p in held)


def _same(recorded: object, present: object) -> bool:
    """The lock is read as text, so values are compared as YAML reads that text."""
    if isinstance(recorded, dict) and isinstance(present, dict):
        present = {str(key): value for key, value in present.items()}
        return recorded.keys() == present.keys() and all(
            _same(v, present[k]) for k, v in recorded.items()
        )
    if isinstance(recorded, list) and isinstance(present, list):
        return len(recorded) == len(present) and all(map(_same, recorded, present))
    if isinstance(present, bool) or present is None:
        return recorded in {None: ("", "null"), True: ("true",), False: ("false",)}[present]
    if isinstance(present, int | float) and isinstance(recorded, str):
        with suppress(ValueError):
            return float(recorded) == present
    return recorded == present
