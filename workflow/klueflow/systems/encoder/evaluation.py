"""Where an encoder's results lie, and what the summary and the report say of them."""

import json
from collections.abc import Iterator

from klueflow.base.files import Record, value_sha256
from klueflow.base.shapes import Sample
from klueflow.record import paths
from klueflow.record.documents import Documents
from klueflow.record.evaluation import (
    NOTE_SEPARATOR,
    Columns,
    Fact,
    decimal,
    environment_name,
    model_fact,
)
from klueflow.record.runs import Run
from klueflow.record.task_evaluation import (
    Place,
    TaskEvaluation,
    dataset_name,
    split_name,
)

CHAIN = (
    *("download", "download_eval", "validate", "validate_eval", "gold", "tokenizer", "checkpoint"),
    *("search", "align", "align_eval", "finetune", "predict", "score"),
)


class EncoderEvaluation(TaskEvaluation):
    kind, is_trained = "encoder", True

    def __init__(self, documents: Documents, entry: Record) -> None:
        super().__init__(documents, entry)
        # In release 0.1.0, align_eval made the gold.
        self.has_gold_stage = "kind" in entry
        has = {"gold": self.has_gold_stage, "search": "searched" in entry}
        self.families = [family for family in CHAIN if has.get(family, True)]
        task, model, _ = self.pair
        self.checkpoint = paths.result("checkpoints", model)
        self.tokenizer = paths.result("task_tokenizers", task, model)
        self.vocabulary = paths.result("vocabularies", task, f"{model}.json")

    @property
    def search(self) -> Record:
        made = self.manifest("search") if "search" in self.families else {}
        return {key: value for key, value in made.items() if key != "chosen"}

    @property
    def chosen(self) -> Record:
        """The values that its search chose."""
        trials = self.search.get("trials", ())
        return dict(next((trial["settings"] for trial in trials if trial["chosen"]), {}))

    def earlier_finetunes(self) -> Iterator[str]:
        """Those that its checkpoint went through, the latest first."""
        checkpoint = self.manifest("checkpoint")
        while earlier := checkpoint.get("continues"):
            yield "continues from {model} as fine-tuned on {task} with seed {seed}".format(
                **earlier
            )
            checkpoint = earlier["checkpoint"]

    def aligned(self, split: str) -> str:
        return paths.result("aligned", self.pair, "train" if split == "train" else "eval")

    def weights(self, run: Run) -> str:
        return run.path("models")

    def prediction_file(self, run: Run, split: str) -> Place:
        return Place(f"{paths.PREDICTIONS}/{self.pair}/{run.seed}", f"{split}.jsonl")

    def features_file(self, split: str) -> Place:
        return Place(self.aligned(split), f"{split}.parquet")

    def curve_file(self, run: Run) -> Place:
        return Place(f"{run.path('curves')}.tsv")

    def score_folder(self, run: Run) -> str:
        return f"{paths.SCORES}/{self.pair}/{run.seed}"

    def prediction_files(self, run: Run) -> dict[str, str]:
        made = self.documents.document(self.manifest_path("predict", run)) or ()
        return {"/".join(self.prediction_file(run, e["split"])): e["sha256"] for e in made}

    @property
    def max_eval(self) -> int | None:
        if self.has_gold_stage:
            return super().max_eval
        return self.settings("align_eval").get("max_eval")

    def gold(self, split: str) -> Sample | None:
        if self.has_gold_stage:
            return super().gold(split)
        if not (made := self.manifest("align_eval", split)):
            return None
        sha256 = made.get("gold_sha256")
        return Sample(available=made["available"], examples=made["examples"], sha256=sha256)

    def gold_file(self, split: str) -> Place:
        if self.has_gold_stage:
            return super().gold_file(split)
        return Place(paths.result("gold", self.pair), f"{split}.parquet")

    @property
    def alignment(self) -> Record:
        """What the tokenizer does to each set."""
        return dict(self.documents.document(paths.metrics("alignment", self.pair))["sets"])

    def _environments(self) -> list[str]:
        made = (self.manifest("finetune", run=run) for run in self.runs)
        return sorted({environment_name(own["environment"]) for own in made if own})

    def training_columns(self) -> Columns:
        aligned, train = self.manifest("align", "train"), self.validated("train")
        assert train
        is_part = aligned["examples"] < aligned["available"]
        return {
            "tokenizer_hash": aligned["tokenizer_hash"],
            "checkpoint_hash": self.manifest("checkpoint")["hash"],
            "n_train": aligned["examples"],
            "train_data": split_name(train, is_part),
            "selection": (self.entry | self.chosen)["select"],
            "moved_tokens": self.manifest("finetune")["moved_tokens"],
            "environment": "; ".join(self._environments()),
        }

    def columns(self, split: str, metric: str) -> Columns:
        found = super().columns(split, metric) | self.training_columns()
        warnings = self.manifest("checkpoint").get("warnings", ())
        return found | {
            "notes": NOTE_SEPARATOR.join([*warnings, *self.earlier_finetunes()]),
            "gold_pos": {True: "yes", False: "no", None: ""}[
                (self.entry | self.chosen).get("gold_pos")
            ],
            "ceiling": decimal(self.alignment[split]["ceiling"][metric]),
            "n_cut": self.manifest("align_eval", split)["cut"],
            "dataset": dataset_name(str(found["train_data"]), str(found["eval_data"])),
            "data_hash": value_sha256([self.rows_hash("train"), self.rows_hash(split)]),
        }

    def facts(self) -> Iterator[Fact]:
        made = self.training_columns()
        yield model_fact("Checkpoint", self.manifest("checkpoint"))
        yield from (Fact("Earlier training", text) for text in self.earlier_finetunes())
        yield model_fact("Tokenizer", self.manifest("tokenizer") | {"hash": made["tokenizer_hash"]})
        yield from super().facts()
        seeds = " ".join(map(str, self.seeds))
        yield Fact(
            "Training",
            f"{made['n_train']} examples; seeds {seeds}; {made['moved_tokens']} embeddings moved",
        )
        settings = self.manifest("finetune")["settings"].items()
        shown = (f"{k}: {json.dumps(v)}" for k, v in settings if not isinstance(v, dict))
        yield Fact("Settings", "; ".join(shown))
        if search := self.search:
            among = f"the best of {len(search['trials'])} on {search['held_out']} held-out rows"
            yield Fact("Search", f"{json.dumps(self.chosen)}: {among}")
        yield Fact("Environment", str(made["environment"]))

    def caveats(self) -> list[str]:
        made = (self.manifest("finetune", run=run).get("environment") for run in self.runs)
        if len(set(map(str, filter(None, made)))) > 1:
            return ["mixed environments: the mean is over seeds trained under different ones"]
        return []


EVALUATION = EncoderEvaluation
