"""Checks a system's files against the gold, and stores them as RUN/SET.jsonl."""

import json
from pathlib import Path

from klueflow.base.files import file_sha256, read_document, write_manifest, write_text
from klueflow.base.hangul import whole_text
from klueflow.base.tables import read_facts, read_table
from klueflow.data.local import describe_file, unchanged
from klueflow.data.sampling import sample_name
from klueflow.scoring.predictions import checked_lines
from klueflow.scoring.score_files import read_any_predictions
from klueflow.scoring.scorer import load_scorer


def run(task: str, settings: Path, data: Path, gold: Path, out: Path, manifest: Path) -> None:
    given, entries = read_document(settings), []
    for name, file in given["own"].items():
        table = gold / sample_name(given["max_eval"]) / f"{file['eval_set']}.parquet"
        rows, scorer = read_table(table), load_scorer(task, read_facts(table)["labels"])
        # The system may well have answered rows that max_eval or a decision leaves out.
        known = {row["id"] for row in read_table(data / table.name)} | {*file["decided"]}
        left_out = known - {row["id"] for row in rows}
        with unchanged({"own": {name: file}}):
            lines = read_any_predictions(task, Path(file["path"]), file["encoding"])
        scored = [line for line in lines if line["id"] not in left_out]
        by_id = checked_lines(scorer, rows, scored, file["path"])

        texts = (json.dumps(by_id[row["id"]], ensure_ascii=False, sort_keys=True) for row in rows)
        write_text(path := out / f"{name}.jsonl", whole_text("\n".join(texts)) + "\n")
        made = {"split": file["eval_set"], "run": file["run"], "sha256": file_sha256(path)}
        entries.append(made | {"source": describe_file(file)})
    write_manifest(manifest, entries)
