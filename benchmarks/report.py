"""Times opening the report in Chromium, until its charts and examples show: `report.py RESULTS`.

The MRC and WoS examples are first repeated up to the size of the official dev sets.
"""

import gzip
import json
import shutil
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from klueflow.stages import report

FULL_SIZE = {"mrc": 5841, "wos": 7300}
LARGE = shutil.ignore_patterns("checkpoints", "models", "raw", "aligned", "*tokenizers")
REPEATS = 3


def seconds_to_open(page_file: Path) -> float:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(page_file.as_uri())
        page.wait_for_selector("body[data-shown]")
        return time.perf_counter() - start


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        results = Path(shutil.copytree(sys.argv[1], Path(scratch, "results"), ignore=LARGE))
        for task, size in FULL_SIZE.items():
            for path in results.glob(f"examples/{task}/*.gz"):
                content = json.loads(gzip.decompress(path.read_bytes()))
                content["examples"] = list(islice(cycle(content["examples"]), size))
                path.write_bytes(gzip.compress(json.dumps(content, ensure_ascii=False).encode()))
        report.run(results, page_file := results / "report.html")
        seconds = median(seconds_to_open(page_file) for _ in range(REPEATS))
        print(f"{page_file.stat().st_size / 1e6:.1f} MB, {seconds:.1f} s")
