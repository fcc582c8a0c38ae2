"""Where a scored file of rewrites lies, and what the summary and the report say of it."""

from collections.abc import Iterator

from klueflow.base.files import Record
from klueflow.record import paths
from klueflow.record.documents import Documents
from klueflow.record.evaluation import Columns, Fact, file_fact
from klueflow.record.runs import Run
from klueflow.record.standalone_evaluation import StandaloneEvaluation
from klueflow.tasks.bertscore.options import F1, METRICS


class RewritesEvaluation(StandaloneEvaluation):
    kind, main_metric = "stored", F1
    why_not_rerun = "other options give BERTScore another scale, on which shares would not add up"

    def __init__(self, documents: Documents, entry: Record) -> None:
        super().__init__(documents, entry)
        self.families = [self.maker, self.scorer]

    @property
    def answers(self) -> str:
        return paths.result("bertscore", self.pair.model)

    def score_folder(self, run: Run) -> str:
        return f"{paths.SCORES}/{self.group}"

    def gold_hash(self, split: str) -> str | None:
        """The file holds its references itself."""
        return next(iter(self.prediction_files(self.pair).values()), None)

    @property
    def scale(self) -> str | None:
        return self.made.get("signature")

    def metrics(self, split: str) -> list[str]:
        return list(METRICS)

    def columns(self, split: str, metric: str) -> Columns:
        source = self.made["source"]
        names = dict.fromkeys(("dataset", "eval_data"), source["dataset"])
        return super().columns(split, metric) | names | {"data_hash": source["sha256"]}

    def facts(self) -> Iterator[Fact]:
        yield file_fact("Pairs", self.made["source"])
        yield from super().facts()
        yield Fact("Signature", self.made["signature"])


EVALUATION = RewritesEvaluation
