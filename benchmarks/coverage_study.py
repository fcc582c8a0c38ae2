"""How often 95% intervals hold the true score, and how often equal systems are called different.

With --revisions, two revisions of one model share their seeds, which are paired. A second, worse
revision shows how often a real loss is found, with pairing and without.
"""

import json
from argparse import ArgumentParser
from collections import Counter

import numpy as np
from simulated_runs import LUCK_SD, SETS

from klueflow.base.files import Record
from klueflow.statistics.bootstrap import bootstrap, paired_test
from klueflow.statistics.verdicts import ALPHA

RESAMPLES = 1000
# The number of seeds and the spread of their skill: 0.05 is about 1.5 points.
CASES = ((1, 0.0), (3, 0.0), (3, 0.05), (3, 0.15), (5, 0.05))
# The same, and the correlation of one seed's skill and luck between the revisions.
REVISION_CASES = ((3, 0.0, 0.0), (3, 0.15, 0.0), (3, 0.15, 0.95), (2, 0.15, 0.0), (5, 0.15, 0.95))
LOST_SKILL = 0.2
# Power needs less precision than a rate near 5%.
TRIALS_PER_LOSS = 4


def study(seeds: int, skill_sd: float, trials: int, metric: str = "accuracy") -> Record:
    generator, truth = np.random.default_rng(0), SETS[metric].truth(skill_sd)
    covered = different = 0
    for trial in range(trials):
        data = SETS[metric](generator)
        runs = [
            data.run(generator.normal(0, skill_sd), generator.normal(0, LUCK_SD, len(data.units)))
            for _ in range(2 * seeds)
        ]
        both = bootstrap([runs[:seeds], runs[seeds:]], data.units.tolist(), RESAMPLES, trial)
        a, b = (found[metric] for found in both)
        low, high = a.interval().values()
        covered += low <= truth <= high
        different += (b - a).test()["p_value"] < ALPHA
    rates = {"covered": 100 * covered / trials, "called_different": 100 * different / trials}
    return {"seeds": seeds, "skill_sd": skill_sd, **{k: round(v, 2) for k, v in rates.items()}}


def revision_study(seeds: int, skill_sd: float, shared: float, trials: int, metric: str) -> Record:
    generator = np.random.default_rng(0)
    tried: Counter[str] = Counter()
    called: Counter[str] = Counter()
    for trial in range(trials):
        data = SETS[metric](generator)
        # For each seed, its skill and then its luck on each row.
        scales = np.r_[skill_sd, np.full(len(data.units), LUCK_SD)]
        before, fresh = generator.normal(0, scales, (2, seeds, len(scales)))
        after = shared * before + np.sqrt(1 - shared**2) * fresh
        losses = {"false_alarms": 0.0} | ({} if trial % TRIALS_PER_LOSS else {"power": LOST_SKILL})
        systems = [
            [data.run(seed[0] - loss, seed[1:]) for seed in side]
            for side, loss in [(before, 0.0), *((after, loss) for loss in losses.values())]
        ]
        a, *revisions = bootstrap(systems, data.units.tolist(), RESAMPLES, trial)
        for (rate, loss), b in zip(losses.items(), revisions, strict=True):
            for name, paired in (
                {rate: True} | ({"power_unpaired": False} if loss else {})
            ).items():
                test = paired_test(a[metric], b[metric], paired)
                tried[name] += 1
                called[name] += test["p_value"] < ALPHA and (not loss or test["difference"] < 0)
    rates = {name: round(100 * called[name] / count, 2) for name, count in tried.items()}
    return {"seeds": seeds, "skill_sd": skill_sd, "shared": shared, **rates}


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=int)
    parser.add_argument("--metric", choices=list(SETS), default="accuracy")
    parser.add_argument("--revisions", action="store_true")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    if given.revisions:
        results = [revision_study(*case, given.trials, given.metric) for case in REVISION_CASES]
    else:
        results = [study(*case, given.trials, given.metric) for case in CASES]
    print(json.dumps(results) if given.json else "\n".join(map(str, results)))
