"""The slices of an evaluation set, by name: `source:airbnb`, `length:long`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from klueflow.base.files import Record
from klueflow.statistics.analysis import Analysis, Facet

# The official NER and DP files give the source only at the end of the id.
SOURCE_IN_ID = re.compile(r"klue-\w+-v1_[a-z]+_\d+[-_]([a-z]+)")
LAST_SYLLABLES = re.compile(r"([가-힣]{1,3})[^가-힣]*$")
POLITE = re.compile(r"(요|죠|세여|어여|시오)$")
NOUNS_IN_YO = ("필요", "중요", "수요", "소요", "주요", "개요", "강요", "동요")
PLAIN = re.compile(r"(다|까|냐|라|네|군|구나|어|아|야|지|가|나|은|는)$")
# Syllables that end in ㅂ, before 니다 or 니까. 아니다 is plain.
FINAL_B = 17
# More than this, and the column names documents, not kinds of text.
MAX_SOURCES = 50


def speech_level(text: str) -> str:
    """By the last ending. Headlines and fragments, which end in a noun, mostly have neither."""
    ending: str = found[1] if (found := LAST_SYLLABLES.search(text)) else ""
    formal = ending[1:] in ("니다", "니까", "시다") and (ord(ending[0]) - ord("가")) % 28 == FINAL_B
    if formal or (POLITE.search(ending) and not ending.endswith(NOUNS_IN_YO)):
        return "polite"
    is_sentence = ending.endswith("다") or re.search(r"[.?!~]\W*$", text)
    return "plain" if is_sentence and PLAIN.search(ending) else "neither"


def slices_of(
    analysis: Analysis, rows: list[Record], features: Mapping[str, Record]
) -> dict[str, np.ndarray]:
    """Row numbers by slice. `features` says which rows have [UNK] or were cut, by id."""
    lengths = [sum(map(len, analysis.texts(row))) for row in rows]
    short, long = np.quantile(lengths, [1 / 3, 2 / 3])
    members = defaultdict(list)
    for number, (row, length) in enumerate(zip(rows, lengths, strict=True)):
        band = "short" if length <= short else "medium" if length <= long else "long"
        facets = [("length", band), *_shared_facets(analysis, row, features.get(row["id"], {}))]
        for dimension, value in dict.fromkeys([*facets, *analysis.facets(row)]):
            members[f"{dimension}:{value}"].append(number)
    sources = {name for name in members if name.startswith("source:")}
    kept = members.keys() - (sources if len(sources) > MAX_SOURCES else set())
    return {name: np.array(members[name]) for name in sorted(kept)}


def _shared_facets(analysis: Analysis, row: Record, feature: Record) -> Iterator[Facet]:
    in_id = SOURCE_IN_ID.fullmatch(row["id"])
    if source := row.get("source") or (in_id and in_id[1]):
        yield "source", source
    if fold := row.get("fold"):
        yield "fold", str(fold)
    yield "speech", speech_level(analysis.utterance(row))
    if feature.get("unknown"):
        yield "input", "has_unk"
    if feature.get("cut"):
        yield "input", "truncated"
    if len(votes := row.get("votes") or []) > 1:
        # Ratings nearly always differ a little.
        split = len(set(votes)) > 1 if isinstance(votes[0], str) else max(votes) - min(votes) > 1
        yield "annotators", "disagreed" if split else "agreed"
