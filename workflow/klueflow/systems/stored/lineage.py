"""What `trace` shows of stored answers."""

from klueflow.base.files import Record
from klueflow.lineage.task_lineage import TaskLineage
from klueflow.record.runs import Run
from klueflow.systems.stored.evaluation import StoredEvaluation


class StoredLineage(TaskLineage[StoredEvaluation]):
    def seed_chain(self, run: Run) -> Record:
        made = self.evaluation.files(run).items()
        return {"predictions": {s: {k: own[k] for k in ("sha256", "source")} for s, own in made}}


LINEAGE = StoredLineage
