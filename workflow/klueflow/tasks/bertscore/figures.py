"""Plotly figures of BERTScore, for the report and the commands."""

from klueflow.base.files import Record
from klueflow.base.plots import BLUE, GREY, axis, literal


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
        "xaxis": axis("F1", range=[0, 1]),
        "yaxis": axis("records"),
        "bargap": 0.05,
        "shapes": [line | {"x0": band["from"], "x1": band["from"]} for band in edges],
        "annotations": [
            label | {"x": band["from"], "text": literal(band["band"])} for band in edges
        ],
    }
    return {"data": [bars], "layout": layout}


def heat_map(found: Record) -> Record:
    def tokens_of(side: str) -> Record:
        # By position, since a token can occur twice.
        tokens = list(map(literal, found[side]))
        return axis(side, tickvals=list(range(len(tokens))), ticktext=tokens)

    cells = {
        "type": "heatmap",
        "z": found["similarities"],
        "zmax": 1,
        "colorscale": [[0, "#fff"], [1, BLUE]],
    }
    if max(len(found["reference"]), len(found["candidate"])) <= 25:
        cells["texttemplate"] = "%{z:.2f}"
    layout = {
        "xaxis": tokens_of("reference"),
        "yaxis": tokens_of("candidate") | {"autorange": "reversed"},
    }
    return {"data": [cells], "layout": layout}


def layer_curves(found: Record) -> Record:
    layers = [row["layer"] for row in found["layers"]]
    return {
        "data": [
            {"name": name.title(), "x": layers, "y": [row[name] for row in found["layers"]]}
            for name in ("pearson", "spearman")
        ],
        "layout": {
            "xaxis": axis("layer", dtick=1),
            "yaxis": axis("correlation with people, × 100"),
        },
    }
