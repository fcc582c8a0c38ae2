from klueflow.base.files import Record
from klueflow.systems.llm.prompting import Written


class DpPrompting(Written):
    def gold(self, row: Record) -> str:
        arcs = enumerate(zip(row["heads"], row["labels"], strict=True), 1)
        return self.json([{"index": n, "head": head, "label": label} for n, (head, label) in arcs])


PROMPTING = DpPrompting
