"""Seeded spacing errors. Only spaces come and go, so every other character keeps its gold."""

import random
import re
from collections.abc import Collection
from dataclasses import dataclass

# A space between two words, or the gap between two Hangul syllables.
PLACE = re.compile(r"(?<=\S) (?=\S)|(?<=[가-힣])(?=[가-힣])")
# Korean has two to three such gaps for each space, so both errors are about as common.
GAPS_PER_SPACE = 3


@dataclass(frozen=True)
class Respaced:
    text: str
    # For each character of the original, its new index. A removed space has that of the next.
    moved: list[int]


@dataclass(frozen=True)
class SpacingErrors:
    rate: float
    seed: int

    def apply(self, text: str, protected: Collection[int] = ()) -> Respaced:
        """Equal texts get equal errors. Nothing changes at or just before a protected index."""
        draw = random.Random(f"{self.seed}:{text}").random
        pieces = list(text)
        for place in PLACE.finditer(text):
            index, is_space = place.start(), bool(place[0])
            chance = self.rate if is_space else self.rate / GAPS_PER_SPACE
            if draw() < chance and index not in protected:
                pieces[index] = "" if is_space else f" {text[index]}"
        moved, length = [], 0
        for piece in pieces:
            moved.append(length + (len(piece) == 2))
            length += len(piece)
        return Respaced("".join(pieces), moved)
