from typing import TYPE_CHECKING

from klueflow.base.files import Record
from klueflow.systems.classifier.files import TOKEN
from klueflow.systems.classifier.uses import Use

if TYPE_CHECKING:
    from klueflow.systems.classifier.models import Trained


def entity_tags(text: str, entities: list[tuple[int, int, str]]) -> list[str]:
    """A token's span may take in the space before it, or a part of the character before."""
    tags = ["O"] * len(text)
    for start, end, kind in entities:
        own = [i for i in range(start, end) if tags[i] == "O" and not text[i].isspace()]
        if own:
            tags[own[0] : own[-1] + 1] = [f"B-{kind}"] + [f"I-{kind}"] * (own[-1] - own[0])
    return tags


class EntityUse(Use):
    heads = (TOKEN,)

    def predict(self, model: "Trained", rows: list[Record], settings: Record) -> list[Record]:
        texts = [row["text"] for row in rows]
        return [{"prediction": tags} for tags in map(entity_tags, texts, model.entities(texts))]


USE = EntityUse()
