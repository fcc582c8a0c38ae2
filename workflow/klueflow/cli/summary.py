"""Print results/summary.tsv, if it is up to date."""

from argparse import ArgumentParser, Namespace

from klueflow.cli.reply import Reply


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(options: Namespace) -> Reply:
    from klueflow.engine.plan import current_summary
    from klueflow.report.display import caveats, render_summary

    rows = current_summary()
    return Reply(render_summary(rows), {"rows": rows, "notes": caveats(rows)})
