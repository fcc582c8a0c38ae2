"""The summary's rows for BERTScore and fact extraction."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import stdev

from klueflow.files import Record, read_document, read_manifest
from klueflow.generated import FACTS, METRIC_ORDER, Generated
from klueflow.report.summary import NOTE_SEPARATOR, decimal, environment_name, mean

FROM_RE_ROW = (
    *("tokenizer_hash", "checkpoint_hash", "n_train", "train_data", "selection"),
    *("moved_tokens", "environment"),
)


def generated_rows(
    entry: Generated, locate: Callable[[str], Path], trained: list[Record]
) -> Iterator[Record]:
    """`trained` holds the rows of the fine-tuned models."""
    model, name = entry.model, entry.eval_set
    (made,) = read_manifest(locate(entry.manifest(entry.maker)))
    by_seed = [read_document(locate(f"{entry.scores(seed)}/{name}.json")) for seed in entry.runs]
    statistics = read_document(locate(entry.statistics))
    details = next(own for own in statistics["details"] if own["model"] == model)
    counts = [dict(score["counts"]) for score in by_seed]
    shared = {
        "task": entry.task,
        "model": model,
        "eval_set": name,
        "n": by_seed[0]["n"],
        "n_cut": counts[0].get("cut", ""),
        "seeds": len(entry.seeds) or "",
        "seed_values": " ".join(map(str, entry.seeds)),
        "collapsed_seeds": " ".join(map(str, details.get("collapsed_seeds", ()))),
        **{
            f"{kind}_hash": made.get(kind, {}).get("hash", "")
            for kind in ("tokenizer", "checkpoint")
        },
        "environment": environment_name(made["environment"]) if "environment" in made else "",
        "benchmark": "other",
        "signature": made.get("signature", ""),
        "pinned": made["pinned"],
        "notes": NOTE_SEPARATOR.join(dict.fromkeys(n for score in by_seed for n in score["notes"])),
    }
    if entry.task == FACTS:
        (notes,) = read_manifest(locate(entry.manifest("notes")))
        shared |= {"dataset": notes["dataset"], "data_hash": notes["hash"]}
    else:
        shared |= {"dataset": made["source"]["dataset"], "data_hash": made["source"]["sha256"]}
    if entry.maker == "re_facts":
        base = next(row for row in trained if (row["task"], row["model"]) == ("re", model))
        shared |= {key: base[key] for key in FROM_RE_ROW}
    for metric in METRIC_ORDER[entry.task]:
        values = [score[metric] for score in by_seed]
        interval = statistics["intervals"][model][name].get(metric, {})
        yield shared | {
            "eval_data": shared["dataset"],
            "metric": metric,
            "mean": mean(values),
            "sd": decimal(stdev(values) if None not in values and len(values) > 1 else None),
            **{key: decimal(interval.get(key)) for key in ("ci_low", "ci_high")},
            "count": ", ".join(own[metric] for own in counts if metric in own),
        }
