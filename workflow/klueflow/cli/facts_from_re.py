"""Turn a KLUE-RE file into pair-given notes, or an RE model's predictions into triples."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from klueflow.cli.reading import (
    add_answer_arguments,
    add_reading_arguments,
    answer_options,
    read_options,
)
from klueflow.cli.reply import Reply


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--output", type=Path, required=True, metavar="FILE")
    parser.add_argument("--predictions", type=Path, metavar="FILE", help="write these instead")
    add_answer_arguments(parser)
    add_reading_arguments(parser)


def run(options: Namespace) -> Reply:
    from klueflow.answers.reader import Gold, read_answers
    from klueflow.answers.score_files import read_gold
    from klueflow.base.whole_files import refuse_overwriting, replacing
    from klueflow.tasks.facts.klue_re import as_answer, as_note

    refuse_overwriting(options.output, options.file, options.predictions)
    rows, labels = read_gold("re", options.file, read_options(options))
    lines, notes = list(map(as_note, rows)), []
    if path := options.predictions:
        found = read_answers(Gold("re", rows, labels), path, answer_options(options))
        lines, notes = list(map(as_answer, rows, found.lines)), found.notes
    with replacing(options.output) as stream:
        stream.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    triples = [line["triples"] for line in lines]
    silent, unanswered = triples.count([]), triples.count(None)
    text = f"Wrote {len(lines)} pair-given lines to {options.output}; {silent} are silent."
    text += f" {unanswered} are unanswered, and count as not parsed." if unanswered else ""
    counts = {"n": len(lines), "silent": silent, "unanswered": unanswered}
    return Reply("\n".join([text, *notes]), counts | {"notes": notes})
