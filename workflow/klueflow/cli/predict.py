"""Label new text with a fine-tuned model."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from klueflow.base.errors import InputError
from klueflow.cli.reading import add_reading_arguments, read_options
from klueflow.cli.reply import Reply


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK")
    parser.add_argument("model", metavar="MODEL", help="a name in params.yaml, or ./EXPORT")
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--seed", type=int, help="default: the first in params.yaml")
    parser.add_argument(
        "--rev", default="workspace", help="a commit, tag, experiment, date or run:N"
    )
    formats = ".jsonl, .json, .csv, .tsv, .xlsx or .parquet; default: print the lines"
    parser.add_argument("--output", type=Path, metavar="FILE", help=formats)
    parser.add_argument("--threads", type=int, help="default: as many as the model was run with")
    add_reading_arguments(parser)


def run(options: Namespace) -> Reply:
    from klueflow.using.predict import predict_file, write_predictions

    if options.threads is not None and options.threads < 1:
        raise InputError("--threads must be at least 1")
    task, model, file = options.task, options.model, options.file
    how = {"seed": options.seed, "options": read_options(options), "revision": options.rev}
    if not options.output:
        lines = predict_file(task, model, file, **how, threads=options.threads)
        text = "\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
        counts = {"n": len(lines), "n_cut": sum("cut" in line for line in lines)}
        return Reply(text, counts | {"predictions": lines})
    found = write_predictions(task, model, file, options.output, **how, threads=options.threads)
    notes = [f"{found['n_cut']} inputs were cut"] * bool(found["n_cut"]) + [
        f"the input has a column {name}, so the new one is {other}"
        for name, other in found.get("renamed", {}).items()
    ]
    return Reply(
        "; ".join([f"Wrote {found['n']} predictions to {options.output}", *notes]) + ".", found
    )
