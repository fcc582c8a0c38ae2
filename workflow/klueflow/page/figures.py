"""Plotly figures that both the report and a command draw."""

from html import escape
from pathlib import Path

from klueflow.errors import InputError
from klueflow.files import Record
from klueflow.whole_files import replacing

BLUE, GREY = "#2458a6", "#8793a3"


def _literal(text: str) -> str:
    """Plotly reads a little HTML in its labels."""
    return escape(text, quote=False)


def _axis(title: str, **options: object) -> Record:
    return {"title": {"text": title}, "automargin": True, **options}


def histogram(overview: Record) -> Record:
    counts, edges = overview["histogram"], overview["bands"]
    bars = {
        "type": "bar",
        "x": [(place + 0.5) / len(counts) for place in range(len(counts))],
        "y": counts,
        "marker": {"color": BLUE},
    }
    line = {
        "type": "line",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "line": {"color": GREY, "dash": "dot"},
    }
    label = {
        "yref": "paper",
        "y": 1,
        "xanchor": "left",
        "yanchor": "top",
        "showarrow": False,
        "textangle": 90,
    }
    layout = {
        "xaxis": _axis("F1", range=[0, 1]),
        "yaxis": _axis("records"),
        "bargap": 0.05,
        "shapes": [line | {"x0": band["from"], "x1": band["from"]} for band in edges],
        "annotations": [
            label | {"x": band["from"], "text": _literal(band["band"])} for band in edges
        ],
    }
    return {"data": [bars], "layout": layout}


def heat_map(found: Record) -> Record:
    def axis(side: str) -> Record:
        # By position, since a token can occur twice.
        tokens = list(map(_literal, found[side]))
        return _axis(side, tickvals=list(range(len(tokens))), ticktext=tokens)

    cells = {
        "type": "heatmap",
        "z": found["similarities"],
        "zmax": 1,
        "colorscale": [[0, "#fff"], [1, BLUE]],
    }
    if max(len(found["reference"]), len(found["candidate"])) <= 25:
        cells["texttemplate"] = "%{z:.2f}"
    layout = {"xaxis": axis("reference"), "yaxis": axis("candidate") | {"autorange": "reversed"}}
    return {"data": [cells], "layout": layout}


def layer_curves(found: Record) -> Record:
    layers = [row["layer"] for row in found["layers"]]
    return {
        "data": [
            {"name": name.title(), "x": layers, "y": [row[name] for row in found["layers"]]}
            for name in ("pearson", "spearman")
        ],
        "layout": {
            "xaxis": _axis("layer", dtick=1),
            "yaxis": _axis("correlation with people, × 100"),
        },
    }


def f1_against_invented(systems: list[Record]) -> Record:
    points = {
        "mode": "markers+text",
        "x": [system["metrics"]["invented_triples"] for system in systems],
        "y": [system["metrics"]["f1"] for system in systems],
        "text": [_literal(system["system"]) for system in systems],
        "textposition": "top center",
        "cliponaxis": False,
        "marker": {"color": BLUE, "size": 9},
        "hovertemplate": "%{text}: F1 %{y:.2f}, %{x} invented<extra></extra>",
    }
    layout = {
        "xaxis": _axis("triples invented on silent notes", rangemode="tozero"),
        "yaxis": _axis("F1", range=[-5, 110]),
    }
    return {"data": [points], "layout": layout}


def check_page_name(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a plot is a web page, so its name must end in .html")


def write_page(path: Path, figure: Record, title: str) -> None:
    """One file that opens offline."""
    from plotly.io import to_html

    check_page_name(path)
    layout = figure["layout"] | {"title": {"text": _literal(title), "font": {"size": 12}}}
    with replacing(path) as stream:
        stream.write(to_html(figure | {"layout": layout}, validate=False, div_id="plot"))
