"""Morpheme pre-tokenization: a space goes between the morphemes that Kiwi finds in a word."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

from klueflow.base.errors import KlueflowError
from klueflow.base.files import Record


@cache
def _kiwi() -> Any:
    from kiwipiepy import Kiwi

    return Kiwi(num_workers=1)


class Morphemes:
    def __init__(self, versions: Record, kept_whole: Sequence[str] = ()) -> None:
        for package, recorded in versions.items():
            if version(package) != recorded:
                raise KlueflowError(
                    f"the tokenizer was set up with {package} {recorded}, but {version(package)} "
                    "is installed. Run Snakemake, or first `dvc repro -f --single-item settings`."
                )
        longest_first = sorted(kept_whole, key=len, reverse=True)
        self._kept_whole = re.compile("|".join(map(re.escape, longest_first)), re.IGNORECASE)

    def spaced(self, text: str) -> tuple[str, list[int]]:
        """The new text, and for each of its offsets (the end too) the offset in the original.

        Characters stay as they are written: Kiwi's 하 + 였 for 했 is not cut.
        """
        cuts, reached = set(), 0
        for morpheme in _kiwi().tokenize(text):
            # Morphemes that share a syllable overlap.
            if morpheme.start >= reached:
                cuts.add(morpheme.start)
            reached = max(reached, morpheme.end)
        for kept in self._kept_whole.finditer(text):
            cuts -= set(range(kept.start() + 1, kept.end()))
        pieces, origins = [], []
        for index, character in enumerate(text):
            if index in cuts and index and not (character.isspace() or text[index - 1].isspace()):
                character = f" {character}"
            pieces.append(character)
            origins += [index] * len(character)
        return "".join(pieces), [*origins, len(text)]
