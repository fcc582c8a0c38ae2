"""Where an extractor's results lie, and what the summary and the report say of them."""

from collections.abc import Iterator

from klueflow.base.files import Record, value_sha256
from klueflow.record import paths
from klueflow.record.documents import Documents
from klueflow.record.evaluation import Columns, Fact, file_fact
from klueflow.record.runs import Run
from klueflow.record.standalone_evaluation import StandaloneEvaluation
from klueflow.systems.encoder.evaluation import EncoderEvaluation
from klueflow.tasks.facts.naming import METRICS, PIN_NOTES, score_folder


class FactsEvaluation(StandaloneEvaluation):
    """Its maker is `extract`, or for a fine-tuned RE model `re_facts`."""

    main_metric = "f1"
    why_not_rerun = (
        "one stage scores and ranks all extractors of its notes, and cannot run one alone"
    )

    def __init__(self, documents: Documents, entry: Record) -> None:
        super().__init__(documents, entry)
        self.families = ["notes", self.maker, self.scorer]
        self.notes = paths.result("notes", self.default_set)
        is_file = "source" in self.made
        self.kind = "encoder" if self.seeds else "stored" if is_file else "llm"

    @property
    def builds_on(self) -> EncoderEvaluation | None:
        found = self.documents.evaluations.get(Run("re", self.pair.model))
        return found if self.seeds and isinstance(found, EncoderEvaluation) else None

    def key(self, family: str) -> str:
        return str(self.pair.model if family == self.maker else self.default_set)

    def manifest_path(self, family: str, run: Run | None = None) -> str:
        # Snakemake wants the same wildcards in every output of a rule.
        corpus = [self.default_set] * (family == self.maker)
        return paths.manifest(family, *corpus, self.key(family))

    @property
    def answers(self) -> str:
        return paths.result("replies", self.default_set, self.maker, self.pair.model)

    def score_folder(self, run: Run) -> str:
        return f"{paths.SCORES}/{self.group}/{score_folder(run.model, run.seed)}"

    def gold_hash(self, split: str) -> str | None:
        notes = self.manifest("notes")
        return value_sha256([notes["hash"], notes["rules_hash"]]) if notes else None

    def metrics(self, split: str) -> list[str]:
        return list(METRICS)

    def columns(self, split: str, metric: str) -> Columns:
        notes = self.manifest("notes")
        names = {"dataset": notes["dataset"], "eval_data": notes["dataset"]}
        trained = self.builds_on.training_columns() if self.builds_on else {}
        return super().columns(split, metric) | names | {"data_hash": notes["hash"]} | trained

    def facts(self) -> Iterator[Fact]:
        made = self.made
        yield file_fact("Notes", self.manifest("notes")["source"])
        if "source" in made:
            yield file_fact("Predictions", made["source"])
        yield from super().facts()
        if self.builds_on:
            yield Fact("Model", "fine-tuned on re", link=self.builds_on.pair)
        if server := made.get("server"):
            digest = server["digest"] or "not given, so nothing is pinned"
            yield Fact("Server", f"{server['model']} at {server['url']}; digest {digest}")
        for key, value in made.get("settings", {}).items():
            yield Fact(key, ", ".join(value) if key == "relations" else str(value), is_typed=True)

    def caveats(self) -> list[str]:
        return [PIN_NOTES["no"]] * (self.made.get("pinned") == "no") + super().caveats()


EVALUATION = FactsEvaluation
