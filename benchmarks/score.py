"""Times `klueflow score`, whole process: `score.py KLUE_FOLDER PREDICTIONS_FOLDER`.

The second folder holds TASK.jsonl for each task.
"""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from klueflow.base.task_spec import load_spec
from klueflow.tasks import task_names

REPEATS = 3


def seconds(command: list[str | Path]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


if __name__ == "__main__":
    klue, predictions = map(Path, sys.argv[1:])
    for task in (name for name in task_names() if (predictions / f"{name}.jsonl").exists()):
        command: list[str | Path] = [Path(sys.executable).with_name("klueflow"), "score", task]
        command += ["--gold", klue / load_spec(task).splits["dev"].path]
        command += ["--predictions", predictions / f"{task}.jsonl"]
        print(f"{task}\t{median(seconds(command) for _ in range(REPEATS)):.1f} s")
