"""Add BERTScore to each record of a JSON Lines or CSV file of rewritten text."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from klueflow.cli.bertscore_bands import overview_reply
from klueflow.cli.bertscore_options import (
    add_encoder_arguments,
    add_overview_arguments,
    given_bands,
    scoring_options,
)
from klueflow.cli.reply import Reply
from klueflow.tasks.bertscore.options import Layout


def _baseline(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--output", type=Path, required=True, metavar="FILE")
    parser.add_argument(
        "--reference-field", action="append", metavar="NAME", help="repeatable (default: input)"
    )
    parser.add_argument(
        "--candidate-field", default="output", metavar="NAME", help="default: output"
    )
    parser.add_argument(
        "--idf", action="store_true", help="weigh tokens by rarity in the references"
    )
    parser.add_argument(
        "--baseline", type=_baseline, metavar="corpus|F1", help="rescale, so that this scores 0"
    )
    parser.add_argument(
        "--strip-literal-newlines", action="store_true", help=r"score a typed \r\n as a space"
    )
    add_encoder_arguments(parser)
    add_overview_arguments(parser)


def run(options: Namespace) -> Reply:
    from klueflow.base.plots import check_page_name
    from klueflow.tasks.bertscore.bands import check_bands
    from klueflow.tasks.bertscore.overview import ScoredFile
    from klueflow.tasks.bertscore.pairs import PairFile
    from klueflow.tasks.bertscore.score import score_file

    quoted = options.quoted and options.quoted == "true"
    layout = Layout(
        options.reference_field or ["input"], options.candidate_field, options.encoding, quoted
    )
    scoring, records = scoring_options(options), PairFile(options.file, layout).records
    check_bands(given_bands(options))
    check_page_name(options.plot)
    records.require_somewhere(options.by)
    score_file(options.file, options.output, scoring, layout)
    return overview_reply(ScoredFile(options.output, *records.written_as(options.output)), options)
