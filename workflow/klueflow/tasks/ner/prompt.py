from klueflow.base.files import Record
from klueflow.systems.llm.prompting import Written
from klueflow.tasks.ner.spec import entities


class NerPrompting(Written):
    def gold(self, row: Record) -> str:
        spans = sorted(entities(row["tags"]), key=lambda entity: entity[1])
        return self.json(
            [{"text": row["text"][start:end], "type": kind} for kind, start, end in spans]
        )


PROMPTING = NerPrompting
