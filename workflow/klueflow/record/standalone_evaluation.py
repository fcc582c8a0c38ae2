"""What the evaluations of standalone tasks share: one set, and one stage that gives the answers."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

from klueflow.base.files import Record
from klueflow.record import paths
from klueflow.record.evaluation import (
    NOTE_SEPARATOR,
    Columns,
    Evaluation,
    Fact,
    environment_name,
    model_fact,
)
from klueflow.record.runs import Run

if TYPE_CHECKING:
    from klueflow.record.documents import Documents

MODEL_PARTS = ("checkpoint", "tokenizer")


class StandaloneEvaluation(Evaluation):
    def __init__(self, documents: "Documents", entry: Record) -> None:
        super().__init__(documents, entry)
        self.default_set, self.maker = entry["eval_set"], entry["maker"]
        self.seeds, self.scorer = list(entry["seeds"]), f"{self.pair.task}_score"
        self.group = f"{self.pair.task}/{self.key(self.scorer)}"

    def key(self, family: str) -> str:
        """What names its stage of that family."""
        return self.pair.model

    def stage(self, family: str, run: Run | None = None) -> str:
        return f"{family}@{self.key(family)}"

    def settings_path(self, family: str) -> str:
        return paths.settings(family, self.key(family))

    def manifest_path(self, family: str, run: Run | None = None) -> str:
        return paths.manifest(family, self.key(family))

    @property
    def made(self) -> Record:
        return self.manifest(self.maker)

    @property
    @abstractmethod
    def answers(self) -> str:
        """The output that holds them."""

    def prediction_outputs(self) -> list[str]:
        return [self.answers]

    def prediction_files(self, run: Run) -> dict[str, str]:
        return {f"{self.answers}/{name}": h for name, h in self.made.get("answers", {}).items()}

    def is_private(self, split: str) -> bool:
        return bool(self.manifest(self.families[0]).get("private"))

    def columns(self, split: str, metric: str) -> Columns:
        made, by_seed = self.made, [self.score(run, split) for run in self.runs]
        return {
            "n_cut": by_seed[0].counts.get("cut", ""),
            **{f"{part}_hash": made.get(part, {}).get("hash", "") for part in MODEL_PARTS},
            "environment": environment_name(made["environment"]) if "environment" in made else "",
            "benchmark": "other",
            "signature": self.scale or "",
            "pinned": made["pinned"],
            "notes": NOTE_SEPARATOR.join(dict.fromkeys(n for own in by_seed for n in own.notes)),
            "count": ", ".join(own.counts[metric] for own in by_seed if metric in own.counts),
        }

    def facts(self) -> Iterator[Fact]:
        made = self.made
        yield from (model_fact(p.capitalize(), made[p]) for p in MODEL_PARTS if p in made)
