"""Where stored answers lie, and what the summary and the report say of them."""

from collections.abc import Iterator

from klueflow.base.files import Record
from klueflow.record import paths
from klueflow.record.documents import Documents
from klueflow.record.evaluation import Columns, Fact, file_fact
from klueflow.record.runs import GOLD, Run
from klueflow.record.task_evaluation import Place, TaskEvaluation
from klueflow.systems.stored.stages import STAGES

NOTE = "Answers made elsewhere: what the system was trained on, or tuned on, is not known."


class StoredEvaluation(TaskEvaluation):
    """Its seeds are the places of its files in their list, from 1."""

    kind = "stored"

    def __init__(self, documents: Documents, entry: Record) -> None:
        super().__init__(documents, entry)
        self.families = [*GOLD, *STAGES]

    def prediction_file(self, run: Run, split: str) -> Place:
        return Place(f"{paths.PREDICTIONS}/{self.pair}/answers", f"{run.seed}/{split}.jsonl")

    def score_folder(self, run: Run) -> str:
        return f"{paths.SCORES}/{self.pair}/answers/{run.seed}"

    def files(self, run: Run) -> dict[str, Record]:
        """What the manifest says of each set's file."""
        made = self.documents.document(self.manifest_path("answers")) or ()
        return {entry["split"]: entry for entry in made if entry["run"] == run.seed}

    def prediction_files(self, run: Run) -> dict[str, str]:
        made = self.files(run).items()
        return {"/".join(self.prediction_file(run, split)): own["sha256"] for split, own in made}

    def columns(self, split: str, metric: str) -> Columns:
        return super().columns(split, metric) | {"notes": NOTE}

    def facts(self) -> Iterator[Fact]:
        for run in self.runs:
            for split, made in self.files(run).items():
                yield file_fact(f"Answers: {split}, run {run.seed}", made["source"])
        yield from super().facts()


EVALUATION = StoredEvaluation
