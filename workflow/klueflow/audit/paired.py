"""Paired tests between two recorded results, of any models and revisions."""

from dataclasses import replace

import numpy as np

from klueflow.base.errors import KlueflowError
from klueflow.base.files import Record
from klueflow.lineage.contents import Contents
from klueflow.record.runs import Run
from klueflow.statistics.bootstrap import RESAMPLES, paired_test
from klueflow.statistics.systems import MIN_UNITS, common_ids, estimate, estimate_slice


class OtherScaleError(KlueflowError):
    """Two BERTScores under different signatures."""


class Paired:
    """On the rows that both sides have, with equal text and gold. `whole` if that is all."""

    def __init__(self, a: tuple[Contents, Run], b: tuple[Contents, Run], split: str) -> None:
        self.sides, self.split = (a, b), split
        self.evaluations = [contents.snapshot.evaluations[pair] for contents, pair in self.sides]
        if len({own.scale for own in self.evaluations}) > 1:
            raise OtherScaleError(
                "the signatures differ, so the two scores are on different scales"
            )
        self.originals = [contents.system(pair, split) for contents, pair in self.sides]
        self.ids = common_ids(*self.originals)
        self.whole = all(len(system.rows) == len(self.ids) for system in self.originals)
        if len(self.ids) < MIN_UNITS:
            raise KlueflowError(
                f"{a[1].task} {split}: only {len(self.ids)} rows are the same on both sides"
            )
        in_order = all([row["id"] for row in system.rows] == self.ids for system in self.originals)
        self.systems = self.originals if in_order else [s.on_rows(self.ids) for s in self.originals]
        seeds = [own.seeds for own in self.evaluations]
        # Decided without a look at the scores, so it is valid even if a seed shares nothing.
        # Between other models it would only cost power.
        self.paired_seeds = (
            a[1] == b[1] and len(seeds[0]) > 1 and sorted(seeds[0]) == sorted(seeds[1])
        )
        if self.paired_seeds and seeds[0] != seeds[1]:
            first, second = self.systems
            reordered = [second.seeds[seeds[1].index(seed)] for seed in seeds[0]]
            self.systems = [first, replace(second, seeds=reordered)]

    def _scope(self) -> Record:
        return {"n": len(self.ids), "rows": "all" if self.whole else "common"}

    def metrics(self, resamples: int = RESAMPLES) -> dict[str, Record]:
        a, b = estimate(self.systems, resamples)
        trusted = [
            system.reproduced_metrics([own.score(run, self.split).metrics for run in own.runs])
            for system, own in zip(self.originals, self.evaluations, strict=True)
        ]
        return {
            name: paired_test(a[name], b[name], self.paired_seeds) | self._scope()
            for name in a
            if all(name in names for names in trusted)
        }

    def slice(self, name: str) -> Record | None:
        """The first side says which rows are in it. None if it has no such slice."""
        (contents, pair), first = self.sides[0], self.originals[0]
        first.features = first.features or contents.lineage(pair).features(self.split)
        members = {first.rows[row]["id"] for row in first.slices.get(name, ())}
        if not (rows := [number for number, own in enumerate(self.ids) if own in members]):
            return None
        a, b = estimate_slice(self.systems, name, np.array(rows))
        return {
            "metric": first.slice_metric(name),
            **paired_test(a, b, self.paired_seeds),
            **self._scope(),
            "n": len(rows),
        }
