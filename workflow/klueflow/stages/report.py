from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from klueflow.base.files import write_text
from klueflow.base.plugins import PACKAGE
from klueflow.report.page import content
from klueflow.statistics.directions import SHARES, places

# The charts read these. Examples stay packed until someone looks at them.
CHART_KEYS = (
    *("task", "model", "eval_set", "slices", "confusion", "curves", "private"),
    *("seeds", "seed_values", "coverage"),
)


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
    gathered = content.gather(results)
    data = {
        "main": [row for row in gathered["rows"] if row["main"] and row["metric"] not in SHARES],
        "figures": gathered["figures"],
        "views": [{key: view[key] for key in CHART_KEYS} for view in gathered["views"]],
    }
    page = templates.get_template("report.html.j2").render(
        **gathered, data=data, plotly=get_plotlyjs()
    )
    write_text(out, page)
