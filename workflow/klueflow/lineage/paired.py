"""Paired tests between two recorded results, of any models and revisions."""

import numpy as np

from klueflow.errors import KlueflowError
from klueflow.files import Record
from klueflow.lineage.contents import Contents
from klueflow.lineage.snapshot import Cell, Run
from klueflow.statistics.bootstrap import RESAMPLES, rounded
from klueflow.statistics.systems import (
    MIN_UNITS,
    System,
    common_ids,
    estimate,
    estimate_slice,
    reproduces,
)


class Paired:
    """On the rows that both sides have, with equal text and gold. `whole` if that is all."""

    def __init__(self, a: tuple[Contents, Run], b: tuple[Contents, Run], split: str) -> None:
        self.sides, self.split = (a, b), split
        self.originals = [contents.system(pair, split) for contents, pair in self.sides]
        self.ids = common_ids(*self.originals)
        self.whole = all(len(system.rows) == len(self.ids) for system in self.originals)
        if len(self.ids) < MIN_UNITS:
            raise KlueflowError(
                f"{a[1].task} {split}: only {len(self.ids)} rows are the same on both sides"
            )
        in_order = all([row["id"] for row in system.rows] == self.ids for system in self.originals)
        self.systems = self.originals if in_order else [s.on_rows(self.ids) for s in self.originals]

    def _scope(self) -> Record:
        return {"n": len(self.ids), "rows": "all" if self.whole else "common"}

    def _reproduced(self, system: System, contents: Contents, pair: Run) -> set[str]:
        """A metric whose code was edited is not the one that the installed tally computes."""
        runs = zip(contents.snapshot.runs(pair), system.tallies, strict=True)
        sides = [(contents.snapshot.seed_scores(run), tally.point()) for run, tally in runs]
        return {
            metric
            for metric in sides[0][1]
            if all(
                reproduces(point[metric], scores.get(Cell(self.split, metric)))
                for scores, point in sides
            )
        }

    def metrics(self, resamples: int = RESAMPLES) -> dict[str, Record]:
        a, b = estimate(self.systems, resamples)
        trusted = [
            self._reproduced(s, *side) for s, side in zip(self.originals, self.sides, strict=True)
        ]
        return {
            name: {"a": rounded(a[name].value), "b": rounded(b[name].value)}
            | (b[name] - a[name]).test()
            | self._scope()
            for name in a
            if all(name in names for names in trusted)
        }

    def slice(self, name: str) -> Record | None:
        """The first side says which rows are in it. None if it has no such slice."""
        (contents, pair), first = self.sides[0], self.originals[0]
        first.features = contents.features(pair, self.split)
        members = {first.rows[row]["id"] for row in first.slices.get(name, ())}
        if not (rows := [number for number, own in enumerate(self.ids) if own in members]):
            return None
        a, b = estimate_slice(self.systems, name, np.array(rows))
        values = {"metric": first.slice_metric(name), "a": rounded(a.value), "b": rounded(b.value)}
        return values | (b - a).test() | self._scope() | {"n": len(rows)}
