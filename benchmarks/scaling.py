"""Time and peak memory of validation and alignment at 1, 3 and 10 times a YNAT training file.

`scaling.py YNAT_TRAIN_JSON TOKENIZER_FOLDER`, where the folder is one from results/tokenizers.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from processes import run_python

from klueflow.base.files import write_document, write_manifest

RUN = Path(__file__).parents[1] / "workflow/run.py"


def measure(stage: str, **arguments: object) -> str:
    usage = run_python(RUN, stage, *(f"{name}={value}" for name, value in arguments.items()))
    return f"{stage} {usage.seconds:.1f} s, {usage.gib:.2f} GiB"


def write_copies(source: Path, times: int, target: Path) -> int:
    rows = json.loads(source.read_bytes())
    with target.open("w", encoding="utf-8") as stream:
        for copy in range(times):
            for row in rows:
                new = row | {"guid": f"{row['guid']}-{copy}", "title": f"{row['title']} {copy}"}
                stream.write(json.dumps(new, ensure_ascii=False) + "\n")
    return times * len(rows)


def main(source: Path, tokenizer: Path) -> None:
    for times in (1, 3, 10):
        with TemporaryDirectory() as scratch:
            at = Path(scratch).joinpath
            rows = write_copies(source, times, at("train.jsonl"))
            entry = {"split": "train", "file": "train.jsonl", "source": "file", "origin": "copies"}
            write_manifest(at("downloaded"), [entry | {"dataset": "custom"}])
            given = {"reading": {}, "private": False, "decisions": []}
            write_document(at("v"), {"labels": [], "sets": {"train": given}, "spacing": {}})
            limits = {"max_length": 128, "max_train": None, "max_unknown_share": 0.2}
            write_document(at("a"), {"select": "last", **limits})
            shared = {"task": "ynat", "manifest": at("manifest")}
            validated = measure(
                "validate",
                settings=at("v"),
                raw=scratch,
                downloaded=at("downloaded"),
                out=at("data"),
                docs=at("docs"),
                **shared,
            )
            aligned = measure(
                "align",
                settings=at("a"),
                data=at("data"),
                tokenizer=tokenizer,
                out=at("aligned"),
                vocabulary=at("vocabulary"),
                task_tokenizer=at("tokenizer"),
                **shared,
            )
            print(f"{rows} rows: {validated}; {aligned}", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
