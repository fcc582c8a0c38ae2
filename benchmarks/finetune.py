"""klueflow's fine-tuning and prediction, in turn with `transformers.Trainer`.

Both get the same model, batches, threads and dropout. On CUDA both run in bf16.
"""

import json
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import joblib
import torch
from processes import run_python
from tabulate import tabulate

from klueflow.base.files import Record
from klueflow.base.task_spec import load_spec
from klueflow.data.sampling import sample_rows
from klueflow.data.validation.reading import read_rows
from klueflow.pretrained.effective_tokenizer import write_effective_tokenizer
from klueflow.pretrained.in_place import ModelFiles
from klueflow.pretrained.onednn import product
from klueflow.pretrained.runtime import Runtime
from klueflow.settings.schema import task_settings_model
from klueflow.systems.encoder.tokenization.aligner import aligner_class
from klueflow.systems.encoder.tokenization.offsets import OffsetTokenizer
from klueflow.systems.encoder.training.loop import random_batches
from klueflow.systems.encoder.training.model import used_token_ids

ROOT = Path(__file__).resolve().parents[1]
MODELS = {
    "minilm": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "mbert": "google-bert/bert-base-multilingual-cased",
}
# One window for each question, so that both sides count a batch alike.
TASKS: dict[str, Record] = {
    "ynat": {},
    "nli": {},
    "ner": {},
    "mrc": {"batch_size": 8, "max_length": 256, "max_train_windows": 1},
}
SIDES = ("klueflow", "trainer")
# Their tokens get trainable embedding rows, as in a real run.
VOCABULARY_ROWS = 5000


def matmul_rates(runtime: Runtime) -> dict[str, float]:
    """The best GFLOP/s of each library, on a base-size layer's largest product."""
    kind = torch.bfloat16 if runtime.precision == "bf16" else torch.float32
    rows, weight = (torch.randn(n, 768, device=runtime.device, dtype=kind) for n in (2048, 3072))
    libraries: Record = {"torch": torch.nn.functional.linear}
    if rows.is_cpu and torch.backends.mkldnn.is_available():
        libraries["onednn"] = product
    rates = dict.fromkeys(libraries, 0.0)
    for name, multiply in [*libraries.items()] * 10:
        start = time.perf_counter()
        float(multiply(rows, weight)[0, 0])
        rates[name] = max(rates[name], 2048 * 768 * 3072 * 2 / (time.perf_counter() - start) / 1e9)
    return rates


def make_job(task: str, model: str, shared: Record, options: Namespace) -> Record:
    spec, folder = load_spec(task), ModelFiles.find(MODELS[model]).folder
    given: Record = {**spec.recipe, **TASKS[task], **shared, "epochs": 1}
    settings = task_settings_model(task)(**given).model_dump()
    settings["labels"] = spec.label_values(spec.labels)
    rows = read_rows(task, options.data / spec.splits["train"].path)
    rows = sample_rows(rows, VOCABULARY_ROWS, spec.sample_by)
    with TemporaryDirectory() as scratch:
        source, path = {"source": str(folder), "revision": None}, Path(scratch, "tokenizer.json")
        write_effective_tokenizer(source, path, "tokenizer")
        kind, tokenizer = aligner_class(task), OffsetTokenizer(path)
    aligner = kind(settings, kind.build_vocabulary(rows, settings))
    features = [aligner.encode_for_training(row, tokenizer) for row in rows]
    (shuffled,) = random_batches(features, {"epochs": 1, "batch_size": len(features)}, 0)
    shuffled *= options.steps + 1
    size = settings["batch_size"]
    return {
        "task": task,
        "folder": str(folder),
        "settings": settings,
        "vocabulary": aligner.vocabulary,
        "token_ids": used_token_ids(features).tolist(),
        "train": shuffled[: size * (options.steps + 1)],
        "predict": shuffled[-size * options.steps :],
    }


def useful_gflop(job: Record) -> float:
    """Forward and backward through the layers, for the real tokens of the timed steps."""
    config = json.loads(Path(job["folder"], "config.json").read_bytes())
    width, inner = config["hidden_size"], config["intermediate_size"]
    _, *timed = random_batches(job["train"], job["settings"], 0)
    lengths = [len(feature["input_ids"][0]) for batch in timed for feature in batch]
    products = sum(n * (4 * width**2 + 2 * width * inner) + 2 * n**2 * width for n in lengths)
    return float(6 * config["num_hidden_layers"] * products / 1e9)


def measure(job: Record, runtime: Runtime) -> Record:
    rates = matmul_rates(runtime)
    with TemporaryDirectory() as scratch:
        (path := Path(scratch, "job.json")).write_text(json.dumps(job))
        for side in SIDES:
            run_python(Path(__file__).with_name("finetune_sides.py"), side, path)
        own, other = (json.loads(Path(scratch, f"{side}.json").read_bytes()) for side in SIDES)
    rate = useful_gflop(job) / own["train_seconds"]
    return {
        "train_speedup": other["train_seconds"] / own["train_seconds"],
        "predict_speedup": other["predict_seconds"] / own["predict_seconds"],
        "useful_gflops": rate,
        "matmul_gflops": rates,
        "klueflow": own,
        "trainer": other,
    }


def main(options: Namespace) -> None:
    precision = "bf16" if torch.cuda.is_available() else "fp32"
    shared = {"threads": options.threads, "precision": precision, "micro_batch_tokens": 2048}
    runtime = Runtime.start(shared | ({"micro_batch_tokens": 16384} if precision == "bf16" else {}))
    shared["micro_batch_tokens"], runs = runtime.micro_batch_tokens, []
    for model in options.models:
        for task in options.tasks:
            print(model, task, file=sys.stderr)
            job = make_job(task, model, shared, options)
            runs.append({"model": model, "task": task} | measure(job, runtime))
    # The best of the whole run, since a disturbed measurement of it would flatter the share.
    peak = max(rate for run in runs for rate in run["matmul_gflops"].values())
    runs = [run | {"share_of_matmul_peak": run["useful_gflops"] / peak} for run in runs]
    largest = [run for run in runs if run["model"] == "mbert"] or runs
    found = {
        "train_speedup": geometric_mean(run["train_speedup"] for run in runs),
        "predict_speedup": geometric_mean(run["predict_speedup"] for run in runs),
        "share_of_matmul_peak": geometric_mean(run["share_of_matmul_peak"] for run in largest),
    }
    if options.json:
        about = {"data": options.data.name, "steps": options.steps, **shared, **runtime.describe()}
        print(json.dumps(found | about | {"runs": runs}))
        return
    shown = ("model", "task", "train_speedup", "predict_speedup", "share_of_matmul_peak")
    rows = [[*(r[key] for key in shown), *(r[side]["peak_gib"] for side in SIDES)] for r in runs]
    print(tabulate(rows, [*shown, "GiB", "Trainer's GiB"], floatfmt=".2f"))
    print(", ".join(f"{name} {value:.2f}" for name, value in found.items()))


if __name__ == "__main__":
    real = ROOT.parent / "shared/klue"
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument(
        "--data", type=Path, default=real if real.is_dir() else ROOT / "data/sample"
    )
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--steps", type=int, default=3, help="timed, after one that is not")
    parser.add_argument("--threads", type=int, default=joblib.cpu_count())
    main(parser.parse_args())
