"""One side of finetune.py, in a process of its own so that its peak memory is its own.

On CUDA that is the GPU's memory.
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from klueflow.base.files import Record
from klueflow.systems.encoder.training.loop import random_batches

READY = "warm"
Work = tuple[Callable[[], object], Callable[[list[Record]], object]]


def klueflow_side(job: Record) -> Work:
    from klueflow.pretrained.runtime import Runtime
    from klueflow.systems.encoder.training.encoder import Encoder
    from klueflow.systems.encoder.training.loop import train
    from klueflow.systems.encoder.training.model import TaskModel

    runtime, folder = Runtime.start(job["settings"]), Path(job["folder"])
    encoder = Encoder(folder, folder / "tokenizer.json", torch.tensor(job["token_ids"]))
    model = TaskModel(job["task"], encoder, job["vocabulary"]).to(runtime.device)
    return (
        lambda: train(model, job["train"], job["settings"], 0, runtime),
        lambda features: model.predict(features, runtime),
    )


def trainer_side(job: Record) -> Work:
    """The usual recipe: `transformers`' own heads, and padding to each batch's longest."""
    import transformers as hf

    task, settings = job["task"], job["settings"]
    torch.set_num_threads(settings["threads"])
    hf.logging.set_verbosity_error()
    hf.logging.disable_progress_bar()
    kinds = {"ner": "TokenClassification", "mrc": "QuestionAnswering"}
    kind = getattr(hf, f"AutoModelFor{kinds.get(task, 'SequenceClassification')}")
    model = kind.from_pretrained(
        job["folder"], num_labels=len(job["vocabulary"].get("labels", "se"))
    )
    tokenizer = hf.AutoTokenizer.from_pretrained(job["folder"])

    def example(feature: Record) -> Record:
        (ids,), (types,) = feature["input_ids"], feature["type_ids"]
        inputs = {"input_ids": ids, "token_type_ids": types}
        if task == "ner":
            tags = dict(zip(feature["positions"][::-1], feature["tags"][::-1], strict=True))
            return inputs | {"labels": [tags.get(place, -100) for place in range(len(ids))]}
        if task == "mrc":
            edges = ("start", "end")
            return inputs | {f"{e}_positions": [*feature[f"{e}s"], 0][0] for e in edges}
        return inputs | {"labels": feature["label"]}

    arguments = hf.TrainingArguments(
        mkdtemp(),
        per_device_train_batch_size=settings["batch_size"],
        per_device_eval_batch_size=settings["batch_size"],
        num_train_epochs=1,
        train_sampling_strategy="sequential",
        bf16=settings["precision"] == "bf16",
        fp16=settings["precision"] == "fp16",
        use_cpu=job["device"] == "cpu",
        save_strategy="no",
        disable_tqdm=True,
        dataloader_pin_memory=torch.cuda.is_available(),
    )
    collator = (
        hf.DataCollatorForTokenClassification if task == "ner" else hf.DataCollatorWithPadding
    )
    ordered = [example(f) for batch in random_batches(job["train"], settings, 0) for f in batch]
    trainer: Any = hf.Trainer(model, arguments, collator(tokenizer), ordered)
    return trainer.train, lambda features: trainer.predict(list(map(example, features)))


def now() -> float:
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter()


def peak_gib() -> float:
    if torch.cuda.is_available():
        return torch.cuda.max_memory_reserved() / 2**30
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def after_a_step(*_: object) -> None:
    if len(steps) + 1 == job["warm_up"]:
        # Jobs that share a GPU start their timed steps together.
        print(READY, flush=True)
        sys.stdin.readline()
    steps.append(now())


if __name__ == "__main__":
    side, path = sys.argv[1], Path(sys.argv[2])
    job, steps = json.loads(path.read_bytes()), list[float]()
    fit, predict = {"klueflow": klueflow_side, "trainer": trainer_side}[side](job)
    register_optimizer_step_post_hook(after_a_step)
    fit()
    predict(job["predict"][: job["settings"]["batch_size"]])
    start = now()
    predict(job["predict"])
    found = {
        "train_seconds": steps[-1] - steps[job["warm_up"] - 1],
        "predict_seconds": now() - start,
        "peak_gib": peak_gib(),
    }
    print(json.dumps(found))
