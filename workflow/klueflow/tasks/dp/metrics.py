from klueflow.base.shapes import Line, Row
from klueflow.scoring.scorer import Score, Scorer, label_fault, sequence_fault
from klueflow.scoring.tally import (
    Arrays,
    Tally,
    class_counts,
    columns,
    f1_of_classes,
    mean_of_defined,
)
from klueflow.tasks.dp.spec import LABELS

UNMERGED_LABELS = 15
WRONG_HEAD_CLASS = -1


class DpRow(Row):
    words: list[str]
    heads: list[int]
    labels: list[str]


def arcs(parses: list[DpRow]) -> list[tuple[int, str]]:
    return [arc for parse in parses for arc in zip(parse["heads"], parse["labels"], strict=True)]


def merged_classes(labels: tuple[str, ...]) -> dict[str, int]:
    """Only KLUE's own label set has an order that says which labels are rare."""
    last = UNMERGED_LABELS if labels == LABELS else len(labels)
    return {label: min(index, last) for index, label in enumerate(labels)}


def arc_pairs(row: DpRow, line: Line) -> list[tuple[tuple[int, str], tuple[int, str]]]:
    return list(zip(arcs([row]), arcs([line["prediction"]]), strict=True))


def finish(totals: Arrays) -> Arrays:
    found = {}
    for name in ("uas", "las"):
        found[f"{name}_macro_f1"] = mean_of_defined(f1_of_classes(totals[name]))
        found[f"{name}_micro_f1"] = 100 * totals[name][:, ::2].sum(1) / totals["words"]
    return found | {"las": 100 * totals["right_arcs"] / totals["words"]}


def tally(rows: list[DpRow], lines: list[Line], labels: tuple[str, ...]) -> Tally:
    class_of, sentences = merged_classes(labels), list(map(arc_pairs, rows, lines))
    counts = columns(
        words=map(len, sentences), right_arcs=(sum(a == b for a, b in s) for s in sentences)
    )
    counts["uas"] = class_counts([(a[0], b[0]) for a, b in pairs] for pairs in sentences)
    counts["las"] = class_counts(
        [(class_of[a[1]], class_of[b[1]] if a[0] == b[0] else WRONG_HEAD_CLASS) for a, b in pairs]
        for pairs in sentences
    )
    return Tally(counts, finish)


class DpScorer(Scorer[DpRow]):
    def respelled(self, line: Line) -> Line:
        if not isinstance(parse := line["prediction"], dict):
            return line
        return line | {"prediction": parse | {"labels": self.spell(parse.get("labels"))}}

    def fault(self, row: DpRow, line: Line) -> str | None:
        parse, words = line["prediction"], len(row["words"])
        if not isinstance(parse, dict):
            return 'expected {"heads": [...], "labels": [...]}'
        for key in ("heads", "labels"):
            if problem := sequence_fault(parse.get(key), words, key):
                return problem
        for head in parse["heads"]:
            if type(head) is not int or not 0 <= head <= words:
                return f"head {head!r} is not a whole number from 0 to {words}"
        return next(
            filter(None, (label_fault(label, self.labels) for label in parse["labels"])), None
        )

    def score(self, rows: list[DpRow], lines: list[Line]) -> Score:
        return Score(tally(rows, lines, self.labels).values(), len(rows))

    def is_right(self, row: DpRow, line: Line) -> bool:
        return arcs([row]) == arcs([line["prediction"]])


SCORER = DpScorer
