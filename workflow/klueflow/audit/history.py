"""One task and model's scores over time, with the cause of each move."""

from klueflow.audit.why import explanation
from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.freshness.judgement import Freshness
from klueflow.freshness.reasons import stale_mark
from klueflow.lineage.walks import walk_of
from klueflow.record.revisions import resolve, timeline
from klueflow.record.runs import Run
from klueflow.record.scores import same_score
from klueflow.record.snapshot import Snapshot


def history(task: str, model: str) -> Record:
    """A point for the first result, for each move, and wherever results turn stale or fresh.

    `also` names later revisions with the same scores and the same staleness.
    """
    pair, points = Run(task, model), list[Record]()
    previous: Snapshot | None = None
    was_stale, now = list[str](), ["it has no score"]
    for snapshot in [*timeline(), resolve()]:
        if not (scores := snapshot.scores(pair)):
            continue
        freshness = Freshness(snapshot)
        stale = stale_mark(freshness.against_pair(pair))
        old = previous.scores(pair) if previous else {}
        moved = [c for c in scores if c in old and not same_score(old[c], scores[c])]
        if previous and (scores.keys(), moved, stale) == (old.keys(), [], was_stale):
            points[-1]["also"].append(snapshot.name)
            if snapshot.kind == "commit" and "uncommitted" in points[-1]["marks"]:
                points[-1]["marks"].remove("uncommitted")
        else:
            cells = []
            for cell, value in scores.items():
                cells.append(cell._asdict() | {"value": value})
                if previous and cell in moved:
                    walk = walk_of(previous, snapshot, pair).explain(cell)
                    cells[-1] |= {"before": old[cell]} | explanation(walk, cell)
            marks = freshness.marks(pair)
            points.append(snapshot.describe() | {"scores": cells, "marks": marks, "also": []})
        previous, was_stale = snapshot, stale
        now = freshness.marks(pair) if snapshot.kind == "workspace" else now
    if previous is None:
        raise InputError(f"no commit or logged run has a score for {pair}")
    return {"task": task, "model": model, "points": points, "workspace": now}
