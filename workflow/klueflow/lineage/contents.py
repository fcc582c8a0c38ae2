"""The tables, tokenizers and predictions of one revision, parsed."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow.parquet as pq

from klueflow.engine.objects import ObjectStore
from klueflow.files import Record, md5, read_document, read_stored_lines
from klueflow.generated import BERTSCORE, Generated
from klueflow.lineage.artifacts import Artifacts
from klueflow.lineage.snapshot import Run, Snapshot
from klueflow.scoring.scorer import load_scorer
from klueflow.statistics.systems import System, read_lines_by_id
from klueflow.tables import read_facts, read_table


def side_of(split: str) -> str:
    return "train" if split == "train" else "eval"


class Contents:
    """What it parses is kept by content, and shared between runs."""

    def __init__(self, snapshot: Snapshot, store: ObjectStore) -> None:
        self.snapshot, self.artifacts = snapshot, Artifacts(snapshot, store)
        self._parsed: dict[tuple[str, str], Any] = {}

    def _load(self, output: str, name: str, parse: Callable[[Path], Any]) -> Any:
        key = (self.artifacts.listing(output).get(f"{output}/{name}", name), parse.__name__)
        if key not in self._parsed:
            self._parsed[key] = parse(self.artifacts.file(output, name))
        return self._parsed[key]

    def rows(self, task: str, split: str) -> list[Record]:
        return list(
            self._load(f"results/data/{task}/{side_of(split)}", f"{split}.parquet", read_table)
        )

    def raw_records(self, pair: Run, split: str, path: Path | None = None) -> dict[str, Record]:
        """The records of a set's recorded raw file, or of another copy of it, by id."""
        from klueflow.validation.reading import ReadOptions, read_records

        snapshot = self.snapshot
        file = snapshot.set_manifest(pair, "download", split)["file"]
        settings = snapshot.settings(pair, "validate" if split == "train" else "validate_eval")
        options = ReadOptions(**settings["sets"][split]["reading"])
        source = path or self.artifacts.file(f"results/raw/{pair.task}/{side_of(split)}", file)
        with TemporaryDirectory() as scratch:
            # The format goes by the name, which a cached file has lost.
            named = shutil.copyfile(source, Path(scratch, Path(file).name))
            records = read_records(pair.task, named, options)
        return {
            str(record["id"]): {
                k: v for k, v in record.items() if v is not None and not k.startswith("klueflow.")
            }
            for record in records
        }

    def is_private(self, pair: Run, split: str) -> bool:
        if entry := self.snapshot.generated.get(pair):
            return bool(self.snapshot.made_by(entry, entry.families[0]).get("private"))
        return bool(self.snapshot.set_manifest(pair, "validate", split).get("private"))

    def tokenizer(self, pair: Run) -> tuple[dict[int, str], Record]:
        """Its tokens by id, and all else that it is made of."""
        folder = f"results/task_tokenizers/{pair.task}/{pair.model}"
        tokens, options = self._load(folder, "tokenizer.json", _parse_tokenizer)
        own = json.loads(self.artifacts.file(folder, "options.json").read_bytes())
        return tokens, options | own

    def features(self, pair: Run, split: str) -> dict[str, Record]:
        folder = f"results/aligned/{pair.task}/{pair.model}/{side_of(split)}"
        return dict(self._load(folder, f"{split}.parquet", _parse_features))

    def predictions(self, run: Run, split: str) -> dict[str, Record]:
        return dict(self._load(run.path("predictions"), f"{split}.jsonl", read_lines_by_id))

    def _generated_system(self, entry: Generated) -> System:
        from klueflow.bertscore.options import Layout
        from klueflow.bertscore.system import rewrite_system
        from klueflow.facts.rules import Rules
        from klueflow.facts.system import fact_system

        file = self.artifacts.file
        answers = [file(entry.answers, entry.answer_file(seed)) for seed in entry.runs]
        if entry.task == BERTSCORE:
            layout = Layout(**read_document(file(entry.answers, "about.json"))["layout"])
            by = self.snapshot.document(entry.settings(entry.scorer))["by"]
            return rewrite_system(answers[0], layout, by)
        rules = Rules(**read_document(file(entry.notes, "about.json"))["rules"])
        notes = read_stored_lines(file(entry.notes, "notes.jsonl"))
        return fact_system(notes, list(map(read_stored_lines, answers)), rules)

    def system(self, pair: Run, split: str) -> System:
        if entry := self.snapshot.generated.get(pair):
            if (key := (str(pair), "system")) not in self._parsed:
                self._parsed[key] = self._generated_system(entry)
            system: System = self._parsed[key]
            return system
        folder, table = f"results/gold/{pair.task}/{pair.model}", f"{split}.parquet"
        return System(
            pair.task,
            self._load(folder, table, read_table),
            [self.predictions(run, split) for run in self.snapshot.runs(pair)],
            self._load(folder, table, read_facts)["labels"],
        )

    def credit(self, run: Run, split: str, only: str | None = None) -> dict[str, bool]:
        """Whether each scored example is right."""
        folder, table = f"results/gold/{run.task}/{run.model}", f"{split}.parquet"
        scorer = load_scorer(run.task, self._load(folder, table, read_facts)["labels"])
        lines, rows = self.predictions(run, split), self._load(folder, table, read_table)
        return {
            r["id"]: scorer.is_right(r, lines[r["id"]]) for r in rows if only in (None, r["id"])
        }


def _parse_features(path: Path) -> dict[str, Record]:
    table = pq.ParquetFile(path).read(["id", "input_ids", "cut", "unknown"])
    return {feature["id"]: feature for feature in table.to_pylist()}


def _parse_tokenizer(path: Path) -> tuple[dict[int, str], Record]:
    content = json.loads(path.read_bytes())
    model = content.pop("model")
    vocabulary, merges = model.pop("vocab"), model.pop("merges", None)
    if isinstance(vocabulary, dict):
        tokens, ranks = {index: token for token, index in vocabulary.items()}, merges
    else:
        tokens, ranks = dict(enumerate(t for t, _ in vocabulary)), [s for _, s in vocabulary]
    tokens |= {added["id"]: added["content"] for added in content.pop("added_tokens")}
    options = _flattened(content | {"model": model})
    return tokens, options | {"model.merges_or_scores": md5(json.dumps(ranks).encode())}


def _flattened(content: Record, prefix: str = "") -> Record:
    """A step's options go under its type, so that wrapping it in a Sequence changes none."""
    flat: Record = {}
    for key, value in content.items():
        if not isinstance(value, dict):
            flat[prefix + key] = value
        elif "type" not in value:
            flat |= _flattened(value, f"{prefix}{key}.")
        else:
            steps = _steps(value)
            flat[prefix + key] = [step["type"] for step in steps]
            for position, step in enumerate(steps):
                repeats = flat[prefix + key][:position].count(step["type"])
                own = {name: option for name, option in step.items() if name != "type"}
                flat |= _flattened(own, f"{prefix}{key}.{step['type']}{repeats or ''}.")
    return flat


def _steps(step: Record) -> list[Record]:
    if step["type"] != "Sequence":
        return [step]
    (listed,) = (value for value in step.values() if isinstance(value, list))
    return [inner for item in listed for inner in _steps(item)]
