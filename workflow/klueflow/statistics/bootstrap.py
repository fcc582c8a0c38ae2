"""Seeded bootstrap intervals and paired tests, over the choice of examples and of seeds."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from klueflow.files import Record
from klueflow.statistics.tally import Tally
from klueflow.verdicts import ALPHA

RESAMPLES = 10_000
NOISE_SEED = 2**32
LOWEST_P = 1e-6
# Weights in memory at once.
CHUNK_CELLS = 2_000_000


def resample_weights(units: Sequence[Hashable], resamples: int, seed: int) -> Iterator[np.ndarray]:
    """Rows that share a unit are drawn together."""
    numbers: dict[Hashable, int] = {}
    unit_of_row = np.array([numbers.setdefault(unit, len(numbers)) for unit in units])
    generator, size = np.random.default_rng(seed), len(numbers)
    step = max(CHUNK_CELLS // len(units), 1)
    for start in range(0, resamples, step):
        drawn = generator.integers(size, size=(min(step, resamples - start), size), dtype=np.int32)
        # One resample at a time stays in the processor's cache.
        for resample in drawn:
            resample[:] = np.bincount(resample, minlength=size)
        # A sparse product would copy any other layout, once for each tally.
        yield (drawn if size == len(units) else drawn[:, unit_of_row]).astype(float, order="F")


@dataclass(frozen=True)
class SeedSpread:
    """How a system's seeds differ, as variances of their mean."""

    observed: float
    # The part that comes from the choice of examples, which the resamples already hold.
    from_examples: float
    freedom: float

    @classmethod
    def of(cls, values: np.ndarray, draws: np.ndarray) -> tuple["SeedSpread", ...]:
        """From each seed's value and resamples. Nothing, if it cannot be measured."""
        seeds, defined = len(values), draws[:, np.isfinite(draws).all(0)]
        if seeds < 2 or not defined.size or not np.isfinite(values).all():
            return ()
        from_examples = (defined - defined.mean(0)).var(1).sum() / (seeds - 1)
        # With the usual seeds - 1, intervals cover 98% of the time where seeds hardly differ.
        return (cls(values.var(ddof=1) / seeds, from_examples / seeds, seeds - 0.5),)


def seed_noise(spreads: Sequence[SeedSpread], resamples: int) -> np.ndarray:
    """How far the mean over these seeds may lie from the mean over all seeds.

    Resampling three seeds covers too seldom, since their spread is itself uncertain. So each draw
    takes a variance that could have given that spread. Two systems pool theirs, as in Welch's test.
    """
    if not (observed := sum(spread.observed for spread in spreads)):
        return np.zeros(resamples)
    freedom = 1 / sum((spread.observed / observed) ** 2 / spread.freedom for spread in spreads)
    generator = np.random.default_rng(NOISE_SEED)
    variance = observed * freedom / generator.chisquare(freedom, resamples)
    excess = variance - sum(spread.from_examples for spread in spreads)
    return generator.normal(0, np.sqrt(np.maximum(excess, 0)))


@dataclass(frozen=True)
class Estimate:
    """One metric of one system, or a difference: its value, and that value in each resample."""

    value: float
    draws: np.ndarray
    spreads: tuple[SeedSpread, ...] = ()

    def __sub__(self, other: "Estimate") -> "Estimate":
        spreads = self.spreads + other.spreads
        return Estimate(self.value - other.value, self.draws - other.draws, spreads)

    def _defined(self) -> np.ndarray | None:
        defined = self.draws[np.isfinite(self.draws)]
        if not np.isfinite(self.value) or 2 * len(defined) < len(self.draws):
            return None
        return np.asarray(defined + seed_noise(self.spreads, len(defined)))

    def interval(self, lowest: float = -np.inf, highest: float = np.inf) -> Record:
        """Resamples lose rare classes, which shifts a macro score, so only their spread is used."""
        if (draws := self._defined()) is None:
            return {"ci_low": None, "ci_high": None}
        return _percentiles((self.value + (draws - np.median(draws))).clip(lowest, highest))

    def test(self) -> Record:
        """For a difference: its interval, and the two-sided p-value of there being none.

        The draws are not centred. The shift cancels, and ties must stay at exactly 0.
        """
        found = {"difference": rounded(self.value), "ci_low": None, "ci_high": None}
        if (draws := self._defined()) is None:
            return found | {"p_value": None}
        beyond = min(np.sum(draws <= 1e-9), np.sum(draws >= -1e-9))
        p_value = min(2 * (beyond + 1) / (len(draws) + 1), 1)
        if not beyond and not self.spreads:
            # The draws cannot show less, and Holm's correction across 250 tests would then call
            # nothing different. A normal tail stands in, but not for the heavy one of seeds.
            tail = math.erfc(abs(draws.mean()) / (math.sqrt(2) * max(draws.std(), 1e-12)))
            p_value = max(min(p_value, tail), LOWEST_P)
        return found | _percentiles(draws) | {"p_value": rounded(p_value)}


def paired_test(a: Estimate, b: Estimate) -> Record:
    """Both values, and the test of B minus A."""
    return {"a": rounded(a.value), "b": rounded(b.value)} | (b - a).test()


def _percentiles(draws: np.ndarray) -> Record:
    low, high = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2])
    return {"ci_low": rounded(low), "ci_high": rounded(high)}


def rounded(value: float) -> float | None:
    return round(float(value), 6) + 0.0 if np.isfinite(value) else None


def bootstrap(
    systems: Sequence[Sequence[Tally]],
    units: Sequence[Hashable],
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> list[dict[str, Estimate]]:
    """Each system has a tally per training seed. All see the same resamples, so they are paired."""
    chunks = [
        [[tally.metrics(weights) for tally in system] for system in systems]
        for weights in resample_weights(units, resamples, seed)
    ]
    estimates = []
    for number, system in enumerate(systems):
        points, found = [tally.point() for tally in system], {}
        for name in points[0]:
            values = np.array([point[name] for point in points])
            draws = np.hstack([[by_seed[name] for by_seed in chunk[number]] for chunk in chunks])
            spreads = SeedSpread.of(values, draws)
            found[name] = Estimate(float(values.mean()), draws.mean(0), spreads)
        estimates.append(found)
    return estimates
