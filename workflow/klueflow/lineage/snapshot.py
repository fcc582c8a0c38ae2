"""What one revision recorded: its lock, settings, manifests and scores."""

import json
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple

from klueflow.engine.lock_text import hashes_in, parse_lock
from klueflow.errors import InputError
from klueflow.files import FORMAT_VERSION, Record
from klueflow.generated import FACTS, MAIN_METRICS, Generated
from klueflow.lineage.trees import SETTINGS, FileTree
from klueflow.sources.local import LOCAL_ROOT, pinned_files
from klueflow.sources.pointers import Import, read_pointers

CODE_ROOT = "workflow/"
# The stages behind a score, in order, and which of (task, model, seed) name each.
CHAIN = {
    **dict.fromkeys(["download", "download_eval", "validate", "validate_eval"], ("task",)),
    **dict.fromkeys(["tokenizer", "checkpoint"], ("model",)),
    **dict.fromkeys(["align", "align_eval"], ("task", "model")),
    **dict.fromkeys(["finetune", "predict", "score"], ("task", "model", "seed")),
}
# Keys of a score file that are not metrics.
NOT_METRICS = {"format", "n", "n_overlap", "notes", "without_overlap", "counts"}


class Run(NamedTuple):
    task: str
    model: str
    seed: int | None = None

    def parts(self, family: str) -> list[str]:
        return [str(getattr(self, name)) for name in CHAIN[family]]

    def stage(self, family: str) -> str:
        return f"{family}@{'-'.join(self.parts(family))}"

    def path(self, kind: str) -> str:
        """Its folder under results/KIND, for kinds that are kept by seed."""
        return f"results/{kind}/{self.task}/{self.model}/{self.seed}"

    def settings_path(self, family: str) -> str:
        return f"results/settings/{family}/{'/'.join(self.parts(family)[:2])}.json"

    def manifest_path(self, family: str) -> str:
        return f"results/manifests/{family}/{'/'.join(self.parts(family))}.json"

    def __str__(self) -> str:
        return f"{self.task}/{self.model}"


class Cell(NamedTuple):
    eval_set: str
    metric: str


