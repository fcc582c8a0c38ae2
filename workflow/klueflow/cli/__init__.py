"""The `klueflow` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import json
import sys
from collections.abc import Sequence

from klueflow.cli import (
    compare,
    gate,
    history,
    import_,
    init,
    preset,
    score,
    summary,
    trace,
    validate,
    verify,
    why,
)
from klueflow.errors import InputError, KlueflowError

COMMANDS = {
    "init": init,
    "preset": preset,
    "import": import_,
    "validate": validate,
    "score": score,
    "summary": summary,
    "compare": compare,
    "gate": gate,
    "trace": trace,
    "why": why,
    "history": history,
    "verify": verify,
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="klueflow", description="Reproducible Korean language-understanding scores."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    try:
        reply = COMMANDS[options.command].run(options)
    except (KlueflowError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        print(f"error: {message}", file=sys.stderr)
        if options.json:
            print(json.dumps({"error": message}))
        return error.exit_code if isinstance(error, KlueflowError) else InputError.exit_code
    print(json.dumps(reply.data, ensure_ascii=False) if options.json else reply.text)
    return int(reply.failed)
