"""Named entities, tagged per character."""

import re
from collections.abc import Iterable

from klueflow.base.task_spec import OfficialFile, TaskSpec

ENTITY_TYPES = ("PS", "LC", "OG", "DT", "TI", "QT")
EDGE_FIRST = re.compile(r"(?P<edge>[BIESLU])[-_](?P<type>.+)", re.IGNORECASE)
EDGE_LAST = re.compile(r"(?P<type>.+)[-_](?P<edge>[BIES])", re.IGNORECASE)


def tags_of(entity_types: Iterable[str]) -> tuple[str, ...]:
    return ("O", *(f"{edge}-{kind}" for kind in entity_types for edge in "BI"))


def as_iob2(tag: str) -> str:
    """From PER_B, B_PER, S-PER of BIOES, and - for O. A bare I gets its type later."""
    if found := EDGE_FIRST.fullmatch(tag) or EDGE_LAST.fullmatch(tag):
        return f"{'B' if found['edge'].upper() in 'BSU' else 'I'}-{found['type']}"
    return "O" if tag in ("-", "_") else tag


def entities(tags: list[str]) -> set[tuple[str, int, int]]:
    """Strict IOB2: an entity is a B- tag and the I- tags of its type that follow."""
    found = set()
    for start, tag in enumerate(tags):
        if tag.startswith("B-"):
            end = start + 1
            while end < len(tags) and tags[end] == f"I{tag[1:]}":
                end += 1
            found.add((tag[2:], start, end))
    return found


SPEC = TaskSpec(
    splits={
        "train": OfficialFile(
            "klue-ner-v1.1/klue-ner-v1.1_train.tsv",
            "34b9d3d9f9ce9e064abc6ba4c27af43b4b70f2d6cde62c076a28e8aaa17cc544",
            rows=21_008,
        ),
        "dev": OfficialFile(
            "klue-ner-v1.1/klue-ner-v1.1_dev.tsv",
            "0f4d5e818f7b82d299c3a87856fc40a706f5943207580ddb252397e387050a54",
            rows=5_000,
        ),
    },
    main_metric="entity_macro_f1",
    other_metrics=("character_macro_f1", "character_macro_f1_without_o"),
    recipe={"learning_rate": 5e-5, "epochs": 3, "batch_size": 32, "warmup": 0.0, "max_length": 510},
    group_by="text",
    labels=ENTITY_TYPES,
    label_values=tags_of,
    class_orders={
        "baseline": (*tags_of(ENTITY_TYPES)[1:], "O"),
        "hub": (*tags_of(sorted(ENTITY_TYPES))[1:], "O"),
    },
    usual_spelling=as_iob2,
)
