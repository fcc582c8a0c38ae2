"""Each entity is wrapped in a marker and its type, written in tokens that the model knows."""

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.systems.encoder.tokenization.aligner import LabelAligner
from klueflow.systems.encoder.tokenization.offsets import OffsetTokenizer, Span, encoder_input
from klueflow.tasks.re.spec import ENTITY_TYPES

MARKERS = {"subject": "@", "object": "#"}
TYPE_WORDS = {
    "PER": "사람",
    "ORG": "단체",
    "LOC": "장소",
    "DAT": "날짜",
    "POH": "이름",
    "NOH": "수",
}
# What a type counts as that train does not have.
ANY_OTHER_NAME = "POH"
# The head has a vector for each pair of types.
MAX_OWN_TYPES = 200


def mark_entities(row: Record) -> tuple[str, dict[str, Span]]:
    """The marked sentence, and where each entity lies in it, markers included."""
    insertions = []
    for role, marker in MARKERS.items():
        entity = row[f"{role}_entity"]
        word = TYPE_WORDS.get(entity["type"], entity["type"])
        insertions.append((entity["start_idx"], 1, role, f"{marker} {word} "))
        insertions.append((entity["end_idx"] + 1, 0, role, f" {marker}"))
    text, copied, starts, spans = "", 0, {}, {}
    for index, opens, role, insertion in sorted(insertions):
        text += row["sentence"][copied:index]
        copied = index
        if opens:
            starts[role] = len(text)
        else:
            spans[role] = (starts[role], len(text) + len(insertion))
        text += insertion
    return text + row["sentence"][copied:], spans


class ReAligner(LabelAligner):
    @classmethod
    def build_vocabulary(cls, train_rows: list[Record], settings: Record) -> Record:
        seen = {row[f"{role}_entity"]["type"] for row in train_rows for role in MARKERS}
        if len(own := sorted(seen - set(ENTITY_TYPES))) > MAX_OWN_TYPES:
            raise InputError(f"train has {len(own)} entity types, and the limit is {MAX_OWN_TYPES}")
        return {"labels": list(settings["labels"]), "entity_types": [*ENTITY_TYPES, *own]}

    @classmethod
    def texts(cls, row: Record) -> list[str]:
        return [mark_entities(row)[0]]

    def encode(self, row: Record, tokenizer: OffsetTokenizer) -> Record:
        text, spans = mark_entities(row)
        tokens = tokenizer.split(text)
        entities = {role: tokens.covering(*spans[role]) for role in MARKERS}

        def distance(token: int) -> tuple[int, int]:
            return min(
                (max(first - token, token - last, 0), abs(token - first))
                for first, last in entities.values()
            )

        # A long sentence loses the tokens farthest from both entities.
        room = tokenizer.room(self.settings["max_length"])
        kept = sorted(sorted(range(len(tokens)), key=distance)[:room])
        window = tokenizer.window([tokens.ids[token] for token in kept])
        feature = encoder_input([window], cut=len(kept) < len(tokens))
        for role, (first, last) in entities.items():
            placed = enumerate(kept, window.starts[0])
            feature[role] = [position for position, token in placed if first <= token <= last]
            kind, known = row[f"{role}_entity"]["type"], self.vocabulary["entity_types"]
            feature[f"{role}_type"] = known.index(kind if kind in known else ANY_OTHER_NAME)
        return feature

    def decode(self, feature: Record, output: Record) -> Record:
        pairs = zip(self.vocabulary["labels"], output["probabilities"].tolist(), strict=True)
        return super().decode(feature, output) | {"probabilities": dict(pairs)}


ALIGNER = ReAligner
