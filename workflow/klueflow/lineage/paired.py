"""Paired tests between two recorded results, of any models and revisions."""

from dataclasses import replace

import numpy as np

from klueflow.errors import KlueflowError
from klueflow.files import Record
from klueflow.lineage.contents import Contents
from klueflow.lineage.snapshot import Run
from klueflow.statistics.bootstrap import RESAMPLES, paired_test
from klueflow.statistics.systems import MIN_UNITS, common_ids, estimate, estimate_slice


class OtherScaleError(KlueflowError):
    """Two BERTScores under different signatures."""


class Paired:
    """On the rows that both sides have, with equal text and gold. `whole` if that is all."""

    def __init__(self, a: tuple[Contents, Run], b: tuple[Contents, Run], split: str) -> None:
        self.sides, self.split = (a, b), split
        if _signature(*a) != _signature(*b):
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
        seeds = [_training_seeds(*side) for side in self.sides]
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

    def _recorded(self, contents: Contents, pair: Run) -> list[Record]:
        by_seed = map(contents.snapshot.seed_scores, contents.snapshot.runs(pair))
        return [{c.metric: v for c, v in s.items() if c.eval_set == self.split} for s in by_seed]

    def metrics(self, resamples: int = RESAMPLES) -> dict[str, Record]:
        a, b = estimate(self.systems, resamples)
        sides = zip(self.originals, self.sides, strict=True)
        trusted = [system.reproduced_metrics(self._recorded(*side)) for system, side in sides]
        return {
            name: paired_test(a[name], b[name], self.paired_seeds) | self._scope()
            for name in a
            if all(name in names for names in trusted)
        }

    def slice(self, name: str) -> Record | None:
        """The first side says which rows are in it. None if it has no such slice."""
        (contents, pair), first = self.sides[0], self.originals[0]
        if pair not in contents.snapshot.generated:
            first.features = contents.features(pair, self.split)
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


def _training_seeds(contents: Contents, pair: Run) -> list[int]:
    return [run.seed for run in contents.snapshot.runs(pair) if run.seed is not None]


def _signature(contents: Contents, pair: Run) -> str | None:
    entry = contents.snapshot.generated.get(pair)
    return contents.snapshot.made_by(entry, entry.maker).get("signature") if entry else None
