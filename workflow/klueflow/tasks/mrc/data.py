import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from klueflow.base.files import Record
from klueflow.base.user_files import read_user_json
from klueflow.data.validation.contract import (
    INTEGERS,
    STRINGS,
    Column,
    DataContract,
    MaybeBlank,
    Text,
)
from klueflow.data.validation.official_formats import objects
from klueflow.data.validation.spacing import SpacingErrors


def read_json(path: Path, encoding: str) -> Iterator[Record]:
    """SQuAD's articles, paragraphs and questions, or a plain list of records."""
    document = read_user_json(path, encoding)
    if not isinstance(document, dict):
        yield from objects(document, path)
        return
    for number, article in enumerate(objects(document.get("data"), f"{path}: data"), 1):
        where = f"{path}: article {number}"
        about = {key: article.get(key) for key in ("title", "source")}
        for paragraph in objects(article.get("paragraphs"), f"{where}: paragraphs"):
            for question in objects(paragraph.get("qas"), f"{where}: qas"):
                yield about | {"context": paragraph.get("context")} | question


def texts_and_starts(answers: Any, starts: Any = None) -> tuple[Any, Any]:
    """From SQuAD's list of objects, the Hub's object of lists, or two plain lists."""
    if isinstance(answers, dict):
        return answers.get("text"), answers.get("answer_start")
    if isinstance(answers, list) and all(isinstance(answer, dict) for answer in answers):
        return [a.get("text") for a in answers], [a.get("answer_start") for a in answers]
    return answers, starts


def to_rows(record: Record) -> list[Record]:
    """An unanswerable question has no gold answer, whatever its `answers` holds."""
    gold = texts_and_starts(record["answers"], record["answer_starts"])
    decoys = [texts_and_starts(record.get("plausible_answers"))]
    impossible = False if record["is_impossible"] is None else record["is_impossible"]
    if impossible:
        gold, decoys = ([], []), [*decoys, gold]
    listed = (pair for pair in decoys if all(isinstance(part, list) for part in pair))
    derived = {
        "is_impossible": impossible,
        "answers": gold[0],
        "answer_starts": gold[1],
        "decoys": [decoy for pair in listed for decoy in zip(*pair, strict=False)],
    }
    return [record | derived]


def lies_at(context: str, text: Any, start: Any) -> bool:
    well_typed = isinstance(text, str) and isinstance(start, int)
    return well_typed and start >= 0 and context.startswith(text, start)


def wrong_answer(row: Record) -> str | None:
    if not row["answers"] and not row["is_impossible"]:
        return "has no answer, but is_impossible is not true"
    if row["answers"] and row["is_impossible"]:
        return "has an answer, but is_impossible is true"
    if len(row["answers"]) != len(row["answer_starts"]):
        return f"{len(row['answers'])} answers have {len(row['answer_starts'])} starts"
    for text, start in zip(row["answers"], row["answer_starts"], strict=True):
        if not lies_at(row["context"], text, start):
            found = row["context"][start : start + len(text)]
            return f"the answer is {text!r}, but answer_start {start} points at {found!r}"
    return None


def misplaced_decoy(row: Record) -> str | None:
    for text, start in row["decoys"]:
        if not lies_at(row["context"], text, start):
            return f"the plausible answer {text!r} is not at its offset"
    return None


def respace(row: Record, errors: SpacingErrors) -> Record:
    """Every mention of an answer keeps its spacing, since exact match counts spaces."""
    mentions = (
        found.start() + offset
        for answer in row["answers"]
        for found in re.finditer(f"(?={re.escape(answer)})", row["context"])
        for offset in range(0 if answer.startswith(" ") else 1, len(answer))
    )
    context = errors.apply(row["context"], set(mentions))
    return {
        "context": context.text,
        "question": errors.apply(row["question"]).text,
        "answer_starts": [context.moved[start] for start in row["answer_starts"]],
    }


COLUMNS = {
    "title": Column(MaybeBlank | None),
    "context": Column(Text),
    "question": Column(Text),
    "answers": Column(list[Text], STRINGS),
    "answer_starts": Column(list[int], INTEGERS),
    "is_impossible": Column(bool, pa.bool_()),
    "question_type": Column(Literal[1, 2, 3] | None, pa.int64()),
    "source": Column(MaybeBlank | None),
}
CONTRACT = DataContract(
    fields=dict.fromkeys(COLUMNS, ()),
    readers={".json": read_json},
    to_rows=to_rows,
    columns=COLUMNS,
    inputs=["context", "question"],
    text_inputs=["context", "question"],
    targets=["answers", "answer_starts", "is_impossible"],
    length=lambda row: len(row["context"]),
    max_length=10_000,
    classes_of=lambda row: ["unanswerable" if row["is_impossible"] else "answerable"],
    classes=["answerable", "unanswerable"],
    errors=[wrong_answer],
    warnings=[misplaced_decoy],
    passages=lambda row: [row["context"]],
    respace=respace,
)
