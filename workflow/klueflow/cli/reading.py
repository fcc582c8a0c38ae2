"""The options that say how to read a data file."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from klueflow.base.errors import InputError
from klueflow.base.hangul import compose_hangul

if TYPE_CHECKING:
    from klueflow.data.validation.reading import ReadOptions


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
    )
