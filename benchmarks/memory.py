"""Peak memory of the stages that run no model, on data of KLUE's size: `memory.py KLUE WORKSPACE`.

The three largest tasks get the `paper` preset's lengths. A partial file is repeated up to the
official number of rows.
"""

import json
import os
import shutil
import sys
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import yaml
from processes import run_python

from klueflow.base.task_spec import load_spec
from klueflow.engine.plan import Plan
from klueflow.workspace import init_workspace

# In train and dev: relations, dialogues, and the passages that hold mrc's number of questions.
SIZES = {"re": (32_470, 7_765), "mrc": (14_900, 4_950), "wos": (8_000, 1_000)}


def renamed(value: Any, suffix: str) -> Any:
    if isinstance(value, dict):
        return {k: v + suffix if k == "guid" else renamed(v, suffix) for k, v in value.items()}
    return [renamed(inner, suffix) for inner in value] if isinstance(value, list) else value


def grow(path: Path, size: int) -> None:
    content = json.loads(path.read_bytes())
    records = content["data"] if isinstance(content, dict) else content
    records[:] = [renamed(own, f"x{n}") for n, own in enumerate(islice(cycle(records), size))]
    path.write_text(json.dumps(content, ensure_ascii=False), "utf-8")


def main(klue: Path, workspace: Path) -> None:
    init_workspace(workspace, "paper")
    shutil.copytree(klue, data := workspace / "data/local/klue", copy_function=shutil.copyfile)
    for task, sizes in SIZES.items():
        for split, size in zip(("train", "dev"), sizes, strict=True):
            grow(data / load_spec(task).splits[split].path, size)
    os.chdir(workspace)
    paper = yaml.safe_load(Path("params.yaml").read_bytes())
    params = {"seeds": [1], "data": {"source": "data/local/klue"}}
    params["tasks"] = {task: paper["tasks"][task] for task in SIZES}
    params["models"] = {"mbert": paper["models"]["mbert"]}
    Path("params.yaml").write_text(yaml.safe_dump(params))
    declared = Plan().declared
    wanted = [name for name in declared.stages if name.startswith(("alignment_report", "quality"))]
    idle = [name for name in declared.idle if name.startswith("search")]
    for name in dict.fromkeys(["settings", *idle, *declared.leading_to(wanted)]):
        print(
            f"{name}: {run_python(*declared.stages[name].cmd.split()[1:]).gib:.2f} GiB", flush=True
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
