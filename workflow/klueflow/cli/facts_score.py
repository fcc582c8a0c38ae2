"""Score one system's triples, with what it invents where silence is right."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from klueflow.base.errors import InputError
from klueflow.cli.reading import pair
from klueflow.cli.reply import Reply
from klueflow.cli.text import number, plain
from klueflow.statistics.directions import COUNTED

if TYPE_CHECKING:
    from klueflow.tasks.facts.rules import Rules


def add_gold_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--gold", type=Path, required=True, metavar="FILE")
    parser.add_argument("--encoding", default="utf-8", help="of every file, such as cp949")
    group = parser.add_argument_group("matching")
    group.add_argument("--aliases", type=Path, metavar="FILE", help='{"name": ["another", ...]}')
    group.add_argument("--strip-particles", action="store_true", help="let 서울에서 match 서울")
    group.add_argument("--symmetric", action="append", default=[], metavar="RELATION")
    group.add_argument("--inverse", action="append", default=[], type=pair, metavar="A=B")


def given_rules(options: Namespace) -> "Rules":
    from klueflow.tasks.facts.rules import Rules, read_aliases

    if len(inverse := dict(options.inverse)) < len(set(options.inverse)):
        raise InputError("a relation has two different inverses")
    aliases = read_aliases(options.aliases, options.encoding) if options.aliases else {}
    return Rules(aliases, options.strip_particles, options.symmetric, inverse)


def shown(metric: str, value: float | None) -> str:
    return f"{value:.0f}" if metric in COUNTED and value is not None else number(value)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--predictions", type=Path, required=True, metavar="FILE")
    add_gold_arguments(parser)


def run(options: Namespace) -> Reply:
    from tabulate import tabulate

    from klueflow.tasks.facts.metrics import counts_beside
    from klueflow.tasks.facts.score import score_facts

    found = score_facts(options.gold, options.predictions, given_rules(options), options.encoding)
    beside, rows = counts_beside(found["counts"]), []
    for name, value in found["metrics"].items():
        ends = [shown(name, e) for e in found["intervals"].get(name, {}).values() if e is not None]
        rows.append([name, shown(name, value), beside.get(name), " to ".join(ends)])
    table = tabulate(rows, ["metric", "value", "count", "95% interval"], disable_numparse=True)
    about = (
        f"{found['n']} notes, {found['counts']['silent']} silent. Matching: {found['matching']}."
    )
    return Reply("\n".join([table, "", plain(about), *found["notes"]]), found)
