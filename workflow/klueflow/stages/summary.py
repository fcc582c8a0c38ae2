"""The summary, and beside it the comparisons, the composite and the other formats."""

from pathlib import Path

from klueflow.files import read_document, write_text
from klueflow.generated import FACTS, Generated
from klueflow.report import comparisons, composite, rankings
from klueflow.report.display import render_summary
from klueflow.report.exports import as_latex, as_markdown
from klueflow.report.generated_rows import generated_rows
from klueflow.report.summary import read_summary, summary_rows, write_summary


def run(settings: Path, scores: Path, manifests: Path, metrics: Path, out: Path) -> None:
    plan = read_document(settings)
    by_run = (summary_rows(run, plan["seeds"], scores, manifests, metrics) for run in plan["runs"])
    trained, entries = [row for rows in by_run for row in rows], Generated.all_in(plan)

    def locate(path: str) -> Path:
        _, kind, rest = path.split("/", 2)
        return {"scores": scores, "manifests": manifests, "metrics": metrics}[kind] / rest

    write_summary(out, trained + [r for e in entries for r in generated_rows(e, locate, trained)])
    corpora = {e.eval_set: read_document(locate(e.statistics)) for e in entries if e.task == FACTS}
    ranked = [r for n, own in corpora.items() for r in rankings.ranking_rows(n, own["rankings"])]
    write_summary(out.with_name("rankings.tsv"), ranked, rankings.COLUMNS)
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

    main = {(run["task"], run["main_metric"]) for run in plan["runs"]} | {(FACTS, "f1")}
    bars = [
        {
            "score": " ".join(row[key] for key in ("task", "model", "eval_set", "metric")),
            "mean": row["mean"],
        }
        for row in rows
        if (row["task"], row["metric"]) in main
    ]
    write_summary(out.with_name("main_scores.tsv"), bars, ("score", "mean"))
    print(render_summary(rows, lines), *rankings.ranking_lines(ranked), sep="\n")
