"""lm-evaluation-harness, in its own environment, for llm.py: a JSON line in, and one out."""

import json
import os
import sys
import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import lm_eval
import torch
from lm_eval.models.huggingface import HFLM
from lm_eval.tasks import TaskManager

TEMPLATES = Path(lm_eval.__file__).with_name("tasks")


class TimedModel(HFLM):
    def loglikelihood(self, requests: list[Any], disable_tqdm: bool = True) -> Any:
        start = time.perf_counter()
        found = super().loglikelihood(requests, disable_tqdm)
        self.seconds = time.perf_counter() - start
        return found


@cache
def load(folder: str, batch_size: int) -> TimedModel:
    return TimedModel(folder, device="cpu", dtype="float32", batch_size=batch_size)


def on_local_files(task: str, data: Path) -> dict[str, Any]:
    """The peer's own task, with the same shots for every row, as klueflow has them."""
    if task.startswith("kobest_"):
        template, kind, shots = TEMPLATES / f"kobest/{task}.yaml", "json", "train"
        files = data / "kobest" / task.removeprefix("kobest_") / "{}.jsonl"
    else:
        template, kind, shots = TEMPLATES / "kmmlu/default/kmmlu_criminal_law.yaml", "csv", "dev"
        files = data / "kmmlu/data/Criminal-Law-{}.csv"
    return {
        "include": str(template),
        "task": task,
        "dataset_path": kind,
        "dataset_name": None,
        "dataset_kwargs": {"data_files": {own: str(files).format(own) for own in (shots, "test")}},
        "validation_split": None,
        "fewshot_split": shots,
        "fewshot_config": {"sampler": "first_n"},
    }


def evaluate(model: str, data: str, task: str, shots: int, rows: int, batch_size: int) -> Any:
    with TemporaryDirectory() as scratch:
        Path(scratch, "task.yaml").write_text(json.dumps(on_local_files(task, Path(data))))
        found = lm_eval.simple_evaluate(
            timed := load(model, batch_size),
            tasks=[task],
            task_manager=TaskManager(include_path=scratch, include_defaults=False),
            num_fewshot=shots,
            limit=rows,
            bootstrap_iters=0,
        )
    scores = found["results"][task]
    return {
        "seconds": timed.seconds,
        "score": 100 * scores.get("f1,none", scores["acc,none"]),
        "rows": list(map(row_of, found["samples"][task])),
    }


def row_of(sample: dict[str, Any]) -> dict[str, Any]:
    return {
        "text": sample["arguments"][0][0],
        "candidates": [candidate for _, candidate in sample["arguments"]],
        "log_likelihoods": [value for value, _ in sample["filtered_resps"]],
        "gold": sample["doc"]["label"] if "label" in sample["doc"] else sample["doc"]["answer"] - 1,
    }


if __name__ == "__main__":
    torch.set_num_threads(int(sys.argv[1]))
    # The libraries print too.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        print(json.dumps(evaluate(**json.loads(line))), file=replies, flush=True)
