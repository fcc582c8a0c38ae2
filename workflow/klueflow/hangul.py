"""Hangul that macOS and some tools store as separate jamo (NFD)."""

import re
import unicodedata

DECOMPOSED_SYLLABLE = re.compile("[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?")


def compose_hangul(text: str) -> str:
    """Not NFC as a whole, which would also change Hanja that the official metrics keep apart."""
    return DECOMPOSED_SYLLABLE.sub(lambda found: unicodedata.normalize("NFC", found[0]), text)
