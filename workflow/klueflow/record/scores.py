"""A score file, and when two scores are the same."""

from dataclasses import dataclass, field

from klueflow.base.files import Record

# Another machine, or another order of a sum, may round the last digits differently.
ROUNDING = 1e-9

# None stands for a metric that the data leaves undefined.
Metrics = dict[str, float | None]


@dataclass(frozen=True)
class SeedScore:
    """Of one seed on one evaluation set."""

    metrics: Metrics
    n: int
    notes: list[str]
    # The rows that overlap with training data or a corpus, and the metrics without them.
    n_overlap: int | None
    without_overlap: Metrics
    # For a rate, the counts behind it.
    counts: Record
    unanswered: int = 0
    # What always giving the best single answer would score, where the task says.
    constant: Metrics = field(default_factory=dict)

    @classmethod
    def of(cls, stored: Record) -> "SeedScore":
        rest = dict(stored)
        n, notes, n_overlap = rest.pop("n", 0), rest.pop("notes", []), rest.pop("n_overlap", None)
        unseen, counts = dict(rest.pop("without_overlap", ())), dict(rest.pop("counts", ()))
        unanswered, constant = rest.pop("unanswered", 0), dict(rest.pop("constant", ()))
        return cls(rest, n, notes, n_overlap, unseen, counts, unanswered, constant)


def same_score(a: float | None, b: float | None) -> bool:
    return a == b if a is None or b is None else abs(a - b) < ROUNDING
