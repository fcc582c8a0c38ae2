"""One canonical file for each consumer of params.yaml, holding only what that stage uses."""

from pathlib import Path

from klueflow.files import Record, document_text, file_sha256, value_sha256
from klueflow.settings.params import data_source, task_settings
from klueflow.settings.schema import Params
from klueflow.settings.sources import pin_data, pin_pretrained
from klueflow.sources.pretrained import TOKENIZER_FILES, WEIGHT_FILES
from klueflow.tasks.spec import load_spec

# The workspace's copy, which is the one that runs.
PACKAGE = Path("workflow/klueflow")
RUNTIME_KEYS = ("threads", "precision", "micro_batch_tokens")
TRAINING_KEYS = (
    *("epochs", "learning_rate", "head_learning_rate", "batch_size", "warmup", "weight_decay"),
    *("max_grad_norm", "dropout", "max_length", "select", "checks_per_epoch"),
    *RUNTIME_KEYS,
)
SUMMARY_KEYS = ("select", "gold_pos")


def derive_settings(params: Params) -> dict[str, str]:
    """The text of each file, by its path inside the settings folder."""
    files: dict[str, Record] = {}
    for name, sources in params.models.items():
        key = f"models.{name}"
        files[f"checkpoint/{name}"] = pin_pretrained(
            f"{key}.checkpoint", sources.checkpoint, WEIGHT_FILES, TOKENIZER_FILES
        )
        files[f"tokenizer/{name}"] = pin_pretrained(
            f"{key}.tokenizer", sources.tokenizer or sources.checkpoint, TOKENIZER_FILES
        )
    runs = []
    for task in params.tasks:
        by_model = {model: task_settings(params, task, model) for model in params.models}
        # Training gets its own copy of dev when it selects on it, and otherwise never sees it.
        sees_dev = any(settings["select"] == "dev" for settings in by_model.values())
        source = data_source(params, task)
        files[f"download/{task}"] = pin_data(*source, task, ["train", "dev"][: 1 + sees_dev])
        files[f"download_eval/{task}"] = pin_data(*source, task, ["dev"])
        for model, settings in by_model.items():
            files |= {f"{s}/{task}/{model}": own for s, own in _by_stage(task, settings).items()}
            shown = {key: settings[key] for key in SUMMARY_KEYS if key in settings}
            runs.append({"task": task, "model": model, **shown})
    files["summary"] = {"runs": runs, "seeds": sorted(params.seeds)}
    return {f"{name}.json": document_text(content) for name, content in files.items()}


def _by_stage(task: str, settings: Record) -> dict[str, Record]:
    def picked(*keys: str) -> Record:
        return {key: settings[key] for key in keys}

    spec = load_spec(task)
    options = picked(*spec.options)
    decoding = picked(*spec.decoding_options)
    encoding = {key: value for key, value in options.items() if key not in decoding}
    training = picked(*TRAINING_KEYS)
    if settings["select"] != "last":
        training["selection"] = {
            "metric": spec.main_metric,
            "decoding": decoding,
            "code": _selection_code_hash(task),
        }
    else:
        # Unused, so changing it must not retrain.
        training["checks_per_epoch"] = 1
    return {
        "align": encoding | picked("max_length", "max_train", "select", "holdout_share"),
        "align_eval": options | picked("max_length", "max_eval"),
        "finetune": training,
        "predict": decoding | picked(*RUNTIME_KEYS),
    }


def _selection_code_hash(task: str) -> str:
    """Only a run that selects a checkpoint decodes and scores, so only it depends on that code."""
    folders = (PACKAGE / "scoring", PACKAGE / "tokenization", PACKAGE / "tasks" / task)
    paths = [path for folder in folders for path in folder.glob("*.py") if path.name != "data.py"]
    paths.append(PACKAGE / "hangul.py")
    return value_sha256({p.relative_to(PACKAGE).as_posix(): file_sha256(p) for p in paths})
