"""results/summary.tsv: each score over its seeds, with what it was made from."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, stdev

from klueflow.files import Record, read_document, read_manifest, value_sha256, write_text

COLUMNS = (
    *("task", "model", "eval_set", "metric", "mean", "sd", "ci_low", "ci_high", "seeds", "n"),
    *("dataset", "data_hash", "tokenizer_hash", "checkpoint_hash"),
    *("ceiling", "n_cut", "n_train", "train_data", "eval_data", "seed_values", "selection"),
    *("gold_pos", "moved_tokens", "environment"),
)
OFFICIAL = ("klue-v1.1", "klue-v1.0")


def split_name(downloaded: Record, aligned: Record) -> str:
    name: str = downloaded["dataset"]
    return "subset" if name in OFFICIAL and aligned["examples"] < aligned["available"] else name


def dataset_name(train: str, evaluation: str) -> str:
    """An official name needs both sides whole and official."""
    if train == evaluation:
        return train
    return "subset" if {train, evaluation} <= {"subset", *OFFICIAL} else "custom"


def environment_name(environment: Record) -> str:
    libraries = (f"{name} {number}" for name, number in sorted(environment["libraries"].items()))
    return ", ".join([environment["device"], *libraries])


def summary_rows(run: Record, seeds: list[int], scores: Path, manifests: Path) -> Iterator[Record]:
    task, model = run["task"], run["model"]

    def manifest(name: str, split: str | None = None) -> Record:
        return next(e for e in read_manifest(manifests / f"{name}.json") if e.get("split") == split)

    train_file = manifest(f"download/{task}", "train")
    trained_on = manifest(f"align/{task}/{model}", "train")
    finetunes = [manifest(f"finetune/{task}/{model}/{seed}") for seed in seeds]
    shared = {
        "task": task,
        "model": model,
        "seeds": len(seeds),
        "seed_values": " ".join(map(str, seeds)),
        "tokenizer_hash": manifest(f"tokenizer/{model}")["hash"],
        "checkpoint_hash": manifest(f"checkpoint/{model}")["hash"],
        "n_train": trained_on["examples"],
        "train_data": split_name(train_file, trained_on),
        "selection": run["select"],
        "gold_pos": {True: "yes", False: "no"}[run["gold_pos"]] if "gold_pos" in run else "",
        "moved_tokens": finetunes[0]["moved_tokens"],
        "environment": "; ".join(sorted({environment_name(f["environment"]) for f in finetunes})),
    }
    for aligned in read_manifest(manifests / f"align_eval/{task}/{model}.json"):
        name = aligned["split"]
        eval_file = manifest(f"download_eval/{task}", name)
        eval_data = split_name(eval_file, aligned)
        by_seed = [read_document(scores / f"{task}/{model}/{seed}/{name}.json") for seed in seeds]
        for metric, ceiling in by_seed[0]["ceilings"]:
            values = [score[metric] for score in by_seed]
            # A mean over only the seeds where it is defined would hide a collapsed run.
            defined = None not in values
            yield shared | {
                "eval_set": name,
                "metric": metric,
                "mean": decimal(fmean(values) if defined else None),
                "sd": decimal(stdev(values) if defined and len(values) > 1 else None),
                "ceiling": decimal(ceiling),
                "n": by_seed[0]["n"],
                "n_cut": aligned["cut"],
                "dataset": dataset_name(shared["train_data"], eval_data),
                "eval_data": eval_data,
                "data_hash": value_sha256([train_file["sha256"], eval_file["sha256"]]),
            }


def decimal(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def write_summary(path: Path, rows: list[Record]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, delimiter="\t", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(path, text.getvalue())


def read_summary(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))
