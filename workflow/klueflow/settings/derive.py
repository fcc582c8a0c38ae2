"""One canonical file for each consumer of params.yaml, holding only what that stage uses."""

from dataclasses import asdict
from pathlib import Path

from klueflow.files import Record, document_text, md5, value_sha256
from klueflow.settings.data_sets import TaskSets
from klueflow.settings.generated import generated_entries, generated_settings
from klueflow.settings.input_files import ON_DISK, InputFiles
from klueflow.settings.params import task_settings
from klueflow.settings.schema import Params
from klueflow.settings.sources import pin_checkpoint, pin_corpus, pin_tokenizer
from klueflow.tasks.spec import KLUE, load_spec

# The workspace's copy, which is the one that runs.
PACKAGE = Path("workflow/klueflow")
RUNTIME_KEYS = ("threads", "precision", "deterministic", "micro_batch_tokens")
TRAINING_KEYS = (
    *("epochs", "learning_rate", "head_learning_rate", "batch_size", "warmup", "weight_decay"),
    *("max_grad_norm", "dropout", "max_length", "select", "checks_per_epoch"),
    *RUNTIME_KEYS,
)
SUMMARY_KEYS = ("select", "gold_pos")
# Files beside the code that selects a checkpoint, which it never imports.
NOT_IN_SELECTION = {
    *("data.py", "analysis.py", "predictions.py"),
    *("sampling.py", "task_tokenizer.py", "trainer.py"),
}
# The files of a task that each stage runs.
TASK_PARTS = {
    **dict.fromkeys(["download", "download_eval"], ("spec",)),
    **dict.fromkeys(["validate", "validate_eval", "quality"], ("spec", "data")),
    **dict.fromkeys(["align", "align_eval"], ("spec", "align")),
    **dict.fromkeys(["alignment_report", "score"], ("spec", "metrics")),
    "statistics": ("spec", "metrics", "analysis"),
    "finetune": ("head",),
    "predict": ("spec", "align", "head"),
}


def derive_settings(params: Params, inputs: InputFiles = ON_DISK) -> dict[str, str]:
    """The text of each file, by its path inside the settings folder."""
    files: dict[str, Record] = {}
    for name, sources in params.models.items():
        key = f"models.{name}"
        files[f"checkpoint/{name}"] = pin_checkpoint(
            f"{key}.checkpoint", sources.checkpoint, inputs
        )
        files[f"tokenizer/{name}"] = pin_tokenizer(f"{key}.tokenizer", sources, inputs)
    corpora = {name: pin_corpus(f"corpora.{name}", c, inputs) for name, c in params.corpora.items()}
    runs, decisions = [], dict[str, Record]()
    for task in params.tasks:
        by_model = {model: task_settings(params, task, model) for model in params.models}
        # Training gets its own copy of dev when it selects on it, and otherwise never sees it.
        sees_dev = any(settings["select"] == "dev" for settings in by_model.values())
        sets, trained_on = TaskSets(params, task, inputs), ["train", "dev"][: 1 + sees_dev]
        decisions |= {task: sets.decided_in} if sets.decided_in else {}
        own = {
            f"download/{task}": sets.download(trained_on),
            f"download_eval/{task}": sets.download(sets.evaluated),
            f"validate/{task}": sets.validate(trained_on),
            f"validate_eval/{task}": sets.validate(sets.evaluated, with_derived=True),
            f"statistics/{task}": {"models": list(params.models), "seeds": sorted(params.seeds)},
            f"quality/{task}": {"corpora": corpora, "decided": sets.decided_ids()},
        }
        for model, settings in by_model.items():
            checked = _overlap_sources(params, model)
            stages = _by_stage(task, settings, inputs) | {
                "score": {"overlap_with": checked["overlap_with"]}
            }
            if params.models[model].checkpoint.trust_code:
                stages["finetune"]["trust_code"] = stages["predict"]["trust_code"] = True
            own |= {f"{stage}/{task}/{model}": content for stage, content in stages.items()}
            shown = {key: settings[key] for key in SUMMARY_KEYS if key in settings}
            runs.append(
                {
                    "task": task,
                    "model": model,
                    "in_klue": load_spec(task).release == KLUE,
                    "main_metric": load_spec(task).main_metric,
                    **shown,
                    **checked,
                }
            )
        files |= {
            name: content | _borrowed_code(task, name, inputs) for name, content in own.items()
        }
    composite = params.composite and params.composite.model_dump()
    files["summary"] = {"runs": runs, "seeds": sorted(params.seeds), "composite": composite}
    files["summary"]["generated"] = list(map(asdict, generated_entries(params)))
    files |= generated_settings(params, inputs)
    # dvc.lock hashes whole folders of code. This tells an auditor which file in one changed.
    modules = [PACKAGE / name for name in inputs.names(PACKAGE) if name.endswith(".py")]
    files["code"] = {"md5": {path.as_posix(): md5(inputs.read(path)) for path in modules}}
    # No stage reads this. It tells, from git alone, whether local files changed after the run.
    imports = {path: found._asdict() for path, found in inputs.imports().items()}
    files["local"] = {"imports": imports, "own": decisions}
    return {f"{name}.json": document_text(content) for name, content in files.items()}


def _overlap_sources(params: Params, model: str) -> Record:
    """A corpus that is some model's pretraining data says nothing about the others."""
    corpora = params.corpora.items()
    pretraining = [name for name, corpus in corpora if model in corpus.pretraining_of]
    general = [name for name, corpus in corpora if not corpus.pretraining_of]
    return {
        "overlap_with": ["train", *sorted(general + pretraining)],
        "pretraining": sorted(pretraining),
    }


def _borrowed_code(task: str, settings_name: str, inputs: InputFiles) -> Record:
    """dvc.yaml tracks a task's own files. Those of a task that it builds on are hashed here."""
    if not (base := load_spec(task).builds_on):
        return {}
    paths = [
        PACKAGE / "tasks" / base / f"{part}.py" for part in TASK_PARTS[settings_name.split("/")[0]]
    ]
    return {"borrowed_code": {path.as_posix(): inputs.sha256(path) for path in paths}}


def _by_stage(task: str, settings: Record, inputs: InputFiles) -> dict[str, Record]:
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
            "code": _selection_code_hash(task, inputs),
        }
    else:
        # Unused, so changing it must not retrain.
        training["checks_per_epoch"] = 1
    return {
        "align": encoding
        | picked("max_length", "max_train", "select", "holdout_share", "max_unknown_share"),
        "align_eval": options | picked("max_length", "max_eval"),
        "alignment_report": {},
        "finetune": training,
        "predict": decoding | picked(*RUNTIME_KEYS),
    }


def _selection_code_hash(task: str, inputs: InputFiles) -> str:
    return value_sha256(
        {name: inputs.sha256(PACKAGE / name) for name in selection_code(task, inputs)}
    )


def selection_code(task: str, inputs: InputFiles = ON_DISK) -> list[str]:
    """Only a run that selects a checkpoint decodes and scores, so only it depends on that code."""
    tasks = [f"tasks/{name}" for name in (task, load_spec(task).builds_on) if name]
    return ["hangul.py", "names.py", "tasks/spec.py"] + [
        f"{folder}/{name}"
        for folder in ("scoring", "tokenization", *tasks)
        for name in inputs.names(PACKAGE / folder)
        if name.endswith(".py") and name not in NOT_IN_SELECTION
    ]
