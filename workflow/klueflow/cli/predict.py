"""Label new text with a fine-tuned model."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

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
    parser.add_argument("--output", type=Path, metavar="FILE", help="default: print the lines")
    add_reading_arguments(parser)


def run(options: Namespace) -> Reply:
    from klueflow.base.whole_files import refuse_overwriting, replacing
    from klueflow.using.predict import predict_file

    if options.output:
        refuse_overwriting(options.output, options.file)
    reading = read_options(options)
    lines = predict_file(
        options.task, options.model, options.file, options.seed, reading, options.rev
    )
    text = "\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
    counts = {"n": len(lines), "n_cut": sum("cut" in line for line in lines)}
    if not options.output:
        return Reply(text, counts | {"predictions": lines})
    with replacing(options.output) as stream:
        stream.write(text + "\n")
    cut = f"; {counts['n_cut']} inputs were cut" if counts["n_cut"] else ""
    return Reply(f"Wrote {len(lines)} predictions to {options.output}{cut}.", counts)
