"""Check a data file for a task."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from klueflow.cli.reading import add_reading_arguments, read_options, resolve_task
from klueflow.cli.reply import Reply


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--unlabelled", action="store_true", help="the rows have no answers")
    add_reading_arguments(parser)


def run(options: Namespace) -> Reply:
    from klueflow.data.validation.findings import grouped
    from klueflow.data.validation.splits import validate_file

    task, reading = resolve_task(options.task, read_options(options, not options.unlabelled))
    result = validate_file(task, options.file, reading)
    lines = [f"warning: {line}" for line in grouped(result.warnings, options.file)]
    lines += [f"error: {line}" for line in grouped(result.errors, options.file)]
    lines += [
        f"{len(result.rows)} rows, {len(result.errors)} errors, {len(result.warnings)} warnings"
    ]
    data = {
        "rows": len(result.rows),
        "errors": [finding.as_json() for finding in result.errors],
        "warnings": [finding.as_json() for finding in result.warnings],
    }
    return Reply("\n".join(lines), data, failed=bool(result.errors))
