"""Print results/summary.tsv, if it is up to date."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from klueflow.cli.reply import Reply
from klueflow.record import paths


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(options: Namespace) -> Reply:
    from klueflow.engine.plan import current_summary
    from klueflow.report.composite import composite_lines
    from klueflow.report.display import caveats, render_summary
    from klueflow.report.rankings import ranking_lines
    from klueflow.report.search import search_lines
    from klueflow.report.summary import read_summary

    rows, composite = current_summary(), read_summary(Path(paths.COMPOSITE))
    ranked, trials = (read_summary(Path(path)) for path in (paths.RANKINGS, paths.SEARCH))
    data = {"rows": rows, "composite": composite, "rankings": ranked, "notes": caveats(rows)}
    lines = [render_summary(rows, composite_lines(composite)), *ranking_lines(ranked)]
    return Reply("\n".join([*lines, *search_lines(trials)]), data | {"search": trials})
