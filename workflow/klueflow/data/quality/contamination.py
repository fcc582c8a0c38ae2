"""Which evaluation rows overlap with train or with a corpus."""

from collections.abc import Mapping
from dataclasses import dataclass

from klueflow.base.files import Record
from klueflow.data.quality.corpora import corpus_documents
from klueflow.data.quality.overlap import Match, OverlapIndex
from klueflow.data.validation.contract import passages_by_row


@dataclass(frozen=True)
class Overlap:
    # The best match of each overlapping row, by id.
    rows: dict[str, Match]
    exact_texts: int

    def counts(self, total: int) -> Record:
        exact = sum(match.exact for match in self.rows.values())
        return {
            "exact_texts": self.exact_texts,
            "exact_rows": exact,
            "near_rows": len(self.rows) - exact,
            "share": round(100 * len(self.rows) / total, 4),
        }


def find_overlap(
    task: str,
    train: list[Record] | None,
    sets: Mapping[str, list[Record]],
    corpora: Mapping[str, Record],
) -> dict[str, dict[str, Overlap]]:
    """By evaluation set, then by source: `train`, or a corpus's name."""
    if train and "withheld_from" in train[0]:
        return _out_of_fold(task, train, sets, corpora)
    passages = {name: dict(passages_by_row(task, rows)) for name, rows in sets.items()}
    index = OverlapIndex(t for rows in passages.values() for texts in rows.values() for t in texts)
    first_row: dict[str, str] = {}
    for name, texts in passages_by_row(task, train or []):
        for text in texts:
            first_row.setdefault(text, name)
    texts_of_train = ((name, text) for text, name in first_row.items())
    matches = {} if train is None else {"train": index.search(texts_of_train)}
    for source, corpus in corpora.items():
        matches[source] = index.search(corpus_documents(corpus), as_part=True)
    return {
        name: {source: _overlap(rows, found) for source, found in matches.items()}
        for name, rows in passages.items()
    }


def _out_of_fold(
    task: str, train: list[Record], sets: Mapping[str, list[Record]], corpora: Mapping[str, Record]
) -> dict[str, dict[str, Overlap]]:
    """A row with a fold is compared with what that fold's model learns from."""

    def rows_for(fold: int | None) -> list[Record]:
        kept = (row for row in train if fold not in row["withheld_from"])
        return [{k: v for k, v in row.items() if k != "withheld_from"} for row in kept]

    found = {
        name: {"train": Overlap({}, 0), **own}
        for name, own in find_overlap(task, None, sets, corpora).items()
    }
    for fold in dict.fromkeys(row.get("fold") for rows in sets.values() for row in rows):
        parts = {name: [r for r in rows if r.get("fold") == fold] for name, rows in sets.items()}
        for name, own in find_overlap(task, rows_for(fold), parts, {}).items():
            before, more = found[name]["train"], own["train"]
            total = before.exact_texts + more.exact_texts
            found[name]["train"] = Overlap(before.rows | more.rows, total)
    return found


def _overlap(passages: Mapping[str, list[str]], matches: Mapping[str, Match]) -> Overlap:
    matched = {name: [t for t in texts if t in matches] for name, texts in passages.items()}
    rows = {
        name: max((matches[text] for text in texts), key=lambda match: match.exact)
        for name, texts in matched.items()
        if texts
    }
    return Overlap(rows, len({t for texts in matched.values() for t in texts if matches[t].exact}))
