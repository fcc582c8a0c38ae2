"""Gathers what the page shows from the results folder."""

import base64
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from klueflow.base.files import Record
from klueflow.base.plugins import part_beside
from klueflow.record import paths
from klueflow.record.documents import Documents
from klueflow.record.evaluation import Evaluation
from klueflow.report.composite import composite_lines
from klueflow.report.display import caveats
from klueflow.report.page.published import published
from klueflow.report.summary import Row, read_summary


@dataclass(frozen=True)
class Shown:
    """The part of the results that belongs to one kind of system, or to one standalone task."""

    root: Path
    evaluations: list[Evaluation]
    rows: list[Row]
    views: list[Record]


@dataclass(frozen=True)
class Section:
    """What the `section` function of a folder's `page.py` adds to the page."""

    anchor: str
    title: str
    # Its path inside the package. It finds its values in `own`.
    template: str
    values: Record
    # Plotly figures, by the id of the element that each is drawn in.
    figures: Record = field(default_factory=dict)
    # As opposed to coming right after the scores.
    is_background: bool = False


def gather(results: Path) -> Record:
    documents = Documents(root := results.parent)
    evaluations, rows = list(documents.evaluations.values()), read_summary(root / paths.SUMMARY)
    main = {own.pair.task: own.main_metric for own in evaluations}
    views = [view for own in evaluations for view in _views(own, rows)]
    checked = {task: documents.document(paths.metrics("quality", task)) for task in main}
    sections = list(_sections(Shown(root, evaluations, rows, views)))
    return {
        "rows": [
            r | {"main": r["metric"] == main[r["task"]], "published": published(r)} for r in rows
        ],
        "optional": [
            c for c in ("constant", "unanswered") if any(r[c] not in ("", "0") for r in rows)
        ],
        "caveats": caveats(rows, as_stored=True),
        "composite": composite_lines(read_summary(root / paths.COMPOSITE)),
        "comparisons": read_summary(root / paths.COMPARISONS),
        "trials": read_summary(root / paths.SEARCH),
        "views": views,
        "lineages": [own.pair._asdict() | {"facts": list(own.facts())} for own in evaluations],
        "quality": {task: found["sets"] for task, found in checked.items() if found},
        "sections": sections,
        "figures": {name: f for section in sections for name, f in section.figures.items()},
    }


def _views(evaluation: Evaluation, rows: list[Row]) -> Iterator[Record]:
    """One for each evaluation set."""
    documents, (task, model, _) = evaluation.documents, evaluation.pair
    folder = paths.examples(evaluation.group)
    curves = documents.document(f"{folder}/index.json").get("curves", {})
    for name in evaluation.scored_sets():
        row = next(r for r in rows if (r["task"], r["model"], r["eval_set"]) == (task, model, name))
        examples = documents.read(f"{folder}/{model}@{name}.json.gz") or b""
        yield {
            "confusion": None,
            "coverage": None,
            "seed_values": evaluation.seeds,
            **evaluation.details(name),
            "task": task,
            "row": row,
            "seeds": len(evaluation.runs),
            "curves": curves.get(model),
            "examples": base64.b64encode(examples).decode(),
        }


def _sections(whole: Shown) -> Iterator[Section]:
    for kind in dict.fromkeys(map(type, whole.evaluations)):
        own = [evaluation for evaluation in whole.evaluations if type(evaluation) is kind]
        if section := part_beside(own[0], "page", "section"):
            pairs = {evaluation.pair[:2] for evaluation in own}
            rows = [row for row in whole.rows if (row["task"], row["model"]) in pairs]
            views = [view for view in whole.views if (view["task"], view["model"]) in pairs]
            yield section(Shown(whole.root, own, rows, views))
