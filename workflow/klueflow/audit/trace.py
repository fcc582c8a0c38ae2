"""The whole chain behind one task and model's rows of the summary, from git alone."""

import csv
import io

from klueflow.base.files import Record
from klueflow.freshness.judgement import Freshness
from klueflow.freshness.reasons import in_brief
from klueflow.lineage.contents import Contents
from klueflow.record import paths
from klueflow.record.dvc.objects import ObjectStore
from klueflow.record.evaluation import decimal
from klueflow.record.revisions import WORKSPACE, resolve
from klueflow.record.runs import Cell, Run
from klueflow.record.snapshot import Snapshot


def trace(task: str, model: str, revision: str = WORKSPACE) -> Record:
    return chain_of(resolve(revision), Run(task, model))


def chain_of(snapshot: Snapshot, pair: Run, freshness: Freshness | None = None) -> Record:
    snapshot.require_pair(pair)
    freshness = freshness or Freshness(snapshot)
    marks, rows, scores = freshness.marks(pair), _summary_rows(snapshot, pair), []
    if rows and not freshness.against_pair(pair) and (reasons := freshness.against_intervals(pair)):
        marks.append(f"stale intervals: {in_brief(reasons)}")
    for cell, mean in snapshot.scores(pair).items():
        row = rows.get(cell, {})
        scores.append(
            cell._asdict()
            | {"mean": mean, "n": int(row["n"]) if row else None, "dataset": row.get("dataset")}
        )
        scores[-1] |= {
            key: float(row[key]) if row.get(key) else None for key in ("ci_low", "ci_high")
        }
        if row and row["mean"] != decimal(mean):
            marks.append(
                f"stale: summary.tsv has {row['mean']} for {' '.join(cell)}, not this score"
            )
    return {
        "task": pair.task,
        "model": pair.model,
        "kind": snapshot.evaluations[pair].kind,
        "revision": snapshot.describe(),
        "marks": marks,
        "scores": scores,
        **Contents(snapshot, ObjectStore()).lineage(pair).chain(),
    }


def _summary_rows(snapshot: Snapshot, pair: Run) -> dict[Cell, Record]:
    text = (snapshot.tree.read(paths.SUMMARY) or b"").decode(errors="replace")
    rows = csv.DictReader(io.StringIO(text), delimiter="\t")
    own = (row for row in rows if (row.get("task"), row.get("model")) == pair[:2])
    return {Cell(row["eval_set"], row["metric"]): row for row in own}
