"""The Plotly figure of fact extraction, for the report and the commands."""

from klueflow.base.files import Record
from klueflow.base.plots import BLUE, axis, literal


def f1_against_invented(systems: list[Record]) -> Record:
    points = {
        "mode": "markers+text",
        "x": [system["metrics"]["invented_triples"] for system in systems],
        "y": [system["metrics"]["f1"] for system in systems],
        "text": [literal(system["system"]) for system in systems],
        "textposition": "top center",
        "cliponaxis": False,
        "marker": {"color": BLUE, "size": 9},
        "hovertemplate": "%{text}: F1 %{y:.2f}, %{x} invented<extra></extra>",
    }
    layout = {
        "xaxis": axis("triples invented on silent notes", rangemode="tozero"),
        "yaxis": axis("F1", range=[-5, 110]),
    }
    return {"data": [points], "layout": layout}
