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
    parser.add_argument(
        "--github-workflow",
        action="store_true",
        help="add a workflow that gates pull requests, also to a workspace that exists",
    )


def run(options: Namespace) -> Reply:
    folder, lines, found = options.folder, [], {"workspace": str(options.folder)}
    if not (options.github_workflow and (folder / "workflow/run.py").exists()):
        init_workspace(folder, options.preset)
        found["preset"] = options.preset
        lines.append(f"Made a workspace with the {options.preset} preset. Next:")
        lines.append(f"  cd {shlex.quote(str(folder))} && {RUN_COMMAND}")
    if options.github_workflow:
        from klueflow.workspace.github import add_github_workflow

        found["workflow"] = str(add_github_workflow(folder))
        lines.append(f"Wrote {found['workflow']}. Put your DVC remote's credentials into it.")
    return Reply("\n".join(lines), found)
