"""The files of a tokenizer or a checkpoint, from the Hub or a local folder."""

from collections.abc import Sequence
from pathlib import Path

from klueflow.errors import InputError
from klueflow.files import Record
from klueflow.sources.hub import download_snapshot
from klueflow.sources.local import copy_checked

# Each is a list of alternatives, tried in order: the first pattern of one must match.
Choices = Sequence[Sequence[str]]

TOKENIZER_OPTIONS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
TOKENIZER_FILES: Choices = (
    ("tokenizer.json", "vocab.txt", "tokenizer_config.json"),
    ("vocab.txt", "config.json", *TOKENIZER_OPTIONS),
    ("vocab.json", "merges.txt", "config.json", *TOKENIZER_OPTIONS),
    ("*.model", "config.json", *TOKENIZER_OPTIONS),
)
WEIGHT_FILES: Choices = (
    ("model.safetensors", "config.json"),
    ("model.safetensors.index.json", "model-*-of-*.safetensors", "config.json"),
    ("pytorch_model.bin", "config.json"),
)
# With `trust_code`.
CODE_FILES: Choices = (("*.py",),)
# What a language model's tokenizer and decoding read besides. Each file is optional.
CHAT_FILES: Choices = (
    ("chat_template.jinja",),
    ("special_tokens_map.json",),
    ("generation_config.json",),
)


def matching(folder: Path, patterns: Sequence[str]) -> list[str]:
    if not any(folder.glob(patterns[0])):
        return []
    return sorted({path.name for pattern in patterns for path in folder.glob(pattern)})


def needed_files(folder: Path, choices: Choices) -> list[str]:
    return next(filter(None, (matching(folder, patterns) for patterns in choices)), [])


def locate(source: Record, choices: Choices, what: str) -> tuple[Path, list[str]]:
    """The folder that has the needed files, after a download if need be, and their names."""
    if source["revision"] is None:
        folder = Path(source["source"])
        names = needed_files(folder, choices)
    else:
        folder, names = _from_hub(source["source"], source["revision"], choices)
    if not names:
        wanted = ", ".join(patterns[0] for patterns in choices)
        raise InputError(f"{source['source']} has no {what}: expected one of {wanted}")
    return folder, names


def fetch(source: Record, choices: Choices, target: Path, what: str) -> list[str]:
    """Copies the needed files into `target`, and returns their names."""
    folder, names = locate(source, choices, what)
    for name in names:
        copy_checked(folder / name, target / name, source.get("files", {}).get(name))
    return names


def _from_hub(repository: str, commit: str, choices: Choices) -> tuple[Path, list[str]]:
    for patterns in choices:
        folder = download_snapshot(repository, commit, patterns)
        if names := matching(folder, patterns):
            break
    return folder, names
