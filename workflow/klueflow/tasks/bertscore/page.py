"""The report's section on BERTScore."""

from klueflow.report.page.content import Section, Shown
from klueflow.tasks.bertscore.figures import histogram


def section(shown: Shown) -> Section:
    figures = {f"histogram-{view['model']}": histogram(view["overview"]) for view in shown.views}
    template = "tasks/bertscore/section.html.j2"
    return Section("bertscore", "BERTScore", template, {"views": shown.views}, figures)
