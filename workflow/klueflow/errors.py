"""Errors that are shown as a message, without a traceback."""

from collections.abc import Sequence


class KlueflowError(Exception):
    """A failed check or run."""

    exit_code = 1


class InputError(KlueflowError):
    """A file, setting or argument that the user has to correct."""

    exit_code = 2


def name_some(names: Sequence[str], limit: int = 20) -> str:
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
