"""Turn a KLUE-RE file into pair-given notes, or an RE model's predictions into triples."""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from klueflow.cli.reply import Reply


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--output", type=Path, required=True, metavar="FILE")
    parser.add_argument("--predictions", type=Path, metavar="FILE", help="write these instead")


def run(options: Namespace) -> Reply:
    from klueflow.base.whole_files import refuse_overwriting, replacing
    from klueflow.scoring.predictions import checked_lines
    from klueflow.scoring.score_files import read_any_predictions, read_gold
    from klueflow.scoring.scorer import load_scorer
    from klueflow.tasks.facts.klue_re import as_answer, as_note

    refuse_overwriting(options.output, options.file, options.predictions)
    rows, labels = read_gold("re", options.file)
    lines = list(map(as_note, rows))
    if path := options.predictions:
        given = read_any_predictions("re", path, "utf-8")
        by_id = checked_lines(load_scorer("re", labels), rows, given, str(path))
        lines = [as_answer(row, by_id[row["id"]]) for row in rows]
    with replacing(options.output) as stream:
        stream.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    silent = sum(not line["triples"] for line in lines)
    text = f"Wrote {len(lines)} pair-given lines to {options.output}; {silent} are silent."
    return Reply(text, {"n": len(lines), "silent": silent})
