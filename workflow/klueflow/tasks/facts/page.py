"""The report's section on fact extraction."""

from klueflow.base.files import Record
from klueflow.record import paths
from klueflow.report.page.content import Section, Shown
from klueflow.report.rankings import ranking_tables
from klueflow.report.summary import read_summary
from klueflow.tasks.facts.figures import f1_against_invented


def section(shown: Shown) -> Section:
    ranked, figures = read_summary(shown.root / paths.RANKINGS), {}
    corpora: dict[str, Record] = {
        own.default_set: {"notes": own.manifest("notes"), "systems": {}}
        for own in shown.evaluations
    }
    for row in shown.rows:
        corpora[row["eval_set"]]["systems"].setdefault(row["model"], {})[row["metric"]] = row
    for name, corpus in corpora.items():
        corpus["rankings"] = list(ranking_tables([r for r in ranked if r["eval_set"] == name]))
        points = [
            {
                "system": model,
                "metrics": {m: float(r["mean"]) if r["mean"] else None for m, r in own.items()},
            }
            for model, own in corpus["systems"].items()
        ]
        figures[f"invented-{name}"] = f1_against_invented(points)
    return Section("facts", "Facts", "tasks/facts/section.html.j2", {"corpora": corpora}, figures)
