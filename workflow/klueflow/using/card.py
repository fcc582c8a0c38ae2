"""The model card of an export."""

from collections.abc import Iterator

from tabulate import tabulate

from klueflow.base.files import Record
from klueflow.report.exports import markdown_text

STANDARD_USE = """\
Plain `transformers` gives the same predictions for text in NFC:

```python
from transformers import pipeline

pipeline("text-classification", "FOLDER")({example}, truncation=True)
```"""
OWN_USE = """\
`AutoModel` loads the fine-tuned encoder. The head, in `head.safetensors`, runs only in klueflow:
do not load this folder with a task's class of `transformers`, which would add a random one."""


def model_card(about: Record, is_standard: bool) -> str:
    return "\n\n".join(_paragraphs(about, is_standard)) + "\n"


def _table(rows: list[list[object]], headers: list[str]) -> str:
    cells = [[markdown_text("" if cell is None else cell) for cell in row] for row in rows]
    return tabulate(cells, headers, "github", disable_numparse=True)


def _paragraphs(about: Record, is_standard: bool) -> Iterator[str]:
    task, lineage = about["task"], about["lineage"]
    seed = lineage["seeds"][str(about["seed"])]
    yield f"---\nlanguage: ko\nlibrary_name: transformers\ntags: [klueflow, {task}]\n---"
    yield f"# {about['model']}, fine-tuned on {task} with seed {about['seed']}"
    yield f"```sh\nklueflow predict {task} ./FOLDER FILE\n```"
    yield '```python\nimport klueflow\n\nklueflow.load("FOLDER").predict(ROWS)\n```'
    example = (
        '"TEXT"'
        if about["settings"].get("like", task) == "ynat"
        else '{"text": "FIRST", "text_pair": "SECOND"}'
    )
    yield STANDARD_USE.format(example=example) if is_standard else OWN_USE

    yield "## Scores of this seed"
    yield "Only one on all of `klue-v1.1`, for training too, is a KLUE score."
    yield _table(
        [[name, "undefined" if v is None else f"{v:.2f}"] for name, v in seed["scores"].items()],
        ["Set and metric", "Score"],
    )

    yield "## Lineage"
    keys: tuple[str, ...] = ("dataset", "rows_used", "rows", "licence", "revision", "rows_sha256")
    sets = lineage["data"]
    yield _table([[name, *map(own.get, keys)] for name, own in sets.items()], ["set", *keys])
    if sets["train"].get("private"):
        yield "**The training data is private, and weights and vocabularies can reveal it.**"
    keys, parts = ("source", "revision", "hash"), ("checkpoint", "tokenizer")
    yield _table([[part, *map(lineage[part].get, keys)] for part in parts], ["part", *keys])
    if earlier := lineage["checkpoint"].get("continues"):
        yield "It continues from {model} as fine-tuned on {task} with seed {seed}.".format(
            **earlier
        )
    environment = seed["weights"]["environment"]
    facts = {
        **lineage["settings"],
        "device": environment["device"],
        **environment["libraries"],
        "commit": lineage["revision"]["commit"],
        "training code": lineage["code"]["finetune"]["hash"],
        "weights in DVC": seed["weights"]["md5"],
    }
    yield _table([[name, value] for name, value in facts.items()], ["setting", "value"])
    yield from (f"Note: {markdown_text(mark)}" for mark in lineage["marks"])
    yield "`klueflow.json` holds the whole chain. The checkpoint's and the data's licences apply."
