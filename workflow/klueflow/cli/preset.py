"""Replace params.yaml with a preset."""

from argparse import ArgumentParser, Namespace

from klueflow.cli.reply import Reply
from klueflow.workspace import apply_preset, preset_names


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help=f"one of {', '.join(preset_names())}")


def run(options: Namespace) -> Reply:
    backup = apply_preset(options.name)
    saved = f" Your earlier settings are in {backup}." if backup else ""
    return Reply(
        f"params.yaml is now the {options.name} preset.{saved}",
        {"preset": options.name, "backup": str(backup) if backup else None},
    )
