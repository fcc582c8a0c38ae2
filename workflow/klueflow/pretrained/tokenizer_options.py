"""The options under `tokenizer` in params.yaml that tokenizer.json can hold."""

import json

from tokenizers import Tokenizer

from klueflow.base.files import Record


def with_options(tokenizer: Tokenizer, options: Record) -> Tokenizer:
    if options["lowercase"] is not None or options["normalization"]:
        content = json.loads(tokenizer.to_str())
        steps = _steps(content["normalizer"])
        if options["lowercase"] is not None:
            steps = [_without_lowercasing(step) for step in steps if step["type"] != "Lowercase"]
        # Last, so that the text ends in this form whatever the steps before it do.
        steps += [{"type": options["normalization"].upper()}] if options["normalization"] else []
        steps += [{"type": "Lowercase"}] if options["lowercase"] else []
        content["normalizer"] = {"type": "Sequence", "normalizers": steps}
        tokenizer = Tokenizer.from_str(json.dumps(content))
    tokenizer.add_tokens(options["added_tokens"])
    return tokenizer


def _steps(normalizer: Record | None) -> list[Record]:
    if normalizer and normalizer["type"] == "Sequence":
        return [step for inner in normalizer["normalizers"] for step in _steps(inner)]
    return [normalizer] if normalizer else []


def _without_lowercasing(step: Record) -> Record:
    """BERT's own lower-casing also strips accents, which splits Hangul into jamo."""
    return step | {"lowercase": False} if step["type"] == "BertNormalizer" else step
