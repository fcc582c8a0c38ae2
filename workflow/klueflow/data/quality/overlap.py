"""Finds the evaluation texts that occur, exactly or nearly, in a stream of documents."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

from klueflow.base.names import letters

GRAM = 5
# A text is nearly contained in a document that has this share of its grams.
NEAR = 0.8
# A shorter text could be part of a longer one by chance, so it only matches as a whole.
MIN_GRAMS = 10


def grams(bare: str) -> set[str]:
    return {bare[i : i + GRAM] for i in range(len(bare) - GRAM + 1)}


@dataclass(frozen=True)
class Match:
    exact: bool
    # The name of the first document that matched best.
    document: str


class OverlapIndex:
    """Holds the evaluation texts only, so memory does not grow with the documents."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = sorted(set(texts))
        self._bare = [letters(text) for text in self._texts]
        self._whole: defaultdict[str, list[int]] = defaultdict(list)
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._needed: dict[int, int] = {}
        frequency = Counter(chain.from_iterable(map(grams, self._bare)))
        for number, bare in enumerate(self._bare):
            self._whole[bare or self._texts[number]].append(number)
            own = sorted(grams(bare), key=lambda gram: (frequency[gram], gram))
            if len(own) >= MIN_GRAMS:
                # A match may lack only so many grams. Indexing the rarest few more than that
                # misses no match, and keeps common grams from linking everything to everything.
                may_lack = len(own) - math.ceil(NEAR * len(own))
                self._needed[number] = may_lack // 2 + 1
                for gram in own[: may_lack + self._needed[number]]:
                    self._holders[gram].append(number)

    def search(
        self, documents: Iterable[tuple[str, str]], as_part: bool = False
    ) -> dict[str, Match]:
        """Documents are (name, text). With `as_part`, a verbatim part of one is an exact match."""
        found: dict[int, Match] = {}
        for name, document in documents:
            bare = letters(document)
            present = grams(bare)
            hits = Counter(chain.from_iterable(filter(None, map(self._holders.get, present))))
            likely = [number for number, count in hits.items() if count >= self._needed[number]]
            for number in (*self._whole.get(bare or document, ()), *likely):
                if number in found and found[number].exact:
                    continue
                text = self._texts[number].strip()
                if text in document if as_part else text == document.strip():
                    found[number] = Match(True, name)
                elif number not in found and self._is_near(number, bare, present):
                    found[number] = Match(False, name)
        return {self._texts[number]: match for number, match in found.items()}

    def _is_near(self, number: int, bare: str, present: set[str]) -> bool:
        own = grams(self._bare[number])
        return self._bare[number] == bare or len(own & present) >= NEAR * len(own)
