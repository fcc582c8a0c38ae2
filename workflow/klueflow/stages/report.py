from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from klueflow.base.files import write_text
from klueflow.base.plugins import PACKAGE
from klueflow.record import paths
from klueflow.report.page import content
from klueflow.statistics.directions import SHARES, places

# What the page's script reads of a view, and of a row of the summary.
SCRIPT_KEYS = (
    *("task", "model", "eval_set", "slices", "confusion", "curves", "private"),
    *("seeds", "seed_values", "coverage", "label_means", "packs"),
)
BAR_KEYS = ("task", "model", "eval_set", "metric", "mean", "ci_low", "ci_high")


def run(results: Path, out: Path) -> None:
    templates = Environment(
        loader=FileSystemLoader([Path(content.__file__).parent, PACKAGE]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["places"] = lambda value, n=2: (
        "–" if value in ("", None) else f"{float(value):.{n}f}"
    )
    templates.filters["score"] = lambda value, metric: templates.filters["places"](
        value, places(metric)
    )
    templates.filters["grouped"] = lambda count: f"{int(count):,}"
    gathered = content.gather(results)
    bars = (row for row in gathered["matrix"].rows if row["metric"] not in SHARES)
    data = {
        "main": [{key: row[key] for key in BAR_KEYS} for row in bars],
        "shares": SHARES,
        "figures": {name: f for own in gathered["sections"] for name, f in own.figures.items()},
        "comparisons": gathered["comparisons"],
        "views": [{key: view[key] for key in SCRIPT_KEYS} for view in gathered["views"]],
    }
    index = templates.get_template("data_docs.html.j2").render(**gathered, report=out.name)
    write_text(results.parent / paths.DATA_DOCS_INDEX, index)
    page = templates.get_template("report.html.j2").render(
        **gathered, data=data, plotly=get_plotlyjs()
    )
    write_text(out, page)
