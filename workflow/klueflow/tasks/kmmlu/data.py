from dataclasses import replace

from klueflow.base.files import Record
from klueflow.base.names import letters
from klueflow.base.user_files import FILE
from klueflow.tasks.choice.data import CONTRACT as CHOICE
from klueflow.tasks.choice.data import numbered_from
from klueflow.tasks.kmmlu.spec import SUBJECTS

# Two of the files' names are in lower case.
NAMES = {letters(name): name for name in SUBJECTS}


def to_rows(record: Record) -> list[Record]:
    """What its files call Category is the subject."""
    (row,) = numbered_from(1)(record)
    given = record.get(FILE, "").rpartition("-")[0] or record["subject"] or record["category"]
    if not (name := NAMES.get(letters(str(given)))):
        return [row]
    return [
        row | {"subject": name.title() if name.islower() else name, "category": SUBJECTS[name][0]}
    ]


CONTRACT = replace(CHOICE, to_rows=to_rows)
