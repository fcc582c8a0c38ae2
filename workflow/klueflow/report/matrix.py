"""Models down and tasks across: the table of the report's top, and of `klueflow table`."""

from collections.abc import Iterable
from dataclasses import dataclass

from klueflow.report.page.published import published
from klueflow.report.summary import Row

BEST, TIED = "best", "tied"
TOLD_APART = ("better", "worse")


@dataclass(frozen=True)
class Column:
    task: str
    eval_set: str
    metric: str
    # The summary's row, by model.
    rows: dict[str, Row]
    # BEST or TIED, by model. Empty where the means cannot be ranked.
    marks: dict[str, str]
    # By the name of the published model. Empty unless every row is on the official data.
    published: dict[str, str]

    @property
    def title(self) -> str:
        return self.task if self.eval_set == "dev" else f"{self.task} {self.eval_set}"


class Matrix:
    def __init__(self, rows: list[Row], comparisons: Iterable[Row]) -> None:
        """`rows` are those of the summary that have their task's main metric."""
        self.rows = rows
        self._tests = {
            (t["task"], t["eval_set"], frozenset((t["a"], t["b"]))): t for t in comparisons
        }
        kinds: dict[str, dict[str, None]] = {}
        by_column: dict[tuple[str, str, str], dict[str, Row]] = {}
        for row in rows:
            kinds.setdefault(row["model"], {})[row["kind"]] = None
            by_column.setdefault((row["task"], row["eval_set"], row["metric"]), {})[
                row["model"]
            ] = row
        self.kinds = {model: ", ".join(own) for model, own in kinds.items()}
        self.columns = [self._column(*key, own) for key, own in by_column.items()]
        self.published = list(dict.fromkeys(n for own in self.columns for n in own.published))

    def _column(self, task: str, eval_set: str, metric: str, rows: dict[str, Row]) -> Column:
        beside = [published(row) for row in rows.values()]
        marks = self._marks(
            task, eval_set, {m: float(r["mean"]) for m, r in rows.items() if r["mean"]}
        )
        return Column(task, eval_set, metric, rows, marks, beside[0] if all(beside) else {})

    def _marks(self, task: str, eval_set: str, means: dict[str, float]) -> dict[str, str]:
        """Only where each system was tested against the best, on all the rows of both."""
        if len(means) < 2:
            return {}
        best = max(means, key=means.__getitem__)
        marks = {best: BEST}
        for model in means.keys() - {best}:
            test = self._tests.get((task, eval_set, frozenset((best, model))))
            if not test or test["rows"] != "all":
                return {}
            if test["verdict"] not in TOLD_APART:
                marks[model] = BEST if means[model] == means[best] else TIED
        return marks

    def key(self) -> list[str]:
        """What the marks mean, as far as the table has any."""
        marks = {mark for own in self.columns for mark in own.marks.values()}
        unranked = [own.title for own in self.columns if len(own.rows) > 1 and not own.marks]
        sentences = {
            "The best of a column is in bold.": BEST in marks,
            "† A paired test cannot tell it from the best (p of 0.05 or more, after Holm's "
            "correction across all pairs and tasks).": TIED in marks,
            f"No best is named for {', '.join(unranked)}: not all of the systems could be tested "
            "on the same rows.": unranked,
            "Published rows are from KLUE's README. They are not ranked, since their split is not "
            "named, their heads differ and their checkpoints were picked on dev.": self.published,
        }
        return [sentence for sentence, applies in sentences.items() if applies]
