"""What validation finds in one file."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from klueflow.base.files import Record


@dataclass(frozen=True)
class Finding:
    # The row's id, or "" where the finding is about the file as a whole.
    id: str
    message: str
    # For a message that may quote the row: the name of the rule, which does not.
    rule: str | None = None

    def located(self, file: object) -> str:
        return f"{file}: {self.id}: {self.message}" if self.id else f"{file}: {self.message}"

    def without_text(self) -> "Finding":
        return Finding(self.id, self.rule or self.message)

    def as_json(self) -> Record:
        return {"id": self.id, "message": self.message}


@dataclass
class Validation:
    rows: list[Record] = field(default_factory=list)
    errors: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    classes: Counter[str] = field(default_factory=Counter)
    # The results of the Great Expectations suites.
    suites: list[Any] = field(default_factory=list)
