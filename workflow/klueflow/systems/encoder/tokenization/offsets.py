"""Text to tokens and back, through character offsets alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path

from tokenizers import Tokenizer

from klueflow.base.errors import InputError
from klueflow.base.files import Record, read_document
from klueflow.systems.encoder.tokenization.morphemes import Morphemes
from klueflow.systems.encoder.vocabularies import unknown_id

Span = tuple[int, int]
# Beside tokenizer.json, with what that format has no place for.
OPTIONS_FILE = "options.json"


@dataclass(frozen=True)
class Tokens:
    text: str
    ids: list[int]
    # Character spans without surrounding white space. A bare word marker has an empty span.
    spans: list[Span]

    def __len__(self) -> int:
        return len(self.ids)

    def covering(self, start: int, end: int) -> Span:
        """The first and last token of text[start:end], or the nearest if it made none."""
        hits = [i for i, (a, b) in enumerate(self.spans) if max(a, start) < min(b, end)]
        if hits:
            return hits[0], hits[-1]
        nearest = self.token_of_each_character()[start]
        return nearest, nearest

    def token_of_each_character(self) -> list[int]:
        """Characters that made no token, such as spaces, go with the next token."""
        owners = {c: i for i, (start, end) in enumerate(self.spans) for c in range(start, end)}
        result, owner = [], len(self) - 1
        for character in reversed(range(len(self.text))):
            owner = owners.get(character, owner)
            result.append(owner)
        return result[::-1]


@dataclass(frozen=True)
class Window:
    """One input to the encoder, special tokens included."""

    ids: list[int]
    type_ids: list[int]
    # Where each segment begins.
    starts: tuple[int, ...]


class OffsetTokenizer:
    def __init__(self, path: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(path))
        self.options = read_options(path)
        versions = self.options.get("morphemes")
        self.morphemes = Morphemes(versions, self.options["added_tokens"]) if versions else None
        self.unknown_id = unknown_id(self._tokenizer)
        # A row's texts are split again for its statistics, and neighbouring rows share texts.
        self.split = lru_cache(maxsize=16)(self._split)
        # A literal "[SEP]" in the text is text. (A Unigram model may still have it as a piece.)
        self._tokenizer.encode_special_tokens = True
        self.templates = {segments: self._template(segments) for segments in (1, 2)}

    def _template(self, segments: int) -> list[tuple[int | None, int]]:
        """(token id, type id) for each special token, and (None, type id) for each segment."""
        probe = self._tokenizer.encode("a", "a" if segments == 2 else None)
        template: list[tuple[int | None, int]] = []
        seen = set()
        for token, kind, segment in zip(probe.ids, probe.type_ids, probe.sequence_ids, strict=True):
            if segment is None:
                template.append((token, kind))
            elif segment not in seen:
                seen.add(segment)
                template.append((None, kind))
        if len(seen) < segments:
            raise InputError("the tokenizer drops text that it does not know: give it an unk token")
        return template

    def _split(self, text: str) -> Tokens:
        spaced, origins = (
            self.morphemes.spaced(text) if self.morphemes else (text, range(len(text) + 1))
        )
        encoding = self._tokenizer.encode(spaced, add_special_tokens=False)
        if not encoding.ids:
            # Only invisible characters: heads still need a token to point at.
            stand_in = self._tokenizer.encode(".", add_special_tokens=False).ids[-1]
            return Tokens(text, [stand_in], [(0, len(text))])
        spans = [_trimmed(text, origins[start], origins[end]) for start, end in encoding.offsets]
        return Tokens(text, encoding.ids, spans)

    def room(self, max_length: int, segments: int = 1) -> int:
        """How many tokens of text fit beside the special tokens."""
        return max_length - (len(self.templates[segments]) - segments)

    def window(self, *segments: Sequence[int]) -> Window:
        ids: list[int] = []
        type_ids: list[int] = []
        starts: list[int] = []
        for special, kind in self.templates[len(segments)]:
            if special is None:
                part = segments[len(starts)]
                starts.append(len(ids))
            else:
                part = [special]
            ids += part
            type_ids += [kind] * len(part)
        return Window(ids, type_ids, tuple(starts))


def describe_environment() -> Record:
    return {"libraries": {"tokenizers": version("tokenizers")}}


def read_options(tokenizer: Path) -> Record:
    path = tokenizer.with_name(OPTIONS_FILE)
    return read_document(path) if path.exists() else {}


def encoder_input(windows: Sequence[Window], cut: bool = False) -> Record:
    """The columns that all features share. Positions count through the windows, end to end."""
    return {
        "input_ids": [window.ids for window in windows],
        "type_ids": [window.type_ids for window in windows],
        "cut": cut,
    }


def _trimmed(text: str, start: int, end: int) -> Span:
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())
