from klueflow.base.files import Record
from klueflow.systems.llm.prompting import Option, Prompting


class StsPrompting(Prompting):
    def options(self, row: Record) -> list[Option]:
        return [Option(str(value), str(value)) for value in range(6)]

    def gold(self, row: Record) -> str:
        return str(int(row["label"] + 0.5))


PROMPTING = StsPrompting
