"""Sum up a file that `bertscore` wrote, and split it by band."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from klueflow.base.files import Record
from klueflow.cli.bertscore_options import add_overview_arguments, given_bands
from klueflow.cli.reply import Reply
from klueflow.cli.text import plain
from klueflow.tasks.bertscore.options import F1

if TYPE_CHECKING:
    from klueflow.tasks.bertscore.overview import ScoredFile

BAR_WIDTH = 40


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--split", type=Path, metavar="FOLDER", help="write a file for each band")
    add_overview_arguments(parser)


def run(options: Namespace) -> Reply:
    from klueflow.tasks.bertscore.overview import ScoredFile, split_by_band

    scored = ScoredFile(options.file, options.encoding, options.quoted and options.quoted == "true")
    reply = overview_reply(scored, options)
    if not options.split:
        return reply
    paths = split_by_band(scored, options.split, given_bands(options))
    files = {band: str(path) for band, path in paths.items()}
    return Reply(f"{reply.text}\nWrote {', '.join(files.values())}.", reply.data | {"files": files})


def overview_reply(scored: "ScoredFile", options: Namespace) -> Reply:
    from klueflow.base.plots import write_page
    from klueflow.tasks.bertscore.figures import histogram
    from klueflow.tasks.bertscore.overview import overview

    found = overview(scored, given_bands(options), options.by)
    if options.plot:
        write_page(options.plot, histogram(found), found["signature"])
    return Reply("\n".join(_lines(found)), found)


def _lines(found: Record) -> Iterator[str]:
    from tabulate import tabulate

    yield from (f"{name:<24}{value:.4f}" for name, value in found["metrics"].items())
    yield f"{found['n']} records; {plain(found['signature'])}\n"
    counts = found["histogram"]
    filled = [place for place, count in enumerate(counts) if count]
    for place in range(filled[0], filled[-1] + 1):
        bar = "█" * -(-BAR_WIDTH * counts[place] // max(counts))
        low, high = place / len(counts), (place + 1) / len(counts)
        yield f"{low:.2f} to {high:.2f} {counts[place]:>7} {bar}"
    bands = [[band["band"], f"{band['from']:g}", band["n"]] for band in found["bands"]]
    groups = [[plain(g["field"]), plain(g["value"]), g["n"], f"{g[F1]:.4f}"] for g in found["by"]]
    for rows, headers in ((bands, ["band", "from", "n"]), (groups, ["field", "value", "n", "F1"])):
        if rows:
            yield "\n" + tabulate(rows, headers, disable_numparse=True)
    yield from ["", *found["notes"]] if found["notes"] else []
