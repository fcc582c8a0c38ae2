from collections.abc import Callable
from pathlib import Path

import torch

from klueflow.base.files import Record, read_document, write_manifest, write_text
from klueflow.base.tables import read_facts, read_table
from klueflow.pretrained.runtime import Runtime
from klueflow.systems.encoder.training.encoder import Encoder
from klueflow.systems.encoder.training.loop import train
from klueflow.systems.encoder.training.model import TaskModel, used_token_ids
from klueflow.systems.encoder.training.resume import ResumePoint


def run(
    task: str,
    seed: int,
    settings: Path,
    aligned: Path,
    vocabulary: Path,
    checkpoint: Path,
    tokenizer: Path,
    out: Path,
    curve: Path,
    manifest: Path,
) -> None:
    options = read_document(settings)
    features = read_table(aligned / "train.parquet")
    inventories = read_document(vocabulary)
    runtime = Runtime.start(options)
    torch.manual_seed(seed)
    encoder = Encoder(
        checkpoint,
        tokenizer / "tokenizer.json",
        used_token_ids(features),
        options["dropout"],
        options.get("trust_code", False),
    )
    encoder.check_length(options["max_length"])
    model = TaskModel(task, encoder, inventories).to(runtime.device)
    selection = options.get("selection")
    judge = selection_judge(task, selection, aligned, inventories, runtime) if selection else None

    title = f"finetune {task} {checkpoint.name} seed {seed} on {runtime.device}"
    resume = ResumePoint.of_this_job(f"{task}-{checkpoint.name}-{seed}", runtime.describe())
    history = train(model, features, options, seed, runtime, judge, title, resume)

    model.save(out)
    points = (f"{step}\t{loss:.6g}\n" for step, loss in enumerate(history.losses, 1))
    write_text(curve, "step\tloss\n" + "".join(points))
    facts = {
        "seed": seed,
        "settings": options,
        "steps": len(history.losses),
        "kept_step": history.kept_step,
        "selection_scores": list(history.checks.items()),
        "moved_tokens": len(encoder.transplant.sources),
        "new_tokens": encoder.transplant.new_tokens,
        "environment": runtime.describe(),
    }
    write_manifest(manifest, [facts])


def selection_judge(
    task: str, selection: Record, aligned: Path, vocabulary: Record, runtime: Runtime
) -> Callable[[TaskModel], float | None]:
    # Imported here, since other runs must not depend on this code. Its hash is in the settings.
    from klueflow.scoring.scorer import load_scorer
    from klueflow.systems.encoder.tokenization.aligner import aligner_class

    aligner = aligner_class(task)(selection["decoding"], vocabulary)
    features = read_table(aligned / "selection.parquet")
    gold = read_table(aligned / "selection.gold.parquet")
    scorer = load_scorer(task, read_facts(aligned / "selection.gold.parquet")["labels"])

    def judge(model: TaskModel) -> float | None:
        predictions = aligner.decode_all(features, model.predict(features, runtime))
        return scorer.score(gold, predictions).metrics[selection["metric"]]

    return judge
