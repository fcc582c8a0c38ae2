"""Ways to fit long text into the encoder."""

from klueflow.base.files import Record
from klueflow.systems.encoder.tokenization.offsets import (
    OffsetTokenizer,
    Span,
    Tokens,
    encoder_input,
)


def sliding_ranges(length: int, room: int, overlap: int) -> list[Span]:
    starts = range(0, max(length - overlap, 1), room - overlap)
    return [(start, min(start + room, length)) for start in starts]


def cover_whole(
    tokenizer: OffsetTokenizer, tokens: Tokens, max_length: int
) -> tuple[Record, list[int]]:
    """Windows over all the text, and each token's position where it has the most context."""
    room = tokenizer.room(max_length)
    overlap = room // 4
    windows, positions, before = [], [0] * len(tokens), 0
    for start, end in sliding_ranges(len(tokens), room, overlap):
        window = tokenizer.window(tokens.ids[start:end])
        for token in range(start + overlap // 2 if start else 0, end):
            positions[token] = before + window.starts[0] + token - start
        windows.append(window)
        before += len(window.ids)
    return encoder_input(windows), positions


def cut_to_fit(tokenizer: OffsetTokenizer, texts: list[str], max_length: int) -> Record:
    """One window over one or two texts. The longer text loses its end first."""
    segments = [list(tokenizer.split(text).ids) for text in texts]
    excess = sum(map(len, segments)) - tokenizer.room(max_length, len(segments))
    # As in `tokenizers`, the text that began longer keeps an odd token.
    shortest_first = sorted(segments, key=len)
    for _ in range(excess):
        max(shortest_first, key=len).pop()
    return encoder_input([tokenizer.window(*segments)], cut=excess > 0)
