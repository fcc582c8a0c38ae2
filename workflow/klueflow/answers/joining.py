"""Finds each gold row's record: by its id, or by its place."""

from collections.abc import Collection, Sequence
from typing import Any

from klueflow.answers.options import AnswerOptions
from klueflow.answers.tables import EMPTY_CELL
from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.base.names import folded
from klueflow.base.user_files import FAULTS, LINE

INDEX_NAMES = ("index", "idx")


def give_ids(
    origin: object, records: list[Record], orders: Sequence[Sequence[str]], options: AnswerOptions
) -> list[Record]:
    """`orders` are the gold's ids, for each set of rows that the file may have answered."""
    known = {name for order in orders for name in order}
    for record in records:
        if (name := _as_id(record.get("id"))) and name not in known and name[-2:] == ".0":
            # As pandas saves a column of whole numbers that has a gap.
            name = name[:-2] if name[:-2].isdecimal() else name
        record["id"] = name
    filled = [record for record in records if _is_filled(record)]
    ids = [record["id"] for record in filled]
    if options.by_order and not (2 * sum(n in known for n in ids) > len(ids) and not _counts(ids)):
        return _by_order(origin, records, filled, orders, options)
    if ids and not any(ids):
        raise InputError(f"{origin}: its rows have no ids. {ways_to_join(filled, known, options)}")
    for number, record in enumerate(filled, 1):
        if not record["id"]:
            place = f"line {record[LINE]}" if LINE in record else f"row {number}"
            raise InputError(f"{origin}, {place}: has no id, or one that is not text or a number")
    return filled


def ways_to_join(records: list[Record], known: Collection[str], options: AnswerOptions) -> str:
    by_order = f"If they are in the gold's order, pass {options.hints.option('by_order')}"
    for name in records[0]:
        if name != LINE and all(_as_id(record.get(name)) in known for record in records[:100]):
            return f"If {name!r} holds them, pass {options.hints.column('id', name)}. {by_order}"
    return by_order


def _as_id(value: Any) -> str | None:
    if type(value) is float and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (str, int) else None


def _is_filled(record: Record) -> bool:
    """Only a table has blank rows."""
    if record["id"] or FAULTS not in record:
        return True
    return bool(record.get("prediction") or record.get("probabilities")) or any(
        v not in (None, []) for k, v in record.items() if k not in (LINE, EMPTY_CELL)
    )


def _counts(values: list[Any]) -> bool:
    """Whether they only number the rows."""
    return any(values == [str(n + start) for n in range(len(values))] for start in (0, 1))


def _by_order(
    origin: object,
    records: list[Record],
    filled: list[Record],
    orders: Sequence[Sequence[str]],
    options: AnswerOptions,
) -> list[Record]:
    for order in orders:
        # A blank row is no answer, where only that makes the counts agree.
        own = filled if len(filled) == len(order) else records[: len(order)]
        if len(own) == len(order) and (own is filled or sum(map(_is_filled, own)) == len(filled)):
            _refuse_other_order(origin, own, order, options)
            for record, name in zip(own, order, strict=True):
                record["id"] = name
            return own
    sizes = " or ".join(dict.fromkeys(f"{len(order):,}" for order in orders))
    raise InputError(
        f"{origin}: has {len(filled):,} rows, and the gold has {sizes}. "
        f"With {options.hints.option('by_order')}, the counts must match."
    )


def _refuse_other_order(
    origin: object, records: list[Record], order: Sequence[str], options: AnswerOptions
) -> None:
    ids, flag = [record["id"] for record in records], options.hints.option("by_order")
    if ids != list(order) and set(ids) == set(order):
        raise InputError(
            f"{origin}: has the gold's ids, in another order. Leave out {flag} to go by them. "
            f"If they only number the rows, add {options.hints.column('id', '')}"
        )
    for name in (name for name in records[0] if folded(name) in (*INDEX_NAMES, "id")):
        cells = [_as_id(record.get(name)) or "" for record in records]
        is_shuffled = not _counts(cells) and _counts(sorted(cells, key=lambda c: (len(c), c)))
        if is_shuffled and cells != list(order):
            raise InputError(f"{origin}: is not sorted by {name!r}. For {flag}, sort it so.")
