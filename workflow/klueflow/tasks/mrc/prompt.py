from klueflow.base.files import Record
from klueflow.systems.llm.prompting import Prompting, Written


class MrcPrompting(Written):
    max_tokens = Prompting.max_tokens

    def gold(self, row: Record) -> str:
        return str([*row["answers"], "답 없음"][0])


PROMPTING = MrcPrompting
