"""Tags for characters, words or morphemes, in lists or in CoNLL columns."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from klueflow.answers.form import AnswerForm, OtherRowError
from klueflow.base.files import Record
from klueflow.data.spreadsheets import literal_in
from klueflow.data.validation.tagged_words import (
    MisfitError,
    character_tags,
    tagged_sentences,
    tagged_words,
)


class NerForm(AnswerForm):
    has_sentences = True

    def from_cell(self, cell: str) -> Any:
        return literal_in(cell) if cell.startswith("[") else cell.split()

    def sentences(self, path: Path) -> Iterator[Record]:
        for record in tagged_sentences(path, self.options.encoding):
            yield record | {"prediction": record["tags"]}

    def fitted(self, row: Record, record: Record) -> Any:
        tags = self.spell(record["prediction"])
        if not (words := tagged_words(row["text"], literal_in(record.get("tokens")), tags)):
            return tags
        try:
            return character_tags(row["text"], words, tags)
        except MisfitError as error:
            raise OtherRowError(str(error)) from None

    def labels_of(self, prediction: Any) -> list[Any]:
        return prediction if isinstance(prediction, list) else []

    def gold_labels(self, row: Record) -> list[str]:
        return list(row["tags"])

    def renamed(self, prediction: Any, names: Mapping[str, str]) -> Any:
        return [names.get(tag, tag) for tag in prediction]


FORM = NerForm
