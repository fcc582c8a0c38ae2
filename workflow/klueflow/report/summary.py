"""results/summary.tsv: each score over its seeds, with what it was made from."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from klueflow.files import Record, read_document, read_manifest, value_sha256, write_text

COLUMNS = (
    *("task", "model", "eval_set", "metric", "mean", "sd", "ci_low", "ci_high", "seeds", "n"),
    *("dataset", "data_hash", "tokenizer_hash", "checkpoint_hash"),
    *("ceiling", "n_cut", "n_train", "train_data", "eval_data", "seed_values", "selection"),
    *("gold_pos", "moved_tokens", "environment", "benchmark"),
    *("overlap_share", "mean_without_overlap", "overlap_with", "pretraining_checked"),
    *("collapsed_seeds", "count", "signature", "pinned", "notes"),
)
NOTE_SEPARATOR = " | "
OFFICIAL = ("klue-v1.1", "klue-v1.0", "korquad-v1.0")


def split_name(validated: Record, aligned: Record) -> str:
    """What a set is, then what was done to it: `klue-v1.1+reviewed`."""
    name, *changes = validated["dataset"].split("+")
    is_part = name in OFFICIAL and aligned["examples"] < aligned["available"]
    return "+".join(["subset" if is_part else name, *changes])


def dataset_name(train: str, evaluation: str) -> str:
    """An official name needs both sides whole, official and unchanged."""
    sides = [side.split("+") for side in (train, evaluation)]
    names = {name for name, *_ in sides}
    changes = sorted({change for _, *changes in sides for change in changes})
    if len(names) == 1 and not (changes and names <= set(OFFICIAL)):
        name = names.pop()
    else:
        name = "subset" if names <= {"subset", *OFFICIAL} and not changes else "custom"
    return "+".join([name, *changes])


def environment_name(environment: Record) -> str:
    libraries = (f"{name} {number}" for name, number in sorted(environment["libraries"].items()))
    return ", ".join([environment["device"], *libraries])


def summary_rows(
    run: Record, seeds: list[int], scores: Path, manifests: Path, metrics: Path
) -> Iterator[Record]:
    task, model = run["task"], run["model"]

    def manifest(name: str, split: str | None = None) -> Record:
        return next(e for e in read_manifest(manifests / f"{name}.json") if e.get("split") == split)

    train = manifest(f"validate/{task}", "train")
    trained_on = manifest(f"align/{task}/{model}", "train")
    finetunes = [manifest(f"finetune/{task}/{model}/{seed}") for seed in seeds]
    alignment = read_document(metrics / f"alignment/{task}/{model}.json")["sets"]
    statistics = read_document(metrics / f"statistics/{task}.json")
    shared = {
        "task": task,
        "model": model,
        "seeds": len(seeds),
        "seed_values": " ".join(map(str, seeds)),
        "tokenizer_hash": trained_on["tokenizer_hash"],
        "checkpoint_hash": manifest(f"checkpoint/{model}")["hash"],
        "n_train": trained_on["examples"],
        "train_data": split_name(train, trained_on),
        "selection": run["select"],
        "gold_pos": {True: "yes", False: "no"}[run["gold_pos"]] if "gold_pos" in run else "",
        "moved_tokens": finetunes[0]["moved_tokens"],
        "environment": "; ".join(sorted({environment_name(f["environment"]) for f in finetunes})),
        "benchmark": "klue" if run["in_klue"] else "other",
        "overlap_with": " ".join(run["overlap_with"]),
        "pretraining_checked": " ".join(run["pretraining"]) or "no",
    }
    for aligned in read_manifest(manifests / f"align_eval/{task}/{model}.json"):
        name = aligned["split"]
        evaluated = manifest(f"validate_eval/{task}", name)
        if not evaluated["labelled"]:
            continue
        eval_data = split_name(evaluated, aligned)
        by_seed = [read_document(scores / f"{task}/{model}/{seed}/{name}.json") for seed in seeds]
        details = next(
            d for d in statistics["details"] if (d["model"], d["eval_set"]) == (model, name)
        )
        unseen = [dict(score["without_overlap"]) for score in by_seed]
        for metric in unseen[0]:
            values = [score[metric] for score in by_seed]
            interval = statistics["intervals"][model][name].get(metric, {})
            yield shared | {
                "eval_set": name,
                "metric": metric,
                "mean": mean(values),
                "sd": decimal(stdev(values) if None not in values and len(values) > 1 else None),
                **{key: decimal(interval.get(key)) for key in ("ci_low", "ci_high")},
                "collapsed_seeds": " ".join(map(str, details["collapsed_seeds"])),
                "ceiling": decimal(alignment[name]["ceiling"][metric]),
                "n": by_seed[0]["n"],
                "n_cut": aligned["cut"],
                "dataset": dataset_name(shared["train_data"], eval_data),
                "eval_data": eval_data,
                "data_hash": value_sha256([train["hash"], evaluated["hash"]]),
                "overlap_share": decimal(100 * by_seed[0]["n_overlap"] / by_seed[0]["n"]),
                "mean_without_overlap": mean([score[metric] for score in unseen]),
            }


def mean(values: list[Any]) -> str:
    """A mean over only the seeds where a metric is defined would hide a collapsed run."""
    return decimal(None if None in values else fmean(values))


def decimal(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def write_summary(path: Path, rows: list[Record], columns: Sequence[str] = COLUMNS) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, delimiter="\t", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())


def read_summary(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))
