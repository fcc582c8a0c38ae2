from collections.abc import Sequence
from typing import TYPE_CHECKING

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.systems.classifier.files import SEQUENCE
from klueflow.systems.classifier.uses import Use

if TYPE_CHECKING:
    from klueflow.systems.classifier.models import Trained

# Before and after the subject, and the object, as in KLUE-baseline.
MARKERS = ("<subj>", "</subj>", "<obj>", "</obj>")


def marked(row: Record, markers: Sequence[str]) -> str:
    insertions = []
    for role, (opening, closing) in (("subject", markers[:2]), ("object", markers[2:])):
        entity = row[f"{role}_entity"]
        insertions.append((entity["start_idx"], 1, opening.replace("{type}", entity["type"])))
        insertions.append((entity["end_idx"] + 1, 0, closing.replace("{type}", entity["type"])))
    text: str = row["sentence"]
    for index, _, insertion in sorted(insertions, reverse=True):
        text = text[:index] + insertion + text[index:]
    return text


class RelationUse(Use):
    heads = (SEQUENCE,)

    def predict(self, model: "Trained", rows: list[Record], settings: Record) -> list[Record]:
        if not settings["markers"] and not model.tokenizer.get_vocab().keys() >= set(MARKERS):
            raise InputError(
                f"{model.origin} has no tokens {' '.join(MARKERS)}, so how it marks the entities "
                "is not known. Give the four `markers` under its `tasks`."
            )
        lines = []
        for own in model.class_scores([[marked(r, settings["markers"] or MARKERS)] for r in rows]):
            by_label = dict.fromkeys(model.labels, 0.0)
            for label, score in zip(model.labels, own.tolist(), strict=True):
                by_label[label] += score
            lines.append({"prediction": model.labels[own.argmax()], "probabilities": by_label})
        return lines


USE = RelationUse()
