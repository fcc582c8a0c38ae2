"""The options that say how to read a data file."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from klueflow.base.errors import InputError
from klueflow.base.hangul import compose_hangul
from klueflow.base.plugins import task_names

if TYPE_CHECKING:
    from klueflow.answers.options import AnswerOptions
    from klueflow.data.validation.reading import ReadOptions

ORDER_HELP = "of class numbers: baseline, hub, listed, sorted, or the labels from 0 on with commas"


def order(text: str) -> str | list[str]:
    return [name.strip() for name in compose_hangul(text).split(",")] if "," in text else text


def pair(text: str) -> tuple[str, str]:
    left, equals, right = compose_hangul(text).partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} has no '='")
    return left, right


def _mapping(flag: str, pairs: list[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for left, right in pairs:
        if found.setdefault(left, right) != right:
            raise InputError(f"{flag}: {left!r} is given as both {found[left]!r} and {right!r}")
    return found


def add_reading_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the data file")
    group.add_argument("--encoding", default="utf-8", help="such as cp949 or utf-16")
    group.add_argument(
        "--column",
        type=pair,
        action="append",
        default=[],
        metavar="FIELD=NAME",
        help="the file's name for a field; with no NAME, the field's column is ignored",
    )
    group.add_argument("--sheet", help="the sheet of an xlsx file")
    group.add_argument("--quoted", choices=["true", "false"], help="whether quotes only wrap cells")
    group.add_argument(
        "--label",
        type=compose_hangul,
        action="append",
        default=[],
        help="one label of your own label set",
    )
    group.add_argument(
        "--label-name",
        type=pair,
        action="append",
        default=[],
        metavar="NAME=LABEL",
        help="the file's name for a label",
    )
    group.add_argument("--label-order", type=order, metavar="ORDER", help=ORDER_HELP)


def read_options(given: Namespace, labelled: bool = True) -> "ReadOptions":
    from klueflow.data.validation.reading import ReadOptions

    return ReadOptions(
        encoding=given.encoding,
        columns={field: name or None for field, name in _mapping("--column", given.column).items()},
        sheet=given.sheet,
        quoted=given.quoted and given.quoted == "true",
        labelled=labelled,
        labels=list(dict.fromkeys(given.label)),
        label_names=_mapping("--label-name", given.label_name),
        label_order=given.label_order,
    )


def add_answer_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the predictions")
    group.add_argument("--predictions-encoding", metavar="ENCODING", help="default: --encoding")
    for flag, metavar, meaning in (
        (
            "--predictions-column",
            "FIELD=NAME",
            "the file's name for id, prediction or probabilities",
        ),
        ("--predictions-label", "NAME=LABEL", "the file's name or number for a label"),
    ):
        group.add_argument(
            flag, type=pair, action="append", default=[], metavar=metavar, help=meaning
        )
    group.add_argument("--predictions-order", type=order, metavar="ORDER", help=ORDER_HELP)
    group.add_argument("--predictions-sheet", metavar="SHEET")
    group.add_argument("--predictions-quoted", choices=["true", "false"])
    group.add_argument("--by-order", action="store_true", help="the rows are in the gold's order")
    group.add_argument(
        "--missing", choices=["refuse", "wrong"], default="refuse", help="for unanswered rows"
    )


def answer_options(given: Namespace) -> "AnswerOptions":
    from klueflow.answers.options import AnswerOptions

    columns = _mapping("--predictions-column", given.predictions_column)
    return AnswerOptions(
        encoding=given.predictions_encoding or given.encoding,
        columns={field: name or None for field, name in columns.items()},
        label_names=_mapping("--predictions-label", given.predictions_label),
        label_order=given.predictions_order,
        by_order=given.by_order,
        missing=given.missing,
        replies=bool(getattr(given, "replies", False)),
        sheet=given.predictions_sheet,
        quoted=given.predictions_quoted and given.predictions_quoted == "true",
    )


def resolve_task(name: str, options: "ReadOptions") -> tuple[str, "ReadOptions"]:
    """A user's task in params.yaml stands for the task that it is like, with its labels."""
    if name in task_names() or not (path := Path("params.yaml")).is_file():
        return name, options
    from klueflow.settings.data_sets import TaskSets
    from klueflow.settings.params import load_params

    if name not in (params := load_params(path)).tasks:
        return name, options
    sets = TaskSets(params, name)
    return sets.like, replace(options, labels=options.labels or sets.labels)
