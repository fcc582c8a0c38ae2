"""How to read a file of answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from klueflow.base.errors import InputError
from klueflow.base.hints import ANSWER_FLAGS, Flags

# Not `label`, which a file may well have for the gold.
FIELDS = {
    "id": ("id", "guid"),
    "prediction": (
        *("prediction", "predictions", "pred", "pred_label", "predicted", "predicted_label"),
        *("prediction_text", "예측"),
    ),
    "probabilities": ("probabilities", "probs", "logits"),
}


@dataclass(frozen=True)
class AnswerOptions:
    encoding: str = "utf-8"
    # The file's name for one of FIELDS, or None to ignore a column that has the field's name.
    columns: Mapping[str, str | None] = field(default_factory=dict)
    label_names: Mapping[str, str] = field(default_factory=dict)
    # For class numbers: the name of an order, or the labels from class 0 on.
    label_order: str | Sequence[str] | None = None
    by_order: bool = False
    missing: Literal["refuse", "wrong"] = "refuse"
    sheet: str | None = None
    quoted: bool | None = None
    hints: Flags = ANSWER_FLAGS

    @property
    def mapped(self) -> list[str]:
        return [name for name, own in self.columns.items() if own]

    def field_names(self) -> dict[str, Sequence[str]]:
        if unknown := sorted(self.columns.keys() - FIELDS.keys()):
            raise InputError(f"{unknown[0]!r} is not a field of answers: {', '.join(FIELDS)} are")
        return {**FIELDS, **{name: (own,) if own else () for name, own in self.columns.items()}}
