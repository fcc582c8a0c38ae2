"""Score a predictions file against a gold file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from klueflow.cli.reading import add_reading_arguments, read_options
from klueflow.cli.reply import Reply


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK")
    parser.add_argument("--gold", type=Path, required=True, metavar="FILE")
    parser.add_argument("--predictions", type=Path, required=True, metavar="FILE")
    parser.add_argument("--predictions-encoding", metavar="ENCODING", help="default: --encoding")
    add_reading_arguments(parser)


def run(options: Namespace) -> Reply:
    from klueflow.base.task_spec import load_spec
    from klueflow.scoring.score_files import is_official_dev, score_files

    score = score_files(
        options.task,
        options.gold,
        options.predictions,
        read_options(options),
        options.predictions_encoding,
    )
    official = is_official_dev(options.task, options.gold)
    lines = [
        f"{name:<30}{'undefined' if value is None else f'{value:.4f}':>9}"
        for name, value in score.metrics.items()
    ]
    release = load_spec(options.task).release.name
    verdict = f"the official {release} dev file" if official else "not the official dev file"
    lines += [f"{score.n} examples; by checksum, the gold is {verdict}.", *score.notes]
    data = {"metrics": score.metrics, "n": score.n, "official": official, "notes": score.notes}
    return Reply("\n".join(lines), data)
