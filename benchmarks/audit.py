"""Times the auditor's commands on 8 tasks, 4 models and 3 seeds: `audit.py FOLDER CHECKPOINT`.

A missing FOLDER is first built with Snakemake, on the sample, as two commits. Between them one
model's tokenizer and another's learning rate change. A tiny CHECKPOINT keeps that short.
"""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from ruamel.yaml import YAML

from klueflow.base.files import Record
from klueflow.workspace import init_workspace

BIN = Path(sys.executable).parent
TASKS = ("ynat", "sts", "nli", "ner", "re", "dp", "mrc", "wos")
COMMANDS = (
    "trace ner a", "trace ner a --rev HEAD~", "why HEAD~ HEAD", "why HEAD~", "why HEAD~ --brief",
    "history ner a",
)  # fmt: skip
REPEATS = 3


def run_and_commit(folder: Path, params: Record) -> None:
    YAML().dump(params, folder / "params.yaml")
    identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com"]
    subprocess.run([BIN / "snakemake", "--cores", "8"], cwd=folder, check=True)
    subprocess.run(["git", "add", "--all"], cwd=folder, check=True)
    subprocess.run(["git", *identity, "commit", "--quiet", "-m", "Run"], cwd=folder, check=True)


def build(folder: Path, checkpoint: Path) -> None:
    init_workspace(folder)
    shutil.copytree(checkpoint, folder / "data/local/small")
    models: Record = {
        name: {"checkpoint": {"source": "data/local/small"}, "defaults": {"learning_rate": rate}}
        for name, rate in zip("abcd", (5e-3, 4e-3, 3e-3, 2e-3), strict=True)
    }
    tasks = {task: {"epochs": 2, "batch_size": 8} for task in TASKS}
    params = {"seeds": [1, 2, 3], "tasks": tasks, "models": models}
    run_and_commit(folder, params)
    models["a"]["tokenizer"] = {"added_tokens": ["서울시", "있는"]}
    models["b"]["defaults"]["learning_rate"] = 1e-3
    run_and_commit(folder, params)


def seconds(folder: Path, command: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        [BIN / "klueflow", *command.split()], cwd=folder, check=True, capture_output=True
    )
    return time.perf_counter() - start


if __name__ == "__main__":
    workspace = Path(sys.argv[1])
    if not workspace.exists():
        build(workspace, Path(sys.argv[2]))
    for command in COMMANDS:
        print(f"{command}\t{median(seconds(workspace, command) for _ in range(REPEATS)):.1f} s")
