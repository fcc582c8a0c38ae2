"""A search's fine-tunes. Each trains on train less its holdout, and then reads the holdout."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from klueflow.base.files import (
    Record,
    file_sha256,
    read_document,
    resume_file,
    value_sha256,
)
from klueflow.base.plugins import PACKAGE, task_folders
from klueflow.base.tables import read_facts, read_table
from klueflow.systems.encoder.search.store import Finished, TrialStore
from klueflow.systems.encoder.stages.align import align_rows

# What `finetune` lists in dvc.yaml, and this file. Other code acts only through the features.
TRAINING_CODE = (
    *("base/files.py", "base/tables.py"),
    *(f"pretrained/{name}.py" for name in ("onednn", "own_code", "positions", "runtime")),
    *(f"systems/encoder/{name}.py" for name in ("export_files", "folds", "vocabularies")),
    *("systems/encoder/stages/finetune.py", "systems/encoder/training"),
    "systems/encoder/search/trials.py",
)
FEATURES, VOCABULARY, TOKENIZER = "aligned", "vocabulary.json", "tokenizer"
GOLD = f"{FEATURES}/selection.gold.parquet"


def _hashes(root: Path, pattern: str) -> dict[str, str]:
    """Hidden files are the engines' own."""
    files = (path for path in root.glob(pattern) if path.is_file() and path.name[0] != ".")
    return {path.relative_to(root).as_posix(): file_sha256(path) for path in files}


@dataclass(frozen=True)
class Holdout:
    """The held-out rows as one way of aligning gives them."""

    folder: Path
    # How many rows are left to train on.
    trained_on: int

    @cached_property
    def features(self) -> list[Record]:
        return read_table(self.folder / FEATURES / "selection.parquet")

    @cached_property
    def gold(self) -> list[Record]:
        return read_table(self.folder / GOLD)

    @cached_property
    def labels(self) -> list[str]:
        return list(read_facts(self.folder / GOLD)["labels"])

    @cached_property
    def vocabulary(self) -> Record:
        return read_document(self.folder / VOCABULARY)

    @cached_property
    def hashes(self) -> dict[str, str]:
        return _hashes(self.folder, "**/*")


@dataclass
class Trials:
    task: str
    seed: int
    data: Path
    tokenizer: Path
    checkpoint: Path
    store: TrialStore
    scratch: Path
    _holdouts: dict[str, Holdout] = field(default_factory=dict)

    def holdout(self, job: Record) -> Holdout:
        if (name := value_sha256(job["align"])) not in self._holdouts:
            folder, rows = self.scratch / name, read_table(self.data / "train.parquet")
            outputs = (folder / own for own in (FEATURES, VOCABULARY, TOKENIZER))
            made = align_rows(self.task, job["align"], rows, self.data, self.tokenizer, *outputs)
            self._holdouts[name] = Holdout(folder, made["examples"])
        return self._holdouts[name]

    @cached_property
    def _shared_inputs(self) -> list[object]:
        heads = (f"tasks/{name}/head.py" for name in task_folders(self.task))
        patterns = (n if n.endswith(".py") else f"{n}/*.py" for n in (*TRAINING_CODE, *heads))
        code = [_hashes(PACKAGE, pattern) for pattern in patterns]
        return [self.task, self.seed, code, _hashes(self.checkpoint, "**/*")]

    def finished(self, job: Record, name: str, title: str) -> Path:
        """Its file in the store, after training if need be. `name` is for its saved state."""
        holdout = self.holdout(job)
        # Only a run that selects its weights reads the held-out answers.
        read = {
            n: h for n, h in holdout.hashes.items() if n != GOLD or "selection" in job["finetune"]
        }
        key = value_sha256([self._shared_inputs, read, job["finetune"]])[:32]
        if found := self.store.find(key):
            print(f"{title}: was trained before")
            return found
        stored = self.store.add(key, self._train(job, holdout, key, name, title).as_bytes())
        resume_file(name).unlink(missing_ok=True)
        return stored

    def _train(self, job: Record, holdout: Holdout, key: str, name: str, title: str) -> Finished:
        # Imported here, since choosing among finished trials needs no torch.
        from klueflow.pretrained.runtime import Runtime
        from klueflow.systems.encoder.stages.finetune import fine_tune
        from klueflow.systems.encoder.training.loop import DivergedError
        from klueflow.systems.encoder.training.resume import ResumePoint

        runtime = Runtime.start(options := job["finetune"])
        facts: Record = {"environment": runtime.describe()}
        try:
            model, history = fine_tune(
                self.task,
                self.seed,
                options,
                runtime,
                self.checkpoint,
                holdout.folder / FEATURES,
                holdout.folder / VOCABULARY,
                holdout.folder / TOKENIZER,
                f"{title} on {runtime.device}",
                ResumePoint.of_this_job(name, runtime.describe(), key),
            )
        except DivergedError as error:
            print(f"{title}: {error}")
            return Finished(facts, [])
        facts |= {"steps": len(history.losses), "kept_step": history.kept_step}
        return Finished(facts, model.predict(holdout.features, runtime))
