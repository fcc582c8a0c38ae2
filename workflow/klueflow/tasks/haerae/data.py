"""Its `query` holds the options too. They are taken out, so that they can be shuffled."""

import re
from dataclasses import replace

from klueflow.base.files import Record
from klueflow.base.user_files import FILE
from klueflow.tasks.choice.data import CONTRACT as CHOICE

LAST_HEADING = re.compile(r"(?:#+\s*)?(?:선택지|보기)\s*:?\s*$")


def split_query(query: str) -> tuple[str, list[str]] | None:
    question, marker, rest = query.rpartition("(A)")
    texts = re.split(r"\([B-E]\)", rest)
    if not (marker and len(texts) > 1):
        return None
    texts[-1] = re.split(r"\n|###", texts[-1].strip())[0]
    return LAST_HEADING.sub("", question.strip()).strip(), [text.strip() for text in texts]


def to_rows(record: Record) -> list[Record]:
    record = record | {"subject": record["subject"] or record.get(FILE)}
    if isinstance(record["question"], str) and (parts := split_query(record["question"])):
        record |= {"question": parts[0], "choices": parts[1]}
    elif isinstance(listed := record["choices"], str) and not listed.startswith("["):
        record["choices"] = listed.split("|")
    return list(CHOICE.to_rows(record))


CONTRACT = replace(CHOICE, fields={**CHOICE.fields, "question": ("query",)}, to_rows=to_rows)
