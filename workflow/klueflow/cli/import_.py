"""Copy data, a tokenizer or a checkpoint into data/local, tracked by DVC."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from klueflow.cli.reply import Reply
from klueflow.workspace import import_path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path, metavar="PATH")
    parser.add_argument("--name", help="its name in data/local (default: the one it has)")


def run(options: Namespace) -> Reply:
    target = import_path(options.path, options.name).as_posix()
    return Reply(f"Imported. Use it in params.yaml with `source: {target}`.", {"source": target})
