from dataclasses import replace

from klueflow.base.files import Record
from klueflow.tasks.mrc.data import CONTRACT as MRC


def unanswerable(row: Record) -> str | None:
    return "is unanswerable, which KorQuAD 1.0 does not allow" if row["is_impossible"] else None


CONTRACT = replace(
    MRC,
    errors=[*MRC.errors, unanswerable],
    classes_of=lambda row: [
        f"answer {'over' if len(row['answers'][0]) > 5 else 'up to'} 5 characters"
    ],
    classes=["answer up to 5 characters", "answer over 5 characters"],
)
