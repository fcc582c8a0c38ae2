"""Options come as a list, or in a column each. The answer is stored as a letter."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import Field

from klueflow.base.files import Record
from klueflow.data.spreadsheets import literal_in
from klueflow.data.validation.contract import STRINGS, Column, DataContract, MaybeBlank, Text
from klueflow.data.validation.spacing import SpacingErrors
from klueflow.tasks.choice.spec import LETTERS

OPTION_NAMES = ("option", "choice", "ending", "alternative", "보기", "선택지")
OPTION_FIELDS = {
    letter: [
        f"{name}{gap}{end}"
        for name in OPTION_NAMES
        for gap in ("_", "", " ")
        for end in (n, letter)
    ]
    for n, letter in enumerate(LETTERS, 1)
}
DECORATED = re.compile(r"\(?([A-Ja-j])[).]?|([①-⑩])")
UNCLEAR = (
    "the answers could count from 0, count from 1 or be the options' texts. Say which, as in "
    "--label-name 1=A --label-name 2=B (`label_names` in params.yaml)"
)


def to_rows(record: Record) -> list[Record]:
    choices = literal_in(record["choices"])
    if choices is None:
        choices = [record[letter] for letter in LETTERS]
        while choices and choices[-1] in (None, ""):
            choices.pop()
    if isinstance(choices, list):
        choices = [str(own) if type(own) in (int, float) else own for own in choices]
    return [record | {"choices": choices, "paragraph": record["paragraph"] or None}]


def by_letter(answer: str, choices: list[Any]) -> int | None:
    if not (found := DECORATED.fullmatch(answer)):
        return None
    return LETTERS.index(found[1].upper()) if found[1] else int(unicodedata.numeric(found[2])) - 1


def by_text(answer: str, choices: list[Any]) -> int | None:
    texts = [str(own).strip() for own in choices]
    return texts.index(answer) if texts.count(answer) == 1 else None


def by_number(first: int) -> Callable[[str, list[Any]], int | None]:
    return lambda answer, _: (
        int(n) - first if (n := answer.removesuffix("번")[:9]).isdecimal() else None
    )


def letters_by(way: Callable[[str, list[Any]], int | None], rows: list[Record]) -> list[str | None]:
    def letter(row: Record) -> str | None:
        choices = row["choices"][: len(LETTERS)] if isinstance(row["choices"], list) else []
        place = None if row["answer"] is None else way(str(row["answer"]).strip(), choices)
        return LETTERS[place] if place is not None and 0 <= place < len(choices) else None

    return list(map(letter, rows))


def with_letters(rows: list[Record]) -> list[Record]:
    """The whole file says how its answers are meant, and what it leaves open is not guessed."""
    letters, *others = (
        letters_by(way, rows) for way in (by_letter, by_text, by_number(0), by_number(1))
    )
    if letters.count(None) > len(rows) / 2:
        fewest = min(own.count(None) for own in others)
        # The rows that the best way does not fit are errors, each by itself.
        if fewest >= len(rows) / 2:
            return rows
        letters, *rivals = (own for own in others if own.count(None) == fewest)
        if any(own != letters for own in rivals):
            rows[0]["faults"].append(UNCLEAR)
    return [row | {"answer": own or row["answer"]} for row, own in zip(rows, letters, strict=True)]


def numbered_from(first: int) -> Callable[[Record], list[Record]]:
    """For a published file, whose numbering is known."""

    def rows(record: Record) -> list[Record]:
        (letter,) = letters_by(by_number(first), own := to_rows(record))
        return [own[0] | {"answer": letter or record["answer"]}]

    return rows


def outside_options(row: Record) -> str | None:
    count = len(row["choices"])
    return (
        None
        if row["answer"] in LETTERS[:count]
        else f"the answer is {row['answer']}, of {count} options"
    )


def repeated_option(row: Record) -> str | None:
    return "two options are the same" if len(set(row["choices"])) < len(row["choices"]) else None


def whole_text(row: Record) -> str:
    return " ".join([row["paragraph"] or "", row["question"], *row["choices"]]).strip()


def respace(row: Record, errors: SpacingErrors) -> Record:
    texts = {name: row[name] and errors.apply(row[name]).text for name in ("paragraph", "question")}
    return texts | {"choices": [errors.apply(own).text for own in row["choices"]]}


CONTRACT = DataContract(
    fields={
        "question": ("질문", "문제"),
        "paragraph": ("passage", "지문"),
        "choices": ("options", "보기", "선택지"),
        **OPTION_FIELDS,
        "answer": ("label", "정답"),
        "subject": ("과목",),
        "category": (),
    },
    flat=True,
    table_inputs=["question"],
    to_rows=to_rows,
    together=with_letters,
    columns={
        "paragraph": Column(MaybeBlank | None),
        "question": Column(Text),
        "choices": Column(
            Annotated[list[Text], Field(min_length=2, max_length=len(LETTERS))], STRINGS
        ),
        "answer": Column(str),
        "subject": Column(MaybeBlank | None),
        "category": Column(MaybeBlank | None),
    },
    inputs=["paragraph", "question", "choices"],
    targets=["answer"],
    label_column="answer",
    length=lambda row: len(whole_text(row)),
    max_length=5000,
    classes_of=lambda row: [row["answer"]],
    classes=LETTERS[:2],
    errors=[outside_options],
    warnings=[repeated_option],
    passages=lambda row: [whole_text(row)],
    respace=respace,
)


def of_two_labels(fields: Mapping[str, Sequence[str]], labels: Sequence[str]) -> DataContract:
    """For texts whose published label is 0 or 1."""
    names = dict(zip("01", labels, strict=True))
    return DataContract(
        fields={**fields, "label": ()},
        flat=True,
        to_rows=lambda record: [
            record | {"label": names.get(str(record["label"]), record["label"])}
        ],
        columns={**dict.fromkeys(fields, Column(Text)), "label": Column(str)},
        inputs=list(fields),
        targets=["label"],
        label_column="label",
        length=lambda row: sum(len(row[name]) for name in fields),
        max_length=5000,
        classes_of=lambda row: [row["label"]],
        passages=lambda row: [" ".join(row[name] for name in fields)],
    )
