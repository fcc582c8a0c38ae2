"""The summary, and beside it the comparisons, the composite and the other formats."""

from pathlib import Path

from klueflow.files import read_document, write_text
from klueflow.report import comparisons, composite
from klueflow.report.display import render_summary
from klueflow.report.exports import as_latex, as_markdown
from klueflow.report.summary import read_summary, summary_rows, write_summary


def run(settings: Path, scores: Path, manifests: Path, metrics: Path, out: Path) -> None:
    plan = read_document(settings)
    by_run = (summary_rows(run, plan["seeds"], scores, manifests, metrics) for run in plan["runs"])
    write_summary(out, [row for rows in by_run for row in rows])
    rows = read_summary(out)
    write_summary(
        out.with_name("comparisons.tsv"),
        comparisons.comparison_rows(plan, metrics),
        comparisons.COLUMNS,
    )
    averages = list(composite.composite_rows(plan, rows))
    write_summary(out.with_name("composite.tsv"), averages, composite.COLUMNS)
    lines = composite.composite_lines(averages)
    write_text(out.with_suffix(".md"), as_markdown(rows, lines))
    write_text(out.with_suffix(".tex"), as_latex(rows, lines))

    main = {(run["task"], run["main_metric"]) for run in plan["runs"]}
    bars = [
        {
            "score": " ".join(row[key] for key in ("task", "model", "eval_set", "metric")),
            "mean": row["mean"],
        }
        for row in rows
        if (row["task"], row["metric"]) in main
    ]
    write_summary(out.with_name("main_scores.tsv"), bars, ("score", "mean"))
    print(render_summary(rows, lines))
