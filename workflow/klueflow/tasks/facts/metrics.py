"""Each note's counts, and the metrics that always go together."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from klueflow.base.files import Record
from klueflow.scoring.tally import Arrays, Tally
from klueflow.tasks.facts.notes import wordings
from klueflow.tasks.facts.parsing import triples_of
from klueflow.tasks.facts.rules import Rules

COUNTS = (
    *("notes", "parsed", "gold", "predicted", "matched"),
    *("silent", "silent_parsed", "abstained", "invented", "ungrounded"),
)
# The counts that stand beside each metric. Where the metric is a rate, they are that rate.
COUNTS_OF = {
    "precision": ("matched", "predicted"),
    "recall": ("matched", "gold"),
    "parse_rate": ("parsed", "notes"),
    "abstention_rate": ("abstained", "silent_parsed"),
}


def judge(note: Record, answer: Record, rules: Rules) -> Record:
    """The answer with its triples, None if it has none to read, and the places that matched."""
    triples = triples_of(answer)
    gold = [set(map(rules.gold_key, wordings(fact))) for fact in note["triples"]]
    fits = np.array(
        [[bool(keys & own) for own in gold] for keys in map(rules.predicted_keys, triples or ())]
    )
    pairs = zip(*linear_sum_assignment(fits, maximize=True), strict=True) if fits.any() else ()
    matched = [(int(own), int(theirs)) for own, theirs in pairs if fits[own, theirs]]
    return answer | {
        "triples": triples,
        "hits": [own for own, _ in matched],
        "found": [theirs for _, theirs in matched],
        "ungrounded": [
            n
            for n, triple in enumerate(triples or ())
            if not rules.is_grounded(triple, note["text"])
        ],
    }


def note_counts(note: Record, judged: Record) -> list[int]:
    parsed, silent = judged["triples"] is not None, not note["triples"]
    predicted = len(judged["triples"] or ())
    return [
        *(1, parsed, len(note["triples"]), predicted, len(judged["hits"])),
        *(silent, silent and parsed, silent and parsed and not predicted),
        *(silent * predicted, len(judged["ungrounded"])),
    ]


def named(totals: Arrays) -> Arrays:
    return dict(zip(COUNTS, totals["counts"].T, strict=True))


def f_beta(count: Arrays, beta: float) -> np.ndarray:
    weighted = beta**2 * count["gold"] + count["predicted"]
    return np.asarray(100 * (1 + beta**2) * count["matched"] / weighted)


def _metrics(totals: Arrays) -> Arrays:
    count = named(totals)
    rates = {name: 100 * count[part] / count[whole] for name, (part, whole) in COUNTS_OF.items()}
    return {
        **{name: rates.pop(name) for name in ("precision", "recall")},
        "f1": f_beta(count, 1),
        **rates,
        "invented_triples": count["invented"],
        "ungrounded_triples": count["ungrounded"],
    }


def fact_tally(notes: list[Record], judged: list[Record]) -> Tally:
    return Tally({"counts": np.array(list(map(note_counts, notes, judged)), float)}, _metrics)


def total_counts(tally: Tally) -> dict[str, int]:
    return dict(zip(COUNTS, map(int, tally.counts["counts"].sum(0)), strict=True))


def counts_beside(count: dict[str, int]) -> dict[str, str]:
    return {name: f"{count[a]} of {count[b]}" for name, (a, b) in COUNTS_OF.items()} | {
        "invented_triples": f"on {count['silent_parsed']} silent notes",
        "ungrounded_triples": f"of {count['predicted']} triples",
    }


def warnings(count: dict[str, int]) -> list[str]:
    unparsed = count["notes"] - count["parsed"]
    found = {
        "The corpus has no silent notes, so it cannot show abstention or invented triples.": (
            not count["silent"]
        ),
        "No silent note's output parsed, so abstention_rate is undefined.": (
            count["silent"] and not count["silent_parsed"]
        ),
        "The corpus has no triples, so recall is undefined.": not count["gold"],
        "No triple was predicted, so precision is undefined.": not count["predicted"],
        f"{unparsed} of {count['notes']} outputs were unparseable, blank or cut off. "
        "They find nothing, and are not abstentions.": unparsed,
    }
    return [text for text, applies in found.items() if applies]
