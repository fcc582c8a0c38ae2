"""What the tokens of a vocabulary stand for, whichever way it marks the start of a word."""

import re

from tokenizers import Tokenizer, models, pre_tokenizers
from tokenizers.decoders import ByteLevel

WORD_START = "▁"


def unknown_id(tokenizer: Tokenizer) -> int | None:
    if isinstance(tokenizer.model, models.Unigram):
        # Not an attribute of this model, and parsing all of a large vocabulary is slow.
        found = re.search(rb'"unk_id":\s*(\d+)', tokenizer.model.__getstate__())
        return int(found[1]) if found else None
    token = getattr(tokenizer.model, "unk_token", None)
    return None if token is None else tokenizer.token_to_id(token)


def _is_byte_level(tokenizer: Tokenizer) -> bool:
    steps = tokenizer.pre_tokenizer
    return steps is not None and pre_tokenizers.ByteLevel.__name__ in repr(steps)


def surfaces(tokenizer: Tokenizer) -> dict[int, str]:
    """Each token's text, after a space if it starts a word: `##을` is "을", and `▁한` is " 한"."""
    prefix = getattr(tokenizer.model, "continuing_subword_prefix", None)
    decoder = ByteLevel() if _is_byte_level(tokenizer) else None

    def surface(token: str) -> str:
        if decoder:
            # A part of a character has no text, and is known by its bytes.
            return text if "\ufffd" not in (text := decoder.decode([token])) else token
        if prefix:
            return (
                token.removeprefix(prefix)
                if token.startswith(prefix) and token != prefix
                else f" {token}"
            )
        return token.replace(WORD_START, " ")

    texts = {index: surface(token) for token, index in tokenizer.get_vocab(False).items()}
    added = tokenizer.get_added_tokens_decoder().items()
    return texts | {index: f" {token.content}" for index, token in added}


def pieces(tokenizer: Tokenizer, surface: str) -> list[int]:
    """The tokens that a text has at the start of a word or, without a space, inside one."""
    if _is_byte_level(tokenizer):
        return list(tokenizer.encode(surface, add_special_tokens=False).ids)
    if not surface.startswith(" "):
        prefix = getattr(tokenizer.model, "continuing_subword_prefix", None) or ""
        text = (
            tokenizer.normalizer.normalize_str(surface).strip() if tokenizer.normalizer else surface
        )
        inside = tokenizer.model.tokenize(prefix + text)
        # WordPiece falls back on reading the prefix itself as text.
        if inside and len(inside[0].value) > len(prefix):
            return [token.id for token in inside]
    return list(tokenizer.encode(surface.strip(), add_special_tokens=False).ids)
