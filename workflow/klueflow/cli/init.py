"""Make a workspace."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from klueflow.cli.reply import Reply
from klueflow.record.paths import RUN_COMMAND
from klueflow.workspace import init_workspace, preset_names


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--preset", default="quick", help=f"one of {', '.join(preset_names())}")


def run(options: Namespace) -> Reply:
    init_workspace(options.folder, options.preset)
    return Reply(
        f"Made a workspace with the {options.preset} preset. Next:\n"
        f"  cd {shlex.quote(str(options.folder))} && {RUN_COMMAND}",
        {"workspace": str(options.folder), "preset": options.preset},
    )
