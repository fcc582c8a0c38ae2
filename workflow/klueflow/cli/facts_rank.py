"""Rank several systems, for recall first and for restraint first."""

from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from klueflow.base.errors import InputError, name_some
from klueflow.base.files import Record
from klueflow.cli.facts_score import add_gold_arguments, given_rules, shown
from klueflow.cli.reading import pair
from klueflow.cli.reply import Reply
from klueflow.cli.text import plain


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", type=Path, nargs="+", metavar="FILE", help="one a system")
    parser.add_argument(
        "--policy",
        type=pair,
        action="append",
        default=[],
        metavar="NAME.KEY=VALUE",
        help="such as recall_first.min_recall=30",
    )
    parser.add_argument("--plot", type=Path, metavar="PAGE", help="F1 against invented, as HTML")
    add_gold_arguments(parser)


def _changes(given: list[tuple[str, str]]) -> dict[str, dict[str, float]]:
    changes: dict[str, dict[str, float]] = defaultdict(dict)
    for key, value in given:
        policy, _, name = key.partition(".")
        try:
            changes[policy][name] = float(value)
        except ValueError:
            raise InputError(f"--policy {key}: {value!r} is not a number") from None
    return changes


def run(options: Namespace) -> Reply:
    from klueflow.base.plots import check_page_name, write_page
    from klueflow.tasks.facts.figures import f1_against_invented
    from klueflow.tasks.facts.policies import policies_with
    from klueflow.tasks.facts.score import rank_facts

    check_page_name(options.plot)
    files = {path.stem: path for path in options.predictions}
    if len(files) < len(options.predictions):
        files = {str(path): path for path in options.predictions}
    policies = policies_with(_changes(options.policy))
    found = rank_facts(options.gold, files, given_rules(options), policies, options.encoding)
    if options.plot:
        write_page(options.plot, f1_against_invented(found["systems"]), f"{found['n']} notes")
    return Reply("\n".join(_lines(found)), found)


def _lines(found: Record) -> Iterator[str]:
    from tabulate import tabulate

    from klueflow.report.rankings import ranking_lines, ranking_rows
    from klueflow.tasks.facts.metrics import COUNTS_OF

    def cell(system: Record, name: str) -> str:
        counts = "/".join(str(system["counts"][key]) for key in COUNTS_OF.get(name, ()))
        return shown(name, system["metrics"][name]) + (f" ({counts})" if counts else "")

    metrics = list(found["systems"][0]["metrics"])
    rows = [[plain(s["system"]), *(cell(s, name) for name in metrics)] for s in found["systems"]]
    yield tabulate(rows, ["system", *metrics], disable_numparse=True)
    yield from ranking_lines(list(ranking_rows("", found["rankings"])))
    yield "\n" + plain(f"{found['n']} notes. Matching: {found['matching']}.")
    affected = defaultdict(list)
    for system in found["systems"]:
        for note in system["notes"]:
            affected[note].append(plain(system["system"]))
    for note, names in affected.items():
        yield note if len(names) == len(rows) else f"{name_some(names, 5)}: {note}"
