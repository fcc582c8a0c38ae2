"""What the audit sees of a scored file."""

from typing import Any

from klueflow.base.files import Record, read_document
from klueflow.lineage.contents import Lineage
from klueflow.lineage.standalone_lineage import StandaloneLineage
from klueflow.record.task_evaluation import Place
from klueflow.statistics.systems import System
from klueflow.tasks.bertscore.evaluation import RewritesEvaluation
from klueflow.tasks.bertscore.options import F1, Layout
from klueflow.tasks.bertscore.system import rewrite_system


class RewritesLineage(StandaloneLineage[RewritesEvaluation]):
    other_change = "rewritten", lambda system, row: system.seeds[0][row["id"]]["candidate"]

    def system(self, split: str) -> System:
        own = self.evaluation
        records, about = (
            self.contents.locate(Place(own.answers, name))
            for name in ("records.jsonl", "about.json")
        )
        layout = Layout(**read_document(about)["layout"])
        return rewrite_system(records, layout, own.settings(own.scorer)["by"])

    def shown(self, system: System, row: Record) -> Record:
        line = system.seeds[0][row["id"]]
        return {"raw": row["references"], "prediction": line["candidate"], "credit": line[F1]}

    def maker_of(self, shown: str, before: Lineage[Any] | None) -> str:
        return str(self.evaluation.maker)


LINEAGE = RewritesLineage
