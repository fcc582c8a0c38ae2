"""Times 10,000 resamples of each dev set: `bootstrap.py KLUE_FOLDER PREDICTIONS_FOLDER`."""

import sys
import time
from pathlib import Path

from klueflow.base.task_spec import load_spec
from klueflow.data.validation.reading import read_rows
from klueflow.scoring.predictions import read_predictions
from klueflow.statistics.systems import System, estimate

# Copies bring the partial dev sets of these two to about the official size.
FULL_SIZE = {"mrc": 5841, "wos": 7300}

if __name__ == "__main__":
    klue, predictions = map(Path, sys.argv[1:])
    for path in sorted(predictions.glob("*.jsonl")):
        if path.stem == "bertscore":
            continue
        task, spec = path.stem, load_spec(path.stem)
        rows, lines = read_rows(task, klue / spec.splits["dev"].path), read_predictions(path)
        copies = range(-(-FULL_SIZE.get(task, 1) // len(rows)))
        rows = [
            row | {spec.group_by: f"{row[spec.group_by]}{' ' * c}"} for c in copies for row in rows
        ]
        start = time.perf_counter()
        estimate([System(task, rows, [{line["id"]: line for line in lines}])])
        print(f"{task}\t{len(rows)} rows\t{time.perf_counter() - start:.1f} s")
