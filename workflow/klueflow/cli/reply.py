from dataclasses import dataclass

from klueflow.base.files import Record


@dataclass(frozen=True)
class Reply:
    """A command's result, for people and for --json."""

    text: str
    data: Record
    failed: bool = False
