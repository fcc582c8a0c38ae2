"""Every character but the space gets its own tag, whatever the token edges."""

from collections import Counter
from functools import cache, cached_property

import numpy as np

from klueflow.base.files import Record
from klueflow.base.shapes import Line
from klueflow.systems.encoder.tokenization.aligner import Aligner, confidence
from klueflow.systems.encoder.tokenization.offsets import OffsetTokenizer, Span
from klueflow.systems.encoder.tokenization.windows import cover_whole
from klueflow.tasks.ner.spec import entities

# Rarer characters share index 0, so that training also fits the unknown character.
MIN_CHARACTER_COUNT = 2


def may_follow(previous: str, tag: str) -> bool:
    return not tag.startswith("I-") or previous[2:] == tag[2:]


@cache
def transition_scores(tags: tuple[str, ...]) -> np.ndarray:
    return np.array([[0 if may_follow(a, b) else -np.inf for b in tags] for a in tags])


def best_valid_tags(scores: np.ndarray, tags: list[str]) -> list[str]:
    """Viterbi over the sequences that IOB2 allows."""
    transitions = transition_scores(tuple(tags))
    totals = transitions[tags.index("O")] + scores[0]
    origins = []
    for step in scores[1:]:
        paths = totals[:, None] + transitions
        origins.append(paths.argmax(0))
        totals = paths.max(0) + step
    path = [int(totals.argmax())]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return [tags[index] for index in reversed(path)]


class NerAligner(Aligner):
    text_columns = ("text",)

    @classmethod
    def build_vocabulary(cls, train_rows: list[Record], settings: Record) -> Record:
        counts = Counter(character for row in train_rows for character in row["text"])
        known = sorted(c for c, count in counts.items() if count >= MIN_CHARACTER_COUNT)
        return {"labels": list(settings["labels"]), "characters": ["", *known]}

    def gold_spans(self, row: Record) -> list[Span]:
        return [(start, end) for _, start, end in entities(row["tags"])]

    @cached_property
    def character_ids(self) -> dict[str, int]:
        return {character: i for i, character in enumerate(self.vocabulary["characters"])}

    def encode(self, row: Record, tokenizer: OffsetTokenizer) -> Record:
        text = row["text"]
        tokens = tokenizer.split(text)
        feature, positions = cover_whole(tokenizer, tokens, self.settings["max_length"])
        owners = tokens.token_of_each_character()
        padded = f" {text} "

        def place(i: int) -> int:
            """Four bits: whether the character starts or ends its token, and its word."""
            start, end = tokens.spans[owners[i]]
            edges = (i == start, i == end - 1, padded[i] == " ", padded[i + 2] == " ")
            return sum(edge << bit for bit, edge in enumerate(edges))

        tagged = [i for i, character in enumerate(text) if character != " "]
        return feature | {
            "text": text,
            "positions": [positions[owners[i]] for i in tagged],
            "characters": [self.character_ids.get(text[i], 0) for i in tagged],
            "places": [place(i) for i in tagged],
        }

    def targets(self, row: Record, feature: Record) -> Record:
        tags = [tag for c, tag in zip(row["text"], row["tags"], strict=True) if c != " "]
        # An entity that starts with a space has lost its B- tag here.
        pairs = zip(["O", *tags], tags, strict=False)
        repaired = [tag if may_follow(previous, tag) else f"B{tag[1:]}" for previous, tag in pairs]
        return {"tags": [self.vocabulary["labels"].index(tag) for tag in repaired]}

    def ideal_output(self, feature: Record, targets: Record) -> Record:
        return {"scores": np.eye(len(self.vocabulary["labels"]))[targets["tags"]]}

    def decode(self, feature: Record, output: Record) -> Record:
        pending = best_valid_tags(output["scores"], self.vocabulary["labels"])[::-1]
        tags = []
        for character in feature["text"]:
            if character != " ":
                tags.append(pending.pop())
            else:
                tags.append(pending[-1] if pending and pending[-1].startswith("I-") else "O")
        return {"prediction": tags}

    def explain(self, feature: Record, output: Record, line: Line) -> Record:
        """A sentence, or an entity, is as sure as the least sure tag among its characters."""
        text, tags, labels = feature["text"], line["prediction"], self.vocabulary["labels"]
        tagged, sure = [i for i, c in enumerate(text) if c != " "], np.zeros(len(text))
        sure[tagged] = output["scores"][range(len(tagged)), [labels.index(tags[i]) for i in tagged]]
        found = [
            {"text": text[start:end], "type": kind, "start": start, "end": end}
            | confidence(sure[start:end].min())
            for kind, start, end in sorted(entities(tags), key=lambda entity: entity[1])
        ]
        return confidence(sure.min()) | {"entities": found}


ALIGNER = NerAligner
