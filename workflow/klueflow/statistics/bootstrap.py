"""Seeded bootstrap intervals and paired tests, over the choice of examples and of seeds."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from klueflow.base.files import Record
from klueflow.scoring.tally import CHUNK_CELLS, TINY, Tally
from klueflow.statistics.randomisation import LOWEST_P, Randomised, lowest_p, randomisation_test
from klueflow.statistics.verdicts import ALPHA

RESAMPLES = 10_000
NOISE_SEED = 2**32


def unit_numbers(units: Sequence[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(unit, len(numbers)) for unit in units])


def resample_weights(units: Sequence[Hashable], resamples: int, seed: int) -> Iterator[np.ndarray]:
    """Rows that share a unit are drawn together."""
    unit_of_row = unit_numbers(units)
    generator, size = np.random.default_rng(seed), int(unit_of_row.max()) + 1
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
    def of(
        cls, values: np.ndarray, draws: np.ndarray, paired: bool = False
    ) -> tuple["SeedSpread", ...]:
        """From each seed's value and resamples. Nothing, if it cannot be measured."""
        seeds, defined = len(values), draws[:, np.isfinite(draws).all(0)]
        if seeds < 2 or not defined.size or not np.isfinite(values).all():
            return ()
        from_examples = (defined - defined.mean(0)).var(1).sum() / (seeds - 1)
        # With the usual seeds - 1, intervals cover 98% of the time where seeds hardly differ.
        # Differences of paired seeds keep it, as in the paired t-test, or false alarms pass 5%.
        freedom = seeds - (1 if paired else 0.5)
        return (cls(values.var(ddof=1) / seeds, from_examples / seeds, freedom),)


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
class Runs:
    """What an estimate was made from: each seed's tally, value and resamples."""

    metric: str
    units: np.ndarray
    tallies: Sequence[Tally]
    values: np.ndarray
    draws: np.ndarray


@dataclass(frozen=True)
class Estimate:
    """One metric of one system, or a difference: its value, and that value in each resample."""

    value: float
    draws: np.ndarray
    spreads: tuple[SeedSpread, ...] = ()
    runs: Runs | None = None
    # A and B, if this is B minus A.
    sides: tuple[Runs, Runs] | None = None

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self.minus(other)

    def minus(self, other: "Estimate", paired_seeds: bool = False) -> "Estimate":
        """With `paired_seeds`, both have the same seeds in one order. What they share cancels."""
        a, b, spreads = other.runs, self.runs, self.spreads + other.spreads
        sides = (a, b) if a and b and np.array_equal(a.units, b.units) else None
        if paired_seeds:
            if not (a and b and len(a.values) == len(b.values)):
                raise ValueError("paired seeds need as many runs on one side as on the other")
            spreads = SeedSpread.of(b.values - a.values, b.draws - a.draws, paired=True)
        return Estimate(self.value - other.value, self.draws - other.draws, spreads, sides=sides)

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

    def _randomised(self) -> Randomised | None:
        if not self.sides:
            return None
        a, b = self.sides
        return randomisation_test(a.tallies, b.tallies, a.metric, a.units)

    def test(self) -> Record:
        """For a difference: its interval, and the two-sided p-value of there being none.

        Every p-value comes from here. The interval leaves out 0 exactly when p is under ALPHA.
        The draws are not centred. The shift cancels, and ties must stay at exactly 0.
        """
        found = {"difference": rounded(self.value)}
        if (draws := self._defined()) is None:
            unknown = ("ci_low", "ci_high", "p_value", "method", "differing_units")
            return found | dict.fromkeys(unknown)
        low, high = np.quantile(draws, [ALPHA / 2, 1 - ALPHA / 2])
        low, high = min(low, self.value), max(high, self.value)
        p_value, method, differing = self._randomised() or (None, "", None)
        # Swaps take the seeds as given, so the resamples must agree where those vary.
        seeds_vary = any(spread.observed > TINY**2 for spread in self.spreads)
        if p_value is None or seeds_vary or (p_value < ALPHA and low <= TINY and high >= -TINY):
            beyond = min(np.sum(draws <= TINY), np.sum(draws >= -TINY))
            if (resampled := min(2 * (beyond + 1) / (len(draws) + 1), 1)) > (p_value or 0):
                p_value, method = resampled, "bootstrap"
        floor = LOWEST_P if differing is None else lowest_p(differing)
        # Upwards, so that rounding never takes it under its floor.
        p_value = math.ceil(round(max(p_value or 0, floor) * 1e6, 6)) / 1e6
        if p_value >= ALPHA:
            # Resamples of a few unequal units spread too little.
            low, high = min(low, 0), max(high, 0)
        ends = {"ci_low": rounded(low), "ci_high": rounded(high)}
        return found | ends | {"p_value": p_value, "method": method, "differing_units": differing}


def paired_test(a: Estimate, b: Estimate, paired_seeds: bool = False) -> Record:
    """Both values, and the test of B minus A."""
    test = b.minus(a, paired_seeds).test()
    return {"a": rounded(a.value), "b": rounded(b.value), **test, "paired_seeds": paired_seeds}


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
    estimates, unit_of_row = [], unit_numbers(units)
    for number, system in enumerate(systems):
        points, found = [tally.point() for tally in system], {}
        for name in points[0]:
            values = np.array([point[name] for point in points])
            draws = np.hstack([[by_seed[name] for by_seed in chunk[number]] for chunk in chunks])
            spreads = SeedSpread.of(values, draws)
            runs = Runs(name, unit_of_row, system, values, draws)
            found[name] = Estimate(float(values.mean()), draws.mean(0), spreads, runs)
        estimates.append(found)
    return estimates
