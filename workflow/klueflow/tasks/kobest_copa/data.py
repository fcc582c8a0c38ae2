from dataclasses import replace

from klueflow.tasks.choice.data import CONTRACT as CHOICE
from klueflow.tasks.choice.data import numbered_from

CONTRACT = replace(
    CHOICE, fields={**CHOICE.fields, "paragraph": ("premise",)}, to_rows=numbered_from(0)
)
