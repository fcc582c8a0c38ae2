"""What `trace` shows of a trained classifier."""

from klueflow.base.files import Record
from klueflow.lineage.contents import Lineage
from klueflow.lineage.task_lineage import TaskLineage
from klueflow.record.runs import Run
from klueflow.systems.classifier.causes import PARAMS
from klueflow.systems.classifier.evaluation import ClassifierEvaluation


class ClassifierLineage(TaskLineage[ClassifierEvaluation]):
    def chain(self) -> Record:
        model, given = self.evaluation.manifest("classify"), self.evaluation.settings("classify")
        found = super().chain() | {
            part: model.get(part, {}) for part in ("checkpoint", "tokenizer")
        }
        return found | {"settings": found["settings"] | {k: given[k] for k in PARAMS if k in given}}

    def seed_chain(self, run: Run) -> Record:
        made, stored = self.evaluation.files(run, "classify"), self.evaluation.files(run)
        return {
            "predictions": {
                split: {"sha256": own["sha256"], "environment": made[split]["environment"]}
                for split, own in stored.items()
                if split in made
            }
        }

    def maker_of(self, shown: str, before: Lineage[ClassifierEvaluation] | None) -> str:
        return "classify" if shown == "prediction" else super().maker_of(shown, before)


LINEAGE = ClassifierLineage
