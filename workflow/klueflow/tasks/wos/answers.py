from collections.abc import Iterator
from typing import Any

from klueflow.answers.form import AnswerForm
from klueflow.answers.replies.reply import Reply
from klueflow.base.files import Record
from klueflow.base.names import letters
from klueflow.tasks.wos.spec import SLOTS

BY_LETTERS = {letters(slot): slot for slot in SLOTS}


def filled(state: dict[str, Any], domain: str = "") -> Iterator[tuple[str, str]]:
    """Slots may be grouped by their domain."""
    for name, value in state.items():
        if isinstance(value, dict) and not domain:
            yield from filled(value, f"{name}-")
        elif isinstance(value, bool):
            yield domain + name, "yes" if value else "no"
        elif str(value).strip().lower() not in ("", "none"):
            yield domain + name, str(value).strip()


class StateForm(AnswerForm):
    def from_reply(self, row: Record, reply: Reply) -> Record:
        """A slot that does not exist stays in the state, and so counts against it."""
        if not (states := [value for value in reply.json_values() if isinstance(value, dict)]):
            raise reply.lacks()
        slots = [(BY_LETTERS.get(letters(name)), name, value) for name, value in filled(states[-1])]
        items = [f"{slot or f'?-{name}'}-{value}" for slot, name, value in slots]
        return {"prediction": items, "unmapped": sum(not slot for slot, _, _ in slots)}


FORM = StateForm
