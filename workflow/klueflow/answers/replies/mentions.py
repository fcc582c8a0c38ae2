"""Where a reply names an option, a label or a number."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from string import ascii_uppercase
from typing import Any, NamedTuple

CIRCLED = {chr(0x2460 + n): f" {n + 1}번" for n in range(10)}
BOXED = re.compile(r"\\boxed\s*\{(?:\\\w+\s*\{([^{}]*)\}|([^{}]*))\}")
MARKUP = re.compile(r"[*`$]|^#+|\\[\[\]()]|</?answer>", re.MULTILINE)
# What may be attached to a Korean word that is meant as itself.
COPULA = r"입니다|이다|이에요|예요|이요|요|임|이죠|죠|이며|이고|이라|라|이었|였|일|인|같"
PARTICLE = r"이|가|은|는|을|를|와|과|로|으로|에|나|도|랑|거나|다(?![가-힣])"
ENDING = rf"(?={COPULA}|{PARTICLE}|합니다|한다|됩니다|된다|[^가-힣]|$)"
# Any other syllable makes a word or a count of a letter or a number, as in B형 or 3개.
SIGN_ENDING = rf"(?:{ENDING}|(?=[번점의만뿐야지겠네]|정도|쯤))"
# A syllable such as 예 or 네 is also the start of much else.
SHORT_ENDING = r"(?=(?:입니다|이다|예요|라고|[이가] 아[니닌닙]| 또는| 혹은)|\s*(?:[^\w\s]|\n|$))"
LETTER = re.compile(
    r"(?:(?<![A-Za-z0-9가-힣.-])(?<!\w['’])|(?<=[답은는])|(?<=보기))([A-Z])"
    rf"(?![A-Za-z0-9]|['’][a-z]|-\w|\.[A-Z]\.){SIGN_ENDING}"
)
LOWER_LETTER = re.compile(r"(?:^\s*|\(|(?:[:=]|\bis|[은는]) *)([a-z])(?= *(?:[).]|\n|$|입니다))")
AS_A_WORD = re.compile(
    r"[AI] +(?!(?:is|or|and|because|since|as|seems|would|was)\b)[a-z]|I would|I was"
)
NUMBERED = re.compile(r"(?<![\d.])(\d{1,2}) ?번(?!째)|(?:[Oo]ption|보기) ?(\d{1,2})(?![\d번])")
BARE_NUMBER = re.compile(
    # The 1 that opens a list of steps is none.
    r"(?:^\s*(?!1[.)] .*\n[\s\S]*?(?<=\n)2[.)] )|(?:[:=]|\bis|[은는]) *)"
    r"\(?(\d{1,2})(?= *(?:[).,](?!\d)|\n|$|입니다|또는|or))"
)
NUMBER = re.compile(rf"(?<![\w.])-?\d{{1,9}}+(?:[.,]\d{{1,9}}+)?+{SIGN_ENDING}")
# Numbers that are no rating: the scale, its top, and what numbers the sentences or a list.
NOT_A_RATING = re.compile(
    r"(?<![\d.])[01](?:\.0)?\s*점?\s*(?:[~\-–]|에서|부터|to|and)\s*5(?:\.0)?(?![\d.])"
    r"|(?:/|out of)\s*5(?:\.0)?(?!\d)"
    r"|(?<![\d.])5\s*점\s*(?:만점|척도|중)|(?:문장|sentence)\s*\d|\d\s*번|^\d[.)] ",
    re.IGNORECASE | re.MULTILINE,
)


class Mention(NamedTuple):
    start: int
    end: int
    # None for what has the form of an answer, and is none that the task offers.
    value: Any


Finder = Callable[[str], list[Mention]]


def plain(text: str) -> str:
    """Without markup, in ordinary letters. What is boxed becomes a stated answer."""
    text = unicodedata.normalize("NFKC", text.translate(str.maketrans(CIRCLED)))
    return MARKUP.sub("", BOXED.sub(lambda found: f" 정답: {found[1] or found[2]}", text))


@lru_cache(maxsize=4096)
def _pattern(words: str) -> re.Pattern[str] | None:
    """Spaces and marks between a label's letters are free, as in 생활/문화."""
    if not (bare := plain(words).strip().rstrip(".")):
        return None
    letters = [c for c in bare if not c.isspace() and c not in "_/·"]
    body = r"[ _/·]?".join(map(re.escape, letters))
    if "가" <= bare[-1] <= "힣":
        after = SHORT_ENDING if len(bare) == 1 else ENDING
    elif bare.lower() in ("no", "yes", "true", "false"):
        after = r"(?=\s*(?:[^\w\s]|\n|$|or\b))"
    else:
        after = r"(?![A-Za-z0-9]|[.,]\d)"
    return re.compile(rf"(?<![\w])(?<!\d[.,]){body}{after}", re.IGNORECASE)


def _of_words(text: str, words: Iterable[tuple[str, Any]]) -> Iterator[Mention]:
    for word, value in words:
        if pattern := _pattern(word):
            yield from (Mention(*found.span(), value) for found in pattern.finditer(text))


def _longest(mentions: Iterable[Mention]) -> list[Mention]:
    """What lies inside a longer mention is none. Two with one span both stay, and so conflict."""
    kept: list[Mention] = []
    for own in sorted(set(mentions), key=lambda m: (m.start, -m.end, str(m.value))):
        if not kept or own.start >= kept[-1].end or own[:2] == kept[-1][:2]:
            kept.append(own)
    return kept


def label_mentions(words: Mapping[str, str]) -> Finder:
    """`words` gives the label that each stands for."""
    return lambda text: _longest(_of_words(text, words.items()))


def option_mentions(options: Sequence[str]) -> Finder:
    """By letter, by number or by text. The value is the letter."""
    letters = ascii_uppercase[: len(options)]

    def numbered(found: re.Match[str], whole: bool) -> Mention:
        group = found.lastindex or 0
        number, span = int(found[group]), found.span(0 if whole else group)
        return Mention(*span, letters[number - 1] if 0 < number <= len(letters) else None)

    def find(text: str) -> list[Mention]:
        # An option that is itself a letter cannot be told from one.
        pairs = [
            p for p in zip(options, letters, strict=True) if not re.fullmatch(r"[A-Za-z]", p[0])
        ]
        found = list(_of_words(text, pairs))
        bare = (numbered(own, whole=False) for own in BARE_NUMBER.finditer(text))
        found += (own for own in bare if own.value or own[:2] not in {m[:2] for m in found})
        found += (numbered(own, whole=True) for own in NUMBERED.finditer(text))
        for own in (*LETTER.finditer(text), *LOWER_LETTER.finditer(text)):
            if not AS_A_WORD.match(text, own.start(1)):
                letter = own[1].upper()
                found.append(Mention(*own.span(1), letter if letter in letters else None))
        return _longest(found)

    return find


def number_mentions(low: float, high: float) -> Finder:
    def find(text: str) -> list[Mention]:
        rest = NOT_A_RATING.sub(lambda found: " " * len(found[0]), text)
        found = []
        for own in NUMBER.finditer(rest):
            value = float(own[0].replace(",", "."))
            is_share = rest[own.end() :].lstrip(" ").startswith(("%", "/", "out of"))
            found.append(
                Mention(*own.span(), value if low <= value <= high and not is_share else None)
            )
        return found

    return find
