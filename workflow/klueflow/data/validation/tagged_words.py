"""From a tag for each word or morpheme to a tag for each character of the text."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

from klueflow.base.files import Record
from klueflow.base.user_files import FAULTS, LINE
from klueflow.data.validation.conll import conll_blocks, unequal_width

# Morphemes differ from the text where it contracts them, as 하 and 였 in 했.
MIN_SHARED = 0.5
MAX_ALIGNED_CHARACTERS = 5000


class MisfitError(ValueError):
    """The words are not those of the text."""


def tagged_sentences(path: Path, encoding: str) -> Iterator[Record]:
    """The word comes first, or after its number. The tag comes last."""
    for block in conll_blocks(path, encoding):
        rows, faults = block.rows, unequal_width(block)
        if not faults and rows and len(rows[0]) < 2:
            faults = [f"line {block.line} has no tag beside its word"]
        numbered = bool(rows) and not faults and len(rows[0]) > 2 and _count_up(rows)
        yield {
            "id": block.id,
            "text": block.header or None,
            "tokens": [cells[numbered].strip() or " " for cells in rows],
            "tags": [cells[-1] for cells in rows],
            LINE: block.line,
            FAULTS: faults,
        }


def _count_up(rows: list[list[str]]) -> bool:
    """A number may repeat, as where each morpheme has that of its word."""
    return rows[0][0] in ("0", "1") and all(cells[0].isdecimal() for cells in rows)


def tagged_words(text: object, tokens: object, tags: object) -> list[str] | None:
    """What the tags belong to. None if that is the characters, or cannot be told."""
    if not (isinstance(text, str) and isinstance(tags, list) and set(map(type, tags)) == {str}):
        return None
    if isinstance(tokens, list) and len(tokens) == len(tags) and set(map(type, tokens)) == {str}:
        return tokens
    return text.split() if len(text) != len(tags) == len(text.split()) else None


def character_tags(text: str, words: list[str], tags: list[str]) -> list[str]:
    """A space is inside an entity only if the entity goes on after it."""
    if "I" in tags:
        tags = _with_types(tags)
    if " ".join(words) == text:
        return _spaced(words, tags)
    if "".join(words) == text and len(words) == len(text):
        return tags
    spread = [own for word, tag in zip(words, tags, strict=True) for own in _over(_bare(word), tag)]
    letters, given = _bare(text), _bare("".join(words))
    pending = (spread if letters == given else _realigned(letters, given, spread))[::-1]
    return [
        pending.pop() if not character.isspace() else _space_before(pending[-1] if pending else "O")
        for character in text
    ]


def _bare(text: str) -> str:
    return "".join(text.split())


def _inside(tag: str) -> str:
    return f"I{tag[1:]}" if tag[:2] == "B-" else tag


def _space_before(tag: str) -> str:
    return tag if tag[:2] == "I-" else "O"


def _over(word: str, tag: str) -> list[str]:
    return [tag] + [_inside(tag)] * (len(word) - 1) if word else []


def _spaced(words: list[str], tags: list[str]) -> list[str]:
    found: list[str] = []
    for word, tag in zip(words, tags, strict=True):
        if tag == "O":
            found += ["O"] * (len(word) + 1)
        else:
            found += [_space_before(tag), *_over(word, tag)]
    return found[1:]


def _with_types(tags: list[str]) -> list[str]:
    typed: list[str] = []
    for tag in tags:
        typed.append(_inside(typed[-1]) if tag == "I" and typed and typed[-1] != "O" else tag)
    return typed


def _realigned(letters: str, given: str, tags: list[str]) -> list[str]:
    if max(len(letters), len(given)) > MAX_ALIGNED_CHARACTERS:
        raise MisfitError("the words do not spell the text")
    matcher, found = SequenceMatcher(None, letters, given, autojunk=False), []
    if matcher.ratio() < MIN_SHARED:
        raise MisfitError(f"the words spell {given[:30]!r}, and the text is {letters[:30]!r}")
    for action, start, end, first, last in matcher.get_opcodes():
        own = tags[first:last]
        if action == "equal":
            found += own
        elif set(own) <= {"O"}:
            found += ["O"] * (end - start)
        elif start < end and set(own[1:]) <= {_inside(own[0])}:
            found += _over(letters[start:end], own[0])
        else:
            raise MisfitError(
                f"the text has {letters[start:end]!r} where the words have {given[first:last]!r}, "
                "so the edge of an entity is unclear"
            )
    return found