@dataclass(eq=False)
class Snapshot:
    name: str
    tree: FileTree
    date: datetime
    # "commit", "run" or "workspace"; and the commit that it is, or was made on top of.
    kind: str
    commit: str | None

    def __post_init__(self) -> None:
        self._documents: dict[str, Any] = {}
        self._hashes: dict[str, str | None] = {}

    def describe(self) -> Record:
        date = self.date.isoformat(timespec="seconds")
        return {"name": self.name, "kind": self.kind, "commit": self.commit, "date": date}

    @cached_property
    def lock(self) -> dict[str, Record]:
        try:
            return parse_lock(self.tree.read("dvc.lock") or b"")
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None

    @cached_property
    def outputs(self) -> dict[str, str]:
        """The recorded hash of every output."""
        return {p: h for stage in self.lock.values() for p, h in hashes_in(stage, "outs").items()}

    def inputs(self, stage: str) -> dict[str, str]:
        return hashes_in(self.lock.get(stage), "deps")

    @cached_property
    def imports(self) -> dict[str, Import]:
        """As its .dvc files give them."""
        names = (name for name in self.tree.files(str(LOCAL_ROOT)) if name.endswith(".dvc"))
        paths = (LOCAL_ROOT / name for name in names)
        return read_pointers({path: self.tree.read(path.as_posix()) or b"" for path in paths})

    @cached_property
    def recorded_imports(self) -> dict[str, Import] | None:
        """As they were at the run. None if its release kept no record of them."""
        recorded = self.document(f"{SETTINGS}/local.json")
        return recorded and {path: Import(**own) for path, own in recorded["imports"].items()}

    def md5_of(self, path: str) -> str | None:
        """The hash of a file or folder as it is in this revision, whatever the lock says."""
        if path not in self._hashes:
            self._hashes[path] = self.tree.dvc_hash(path)
        return self._hashes[path]

    def document(self, path: str) -> Any:
        if path not in self._documents:
            try:
                content = json.loads(self.tree.read(path) or "null")
            except ValueError as error:
                raise InputError(f"{self.name}: {path} is not valid JSON: {error}") from None
            for part in content if isinstance(content, list) else [content or {}]:
                if part.pop("format", 0) > FORMAT_VERSION:
                    raise InputError(
                        f"{self.name} was made by a newer klueflow. Upgrade to read it."
                    )
            self._documents[path] = content
        return self._documents[path]

    def settings(self, run: Run, family: str) -> Record:
        return self.document(run.settings_path(family)) or {}

    def manifest(self, run: Run, family: str, split: str | None = None) -> Record:
        entries = self.document(run.manifest_path(family)) or ()
        return next((entry for entry in entries if entry.get("split") == split), {})

    def set_manifest(self, run: Run, family: str, split: str) -> Record:
        """From the training or the evaluation side, whichever has the set."""
        return self.manifest(run, family if split == "train" else f"{family}_eval", split)

    @property
    def code(self) -> dict[str, str]:
        """The hash of each source file that the results were made with."""
        return dict((self.document("results/settings/code.json") or {}).get("md5", {}))

    def code_of(self, stage: str) -> dict[str, str]:
        listed = [path for path in self.inputs(stage) if path.startswith(CODE_ROOT)]
        folders = tuple(f"{path}/" for path in listed)
        return {p: found for p, found in self.code.items() if p in listed or p.startswith(folders)}

    @cached_property
    def _plan(self) -> Record:
        return self.document("results/settings/summary.json") or {"runs": [], "seeds": []}

    @property
    def seeds(self) -> list[int]:
        return list(self._plan["seeds"])

    @property
    def trained(self) -> list[Run]:
        return [Run(run["task"], run["model"]) for run in self._plan["runs"]]

    @cached_property
    def generated(self) -> dict[Run, Generated]:
        return {Run(entry.task, entry.model): entry for entry in Generated.all_in(self._plan)}

    @property
    def pairs(self) -> list[Run]:
        return [*self.trained, *self.generated]

    def made_by(self, entry: Generated, family: str) -> Record:
        """The manifest of one of its stages."""
        return dict((self.document(entry.manifest(family)) or [{}])[0])

    def fine_tuned(self, pair: Run) -> Run | None:
        """The task and model whose training is behind this pair's scores."""
        if entry := self.generated.get(pair):
            return Run("re", pair.model) if entry.seeds else None
        return pair

    def runs(self, pair: Run) -> list[Run]:
        entry = self.generated.get(pair)
        return [pair._replace(seed=seed) for seed in (entry.runs if entry else self.seeds)]

    def stages(self, pair: Run) -> list[str]:
        entry, base = self.generated.get(pair), self.fine_tuned(pair)
        families = [family for family in CHAIN if not (entry and family == "score")]
        stages = [run.stage(f) for f in families for run in self.runs(base)] if base else []
        return list(dict.fromkeys([*stages, *(map(entry.stage, entry.families) if entry else ())]))

    def local_files(self, pair: Run, weights: bool = True) -> dict[str, str]:
        """The SHA-256 of each of the user's own files behind its scores."""
        paths: list[str] = []
        if base := self.fine_tuned(pair):
            families = ("download", "download_eval", "tokenizer", *["checkpoint"] * weights)
            paths += map(base.settings_path, families)
        if entry := self.generated.get(pair):
            paths += map(entry.settings, entry.families)
        pinned = (pinned_files(self.document(path) or {}) for path in paths)
        files = {name: sha256 for own in pinned for name, sha256 in own.items()}
        return {
            n: h for n, h in files.items() if weights or not n.endswith((".safetensors", ".bin"))
        }

    def _score_folder(self, run: Run) -> str:
        entry = self.generated.get(Run(run.task, run.model))
        return entry.scores(run.seed) if entry else run.path("scores")

    def seed_scores(self, run: Run) -> dict[Cell, float | None]:
        folder = self._score_folder(run)
        return {
            Cell(name.removesuffix(".json"), metric): value
            for name in self.tree.files(folder)
            for metric, value in self.document(f"{folder}/{name}").items()
            if metric not in NOT_METRICS
        }

    def scores(self, pair: Run) -> dict[Cell, float | None]:
        """Means over the seeds. A cell that some seed lacks is left out."""
        by_seed = [self.seed_scores(run) for run in self.runs(pair)] if pair in self.pairs else []
        means: dict[Cell, float | None] = {}
        for cell in by_seed[0] if by_seed else ():
            if all(cell in scores for scores in by_seed):
                values = [value for scores in by_seed if (value := scores[cell]) is not None]
                means[cell] = fmean(values) if len(values) == len(by_seed) else None
        return means

    def main_metric(self, pair: Run) -> str:
        runs = (run for run in self._plan["runs"] if (run["task"], run["model"]) == pair[:2])
        return MAIN_METRICS[pair.task] if pair in self.generated else next(runs)["main_metric"]

    def rows_scored(self, pair: Run, split: str) -> int:
        return int(self.document(f"{self._score_folder(self.runs(pair)[0])}/{split}.json")["n"])

    def gold_hash(self, pair: Run, split: str) -> str | None:
        """Equal only for equal gold. A file of rewrites holds its references itself."""
        if entry := self.generated.get(pair):
            return self.outputs.get(entry.notes if entry.task == FACTS else entry.answers)
        return self.manifest(pair, "align_eval", split).get("gold_sha256")

    def answer_hashes(self, pair: Run) -> list[str | None]:
        entry = self.generated.get(pair)
        paths = [entry.answers] if entry else [run.path("predictions") for run in self.runs(pair)]
        return list(map(self.outputs.get, paths))

    def collapsed(self, pair: Run, split: str) -> dict[int, bool]:
        """For each seed, whether the statistics flag it."""
        entry = self.generated.get(pair)
        path = entry.statistics if entry else f"results/metrics/statistics/{pair.task}.json"
        details = (self.document(path) or {}).get("details", ())
        own = (d for d in details if (d["model"], d["eval_set"]) == (pair.model, split))
        flagged = [seed for found in own for seed in found["collapsed_seeds"]]
        return {run.seed: run.seed in flagged for run in self.runs(pair) if run.seed is not None}

    def require_results(self) -> None:
        if not (self.pairs and self.lock):
            what = (
                "Commit dvc.lock and results/ after a run."
                if self.kind == "commit"
                else "Run the pipeline first."
            )
            raise InputError(f"{self.name} has no recorded results. {what}")

    def require_pair(self, pair: Run) -> None:
        self.require_results()
        if pair not in self.pairs:
            raise InputError(f"{self.name} has no {pair}, only {', '.join(map(str, self.pairs))}")
