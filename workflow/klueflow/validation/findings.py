"""What validation finds in one file."""

from dataclasses import dataclass, field

from klueflow.files import Record


@dataclass(frozen=True)
class Finding:
    # The row's id, or "" where the finding is about the file as a whole.
    id: str
    message: str

    def located(self, file: object) -> str:
        return f"{file}: {self.id}: {self.message}" if self.id else f"{file}: {self.message}"


@dataclass
class Validation:
    rows: list[Record] = field(default_factory=list)
    errors: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
