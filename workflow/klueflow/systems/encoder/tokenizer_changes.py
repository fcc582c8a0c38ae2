"""What changed inside a tokenizer between two revisions, and what that did to the examples."""

import json
from pathlib import Path
from typing import cast

import pyarrow.parquet as pq

from klueflow.base.changes import differing
from klueflow.base.files import Record, md5
from klueflow.lineage.contents import Contents
from klueflow.record.runs import Run
from klueflow.record.task_evaluation import Place
from klueflow.systems.encoder.evaluation import EncoderEvaluation


class Tokenized:
    """One revision's tokenizer for a task and model, and the features that it gave."""

    def __init__(self, contents: Contents, pair: Run) -> None:
        self.contents = contents
        self.evaluation = cast(EncoderEvaluation, contents.snapshot.evaluations[pair])
        folder = self.evaluation.tokenizer
        # Its tokens by id, and all else that it is made of.
        self.tokens, options = contents.load(Place(folder, "tokenizer.json"), _parse_tokenizer)
        own = contents.locate(Place(folder, "options.json"))
        self.options = options | json.loads(own.read_bytes())

    def features(self, split: str) -> dict[str, Record]:
        return self.contents.load(self.evaluation.features_file(split), _parse_features)

    def windows(self, split: str, name: str) -> list[list[str]] | None:
        feature = self.features(split).get(name)
        return [[self.tokens[i] for i in ids] for ids in feature["input_ids"]] if feature else None


def tokenizer_changes(old: Tokenized, new: Tokenized, split: str, retyped: list[str]) -> Record:
    # Tasks mostly share one vocabulary, which is parsed once.
    key = id(old.tokens), id(new.tokens)
    tokens = new.contents.once(key, lambda: _vocabulary_changes(old.tokens, new.tokens))
    is_trained = old.options["train"] or new.options["train"]
    if is_trained and any(side.evaluation.is_private("train") for side in (old, new)):
        tokens = {name: len(v) if isinstance(v, list) else v for name, v in tokens.items()}
    changed = differing(old.options, new.options)
    # A step that only one side has is named once, without its options.
    shared = old.options.keys() & new.options.keys()
    listed = (k for k in changed if k in shared or k.split(".")[0] not in changed or "." not in k)
    options = {name: [old.options.get(name), new.options.get(name)] for name in listed}
    return {**tokens, "options": options, **_retokenized(old, new, split, retyped)}


def _retokenized(old: Tokenized, new: Tokenized, split: str, retyped: list[str]) -> Record:
    """Among the examples that nothing else could have changed."""
    before, after = old.features(split), new.features(split)
    names = (before.keys() & after.keys()) - set(retyped)
    if differing(*(s.evaluation.settings("align_eval") | {"max_eval": 0} for s in (old, new))):
        names = {
            n
            for n in names
            if not any(f[n]["cut"] or f[n]["input_ids"][1:] for f in (before, after))
        }

    def tokens(side: Tokenized, feature: Record) -> list[str]:
        return [side.tokens[index] for window in feature["input_ids"] for index in window]

    changed = sum(tokens(old, before[name]) != tokens(new, after[name]) for name in names)
    share = round(100 * changed / len(names), 4) if names else None
    return {"set": split, "examples_compared": len(names), "tokenized_differently": share}


def _vocabulary_changes(old: dict[int, str], new: dict[int, str]) -> Record:
    old_ids, new_ids = ({token: index for index, token in side.items()} for side in (old, new))
    return {
        "tokens_added": sorted(new_ids.keys() - old_ids.keys()),
        "tokens_removed": sorted(old_ids.keys() - new_ids.keys()),
        "tokens_renumbered": sum(
            new_ids.get(token, index) != index for token, index in old_ids.items()
        ),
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
