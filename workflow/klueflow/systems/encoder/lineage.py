"""What the audit sees of an encoder: its chain, and the tokens that it was given."""

from typing import Any

from klueflow.base.files import Record
from klueflow.lineage.contents import Contents, Lineage, Look
from klueflow.lineage.task_lineage import TaskLineage
from klueflow.record.runs import Run
from klueflow.systems.encoder.causes import NOT_PARAMS
from klueflow.systems.encoder.evaluation import EncoderEvaluation
from klueflow.systems.encoder.tokenizer_changes import Tokenized, tokenizer_changes


class EncoderLineage(TaskLineage[EncoderEvaluation]):
    def chain(self) -> Record:
        own = self.evaluation
        settings = {
            key: value
            for family in ("align", "align_eval", "finetune", "predict")
            for key, value in own.settings(family).items()
            if key not in NOT_PARAMS
        }
        in_effect = own.manifest("align", "train").get("tokenizer_hash")
        return super().chain() | {
            "tokenizer": own.manifest("tokenizer") | {"hash": in_effect},
            "checkpoint": own.manifest("checkpoint"),
            "settings": dict(sorted(settings.items())),
            **({"search": own.search} if own.search else {}),
        }

    def seed_chain(self, run: Run) -> Record:
        own = self.evaluation
        trained = own.manifest("finetune", run=run)
        facts = {k: trained.get(k) for k in ("steps", "kept_step", "moved_tokens", "environment")}
        predicted = self.snapshot.document(own.manifest_path("predict", run)) or ()
        return {
            "weights": {"md5": self.snapshot.outputs.get(own.weights(run)), **facts},
            "predictions": {
                e["split"]: {"sha256": e["sha256"], "environment": e["environment"]}
                for e in predicted
            },
        }

    def rows_used(self, split: str) -> int | None:
        return self.snapshot.set_manifest(self.pair, "align", split).get("examples")

    def inside(self, before: Contents, cause: Record, split: str) -> dict[str, Look]:
        if cause["kind"] != "tokenizer":
            return super().inside(before, cause, split)

        def changes() -> Record:
            old, new = (Tokenized(side, self.pair) for side in (before, self.contents))
            hashes = {own.evaluation.rows_hash(split) for own in (old, new)}
            retyped = self.row_changes(before, split)["retyped"] if len(hashes) > 1 else []
            return tokenizer_changes(old, new, split, retyped)

        return {"inside": lambda: self.contents.once((before, self.pair, split), changes)}

    def model_inputs(self, split: str, name: str) -> dict[str, Look]:
        return {"tokens": lambda: Tokenized(self.contents, self.pair).windows(split, name)}

    def maker_of(self, shown: str, before: Lineage[Any] | None) -> str:
        if shown == "prediction" and _weights(before) != _weights(self):
            return "finetune"
        return "align" if shown == "tokens" else super().maker_of(shown, before)


def _weights(side: Lineage[Any] | None) -> list[str | None]:
    if not isinstance(side, EncoderLineage):
        return []
    return [side.snapshot.outputs.get(side.evaluation.weights(r)) for r in side.evaluation.runs]


LINEAGE = EncoderLineage
