"""The examples whose credit moved between two revisions."""

from klueflow.base.files import Record
from klueflow.lineage.contents import Contents
from klueflow.record.runs import Run

# Less than this is rounding.
LEAST_MOVE = 1e-4


def effects(before: Contents, after: Contents, pair: Run, split: str) -> list[Record]:
    """For each seed of both revisions, among the examples of both. The largest moves come first."""
    old, new = (
        {
            run.seed: side.system(pair, split).credits(place)
            for place, run in enumerate(side.snapshot.runs(pair))
        }
        for side in (before, after)
    )
    (down, up), found = after.system(pair, split).moves, []
    for seed in (seed for seed in old if seed in new):
        moves = {n: credit - old[seed][n] for n, credit in new[seed].items() if n in old[seed]}
        ranked = sorted(moves.items(), key=lambda move: -abs(move[1]))
        fell = [name for name, move in ranked if move < -LEAST_MOVE]
        rose = [name for name, move in ranked if move > LEAST_MOVE]
        found.append({"seed": seed, down: fell, up: rose})
    return found
