"""How often 95% intervals hold the true score, and how often equal systems are called different.

`coverage_study.py TRIALS [--json]`. Each trial draws 300 premises of three rows and, for each of
two equal systems, its seeds. A row is right if its premise's ease, its own, the seed's skill and
the seed's luck on it add up to more than 0, so the true accuracy is known.
"""

import json
import sys

import numpy as np
from scipy.special import ndtr

from klueflow.files import Record
from klueflow.statistics.bootstrap import bootstrap
from klueflow.statistics.tally import Tally, means
from klueflow.verdicts import ALPHA

PREMISES, ROWS, RESAMPLES = 300, 3, 1000
MEAN_EASE, PREMISE_SD, ROW_SD, LUCK_SD = 0.7, 0.6, 0.6, 0.5
# The number of seeds and the spread of their skill: 0.05 is about 1.5 points of accuracy.
CASES = ((1, 0.0), (3, 0.0), (3, 0.05), (3, 0.15), (5, 0.05))


def study(seeds: int, skill_sd: float, trials: int) -> Record:
    generator, units = np.random.default_rng(0), np.repeat(np.arange(PREMISES), ROWS)
    truth = 100 * ndtr(MEAN_EASE / np.linalg.norm([PREMISE_SD, ROW_SD, LUCK_SD, skill_sd]))

    def trained(ease: np.ndarray) -> Tally:
        luck = generator.normal(generator.normal(0, skill_sd), LUCK_SD, len(ease))
        return means(accuracy=100.0 * (ease + luck > 0))

    covered = different = 0
    for trial in range(trials):
        ease = generator.normal(generator.normal(MEAN_EASE, PREMISE_SD, PREMISES)[units], ROW_SD)
        systems = [[trained(ease) for _ in range(seeds)] for _ in range(2)]
        a, b = (found["accuracy"] for found in bootstrap(systems, units.tolist(), RESAMPLES, trial))
        low, high = a.interval().values()
        covered += low <= truth <= high
        different += (b - a).test()["p_value"] < ALPHA
    rates = {"covered": 100 * covered / trials, "called_different": 100 * different / trials}
    return {"seeds": seeds, "skill_sd": skill_sd, **{k: float(v) for k, v in rates.items()}}


if __name__ == "__main__":
    results = [study(seeds, skill_sd, int(sys.argv[1])) for seeds, skill_sd in CASES]
    print(json.dumps(results) if "--json" in sys.argv else "\n".join(map(str, results)))
