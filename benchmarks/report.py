"""Times opening the report of 8 tasks and 10 systems in Chromium: `report.py KLUE WORKSPACE`.

A missing WORKSPACE is first built, from made-up answers to KLUE's dev sets. Those of mrc and wos
are repeated up to the official size. Two systems then get prompts and replies, as an LLM has them.
"""

import gzip
import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import yaml
from memory import SIZES, grow
from playwright.sync_api import Page, sync_playwright

from klueflow.base.files import Record, write_json_lines
from klueflow.base.task_spec import load_spec
from klueflow.data.validation.reading import read_rows
from klueflow.record.paths import RUN_COMMAND
from klueflow.stages import report
from klueflow.workspace import init_workspace

TASKS = ("ynat", "sts", "nli", "ner", "re", "dp", "mrc", "wos")
SYSTEMS = [f"system{number}" for number in range(10)]
PROMPTED = SYSTEMS[:2]
ADDRESSES = ("", "#examples&task=mrc&model=system0&against=system1&search=서울")
REPEATS = 5


def answer(task: str, row: Record, other: Record) -> object:
    """The row's own gold if `other` is the row, and otherwise a mistake."""
    if task == "ner":
        cut = len(row["tags"]) if other is row else len(other["tags"]) % len(row["tags"])
        return [tag if place < cut else "O" for place, tag in enumerate(row["tags"])]
    if task == "dp":
        labels = [*other["labels"][:3], *row["labels"][3:], *row["labels"]][: len(row["labels"])]
        return {"heads": row["heads"], "labels": labels}
    if task == "mrc":
        return "".join(other["answers"][:1])
    return other["state" if task == "wos" else "label"]


def build(klue: Path, workspace: Path) -> None:
    init_workspace(workspace)
    shutil.copytree(klue, data := workspace / "data/local/klue", copy_function=shutil.copyfile)
    draw, models = random.Random(0), {name: dict[str, Record]() for name in SYSTEMS}
    for task in TASKS:
        path = data / load_spec(task).splits["dev"].path
        if task in ("mrc", "wos"):
            grow(path, SIZES[task][1])
        rows = read_rows(task, path)
        for number, name in enumerate(SYSTEMS):
            pairs = (
                (r, r if draw.random() < 0.6 + number / 50 else draw.choice(rows)) for r in rows
            )
            lines = ({"id": r["id"], "prediction": answer(task, r, other)} for r, other in pairs)
            write_json_lines(workspace / (source := f"data/local/{task}-{name}.jsonl"), lines)
            models[name][task] = {"source": source}
    params: Record = {"seeds": [1], "data": {"source": "data/local/klue"}}
    params["tasks"] = dict.fromkeys(TASKS)
    params["models"] = {name: {"predictions": own} for name, own in models.items()}
    (workspace / "params.yaml").write_text(yaml.safe_dump(params, sort_keys=False))
    program, *arguments = RUN_COMMAND.split()
    subprocess.run([Path(sys.executable).with_name(program), *arguments], cwd=workspace, check=True)


def add_exchanges(path: Path) -> None:
    """Each system has a wording of its own, so that no prompts are shared."""
    content = json.loads(gzip.decompress(path.read_bytes()))
    asked = {own["id"]: f"{path.name}: {' '.join(own['texts'])}" for own in content["examples"]}
    content["exchanges"] = {
        "openings": {"shots": "\n\n".join([*asked.values()][:5])},
        "prompts": {name: ["shots", text] for name, text in asked.items()},
        "replies": {own["id"]: f"정답: {own['predicted']}" for own in content["examples"]},
    }
    path.write_bytes(gzip.compress(json.dumps(content, ensure_ascii=False).encode(), 1))


def seconds_to_open(page: Page, address: str) -> float:
    start = time.perf_counter()
    page.goto(address)
    page.wait_for_selector("body[data-shown]")
    seconds = time.perf_counter() - start
    page.close()
    return seconds


if __name__ == "__main__":
    klue, workspace = map(Path, sys.argv[1:])
    if not workspace.exists():
        build(klue, workspace)
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        results = Path(shutil.copytree(workspace / "results", Path(scratch, "results")))
        for packed in (p for name in PROMPTED for p in results.glob(f"examples/*/{name}@*.gz")):
            add_exchanges(packed)
        report.run(results, file := results / "report.html")
        print(f"{file.stat().st_size / 1e6:.1f} MB")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for address in ADDRESSES:
            # Each page has a context of its own. The first is a warm-up.
            _, *times = (
                seconds_to_open(browser.new_page(), file.as_uri() + address)
                for _ in range(REPEATS + 1)
            )
            spread = f"{min(times):.1f} to {max(times):.1f}"
            print(f"{address or 'the top'}: {median(times):.1f} s ({spread})")
