"""Check a data file in a task's official format."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from klueflow.cli.reply import Reply


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK")
    parser.add_argument("file", type=Path, metavar="FILE")


def run(options: Namespace) -> Reply:
    from klueflow.validation.splits import validate_file

    result = validate_file(options.task, options.file)
    lines = [f"warning: {finding.located(options.file)}" for finding in result.warnings]
    lines += [f"error: {finding.located(options.file)}" for finding in result.errors]
    lines += [
        f"{len(result.rows)} rows, {len(result.errors)} errors, {len(result.warnings)} warnings"
    ]
    data = {
        "rows": len(result.rows),
        "errors": [asdict(finding) for finding in result.errors],
        "warnings": [asdict(finding) for finding in result.warnings],
    }
    return Reply("\n".join(lines), data, failed=bool(result.errors))
