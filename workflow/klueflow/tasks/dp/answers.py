"""Parses as JSON, in CoNLL columns or in CoNLL-U."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from klueflow.answers.form import AnswerForm, OtherRowError
from klueflow.answers.replies.reply import Reply
from klueflow.base.files import Record
from klueflow.base.user_files import FAULTS, LINE
from klueflow.data.validation.conll import conll_blocks, unequal_width

# The places of the word, its head and its label, by the number of columns. KLUE's files have 6.
PLACES = {
    3: (0, 1, 2),
    **dict.fromkeys([4, 5, 6], (1, -2, -1)),
    **dict.fromkeys([8, 10], (1, 6, 7)),
}


class DpForm(AnswerForm):
    has_sentences = True

    def sentences(self, path: Path) -> Iterator[Record]:
        for block in conll_blocks(path, self.options.encoding):
            record, width = {"id": block.id, LINE: block.line}, len([*block.rows, []][0])
            if not block.rows:
                yield record
            elif faults := unequal_width(block):
                yield record | {FAULTS: faults}
            elif width not in PLACES:
                expected = "a word's number, the word, its head and its label, or CoNLL-U's ten"
                yield record | {FAULTS: [f"line {block.line} has {width} cells, not {expected}"]}
            else:
                columns = list(zip(*block.rows, strict=True))
                words, heads, labels = (list(columns[place]) for place in PLACES[width])
                numbers = [int(h) if h.isdecimal() and len(h) < 10 else h for h in heads]
                yield record | {"words": words, "prediction": {"heads": numbers, "labels": labels}}

    def fitted(self, row: Record, record: Record) -> Any:
        words, parse = record.get("words"), record["prediction"]
        if isinstance(words, list) and words != row["words"]:
            pairs = enumerate(zip([*words, "the end"], [*row["words"], "the end"], strict=False), 1)
            for number, (given, gold) in pairs:
                if str(given).strip() not in (gold, "_"):
                    raise OtherRowError(
                        f"word {number} is {given!r}, where the gold has {gold!r}. The parser "
                        "must be given the gold's words"
                    )
        if not isinstance(parse, dict):
            return parse
        return parse | {"labels": self.spell(parse.get("labels"))}

    def from_reply(self, row: Record, reply: Reply) -> Record:
        """A word with no usable arc is made its own head, which is never right."""
        size, given = len(row["words"]), reply.json_objects()
        arcs: dict[int, tuple[int, str]] = {}
        for place, arc in enumerate(given, 1):
            word, head = (str(value) for value in (arc.get("index", place), arc.get("head")))
            numbers, label = list(map(str, range(size + 1))), self.spell(arc.get("label"))
            if word in numbers[1:] and head in numbers and label in self.labels.values:
                arcs.setdefault(int(word), (int(head), label))
        if not arcs:
            raise reply.lacks()
        heads, labels = zip(
            *(arcs.get(n, (n, self.labels.values[0])) for n in range(1, size + 1)), strict=True
        )
        parse = {"heads": list(heads), "labels": list(labels)}
        return {"prediction": parse, "unmapped": max(size, len(given)) - len(arcs)}

    def labels_of(self, prediction: Any) -> list[Any]:
        labels = prediction.get("labels") if isinstance(prediction, dict) else None
        return labels if isinstance(labels, list) else []

    def gold_labels(self, row: Record) -> list[str]:
        return list(row["labels"])

    def renamed(self, prediction: Any, names: Mapping[str, str]) -> Any:
        return prediction | {"labels": [names.get(x, x) for x in prediction["labels"]]}


FORM = DpForm
