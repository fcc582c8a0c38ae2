from pathlib import Path

from klueflow.files import read_document
from klueflow.report.display import render_summary
from klueflow.report.summary import read_summary, summary_rows, write_summary


def run(settings: Path, scores: Path, manifests: Path, metrics: Path, out: Path) -> None:
    plan = read_document(settings)
    rows = [
        row
        for run in plan["runs"]
        for row in summary_rows(run, plan["seeds"], scores, manifests, metrics)
    ]
    write_summary(out, rows)
    print(render_summary(read_summary(out)))
