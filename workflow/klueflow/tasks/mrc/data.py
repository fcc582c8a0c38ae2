from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from klueflow.files import Record
from klueflow.user_files import read_user_json
from klueflow.validation.contract import INTEGERS, STRINGS, Column, DataContract, Text
from klueflow.validation.official_formats import objects


def to_row(fields: Record, answers: list[Record], decoys: list[Record]) -> Record:
    """An unanswerable question has no gold answer, whatever its `answers` holds."""
    impossible = fields.get("is_impossible", False)
    if impossible:
        answers, decoys = [], answers + decoys
    copied = ("title", "context", "question", "question_type", "source")
    return {name: fields.get(name) for name in copied} | {
        "id": fields.get("guid"),
        "is_impossible": impossible,
        "answers": [answer.get("text") for answer in answers],
        "answer_starts": [answer.get("answer_start") for answer in answers],
        "decoys": decoys,
    }


def read(path: Path) -> Iterator[Record]:
    document = read_user_json(path)
    articles = document.get("data") if isinstance(document, dict) else None
    for number, article in enumerate(objects(articles, f"{path}: data"), 1):
        where = f"{path}: article {number}"
        for paragraph in objects(article.get("paragraphs"), f"{where}: paragraphs"):
            for question in objects(paragraph.get("qas"), f"{where}: qas"):
                answers, decoys = (
                    objects(question.get(key) or [], f"{path}: {question.get('guid')}: {key}")
                    for key in ("answers", "plausible_answers")
                )
                yield to_row(article | paragraph | question, answers, decoys)


def from_hub(record: Record, _: str) -> list[Record]:
    pairs = zip(record["answers"]["text"], record["answers"]["answer_start"], strict=True)
    return [to_row(record, [{"text": text, "answer_start": at} for text, at in pairs], [])]


def lies_at(context: str, text: Any, start: Any) -> bool:
    well_typed = isinstance(text, str) and isinstance(start, int)
    return well_typed and start >= 0 and context.startswith(text, start)


def wrong_answer(row: Record) -> str | None:
    if not row["answers"] and not row["is_impossible"]:
        return "has no answer, but is_impossible is not true"
    for text, start in zip(row["answers"], row["answer_starts"], strict=True):
        if not lies_at(row["context"], text, start):
            found = row["context"][start : start + len(text)]
            return f"the answer is {text!r}, but answer_start {start} points at {found!r}"
    return None


def misplaced_decoy(row: Record) -> str | None:
    for decoy in row["decoys"]:
        if not lies_at(row["context"], decoy.get("text"), decoy.get("answer_start")):
            return f"the plausible answer {decoy.get('text')!r} is not at its offset"
    return None


CONTRACT = DataContract(
    read=read,
    from_hub=from_hub,
    columns={
        "title": Column(str | None),
        "context": Column(Text),
        "question": Column(Text),
        "answers": Column(list[Text], STRINGS),
        "answer_starts": Column(list[int], INTEGERS),
        "is_impossible": Column(bool, pa.bool_()),
        "question_type": Column(Literal[1, 2, 3] | None, pa.int64()),
        "source": Column(str | None),
    },
    inputs=["context", "question"],
    length=lambda row: len(row["context"]),
    max_length=10_000,
    labels_of=lambda row: ["unanswerable" if row["is_impossible"] else "answerable"],
    labels=["answerable", "unanswerable"],
    errors=[wrong_answer],
    warnings=[misplaced_decoy],
)
