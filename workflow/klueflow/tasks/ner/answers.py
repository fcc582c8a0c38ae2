"""Tags for characters, words or morphemes, in lists or in CoNLL columns."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from klueflow.answers.form import AnswerForm, OtherRowError
from klueflow.answers.replies.reply import Reply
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

    def from_reply(self, row: Record, reply: Reply) -> Record:
        """Each entity goes to the next free place that has its text, or else to the first."""
        text, tags, end, unmapped = row["text"], ["O"] * len(row["text"]), 0, 0
        for entity in reply.json_objects():
            words, tag = (
                str(entity.get("text") or "").strip(),
                self.spell(f"B-{entity.get('type')}"),
            )
            places = re.finditer(f"(?={re.escape(words)})", text) if words else ()
            free = [
                p.start() for p in places if {*tags[p.start() : p.start() + len(words)]} == {"O"}
            ]
            if not (free and tag in self.labels.values):
                unmapped += 1
                continue
            start = next((place for place in free if place >= end), free[0])
            end = start + len(words)
            tags[start:end] = [tag] + [tag.replace("B-", "I-", 1)] * (len(words) - 1)
        return {"prediction": tags, "unmapped": unmapped}

    def labels_of(self, prediction: Any) -> list[Any]:
        return prediction if isinstance(prediction, list) else []

    def gold_labels(self, row: Record) -> list[str]:
        return list(row["tags"])

    def renamed(self, prediction: Any, names: Mapping[str, str]) -> Any:
        return [names.get(tag, tag) for tag in prediction]


FORM = NerForm
