"""The settings of an encoder's stages, each with only what that stage uses."""

from collections.abc import Iterator
from importlib.metadata import version

from klueflow.base.errors import InputError
from klueflow.base.files import Record, value_sha256
from klueflow.base.plugins import has_part
from klueflow.base.task_spec import load_spec
from klueflow.data.local import LOCAL_ROOT
from klueflow.pretrained.files import CODE_FILES, TOKENIZER_FILES, WEIGHT_FILES
from klueflow.settings.data_sets import TaskSets
from klueflow.settings.input_files import ON_DISK, WORKSPACE_CODE, InputFiles
from klueflow.settings.kind import Kind
from klueflow.settings.params import shared_problems, task_like, task_problems, task_settings
from klueflow.settings.section import Pretrained
from klueflow.settings.sources import pin_pretrained
from klueflow.systems.encoder.schema import Checkpoint, Model, TokenizerSource

RUNTIME_KEYS = ("threads", "precision", "deterministic", "micro_batch_tokens")
TRAINING_KEYS = (
    *("epochs", "learning_rate", "head_learning_rate", "batch_size", "warmup", "weight_decay"),
    *("max_grad_norm", "dropout", "max_length", "select", "checks_per_epoch"),
    *RUNTIME_KEYS,
)
SUMMARY_KEYS = ("select", "gold_pos")
# Files beside the code that selects a checkpoint, which it never imports.
NOT_IN_SELECTION = {
    *("data.py", "analysis.py", "predictions.py", "answers.py", "classifier.py", "prompt.py"),
    *("task_tokenizer.py", "trainer.py"),
}


class Encoder(Kind[Model]):
    key, schema = "checkpoint", Model

    def runs_on(self, sets: TaskSets) -> bool:
        return super().runs_on(sets) and has_part(sets.like, "head")

    def layers(self, task: str) -> list[Record | None]:
        return [self.given.defaults, (self.given.tasks or {}).get(task)]

    def problems(self) -> Iterator[str]:
        yield from shared_problems(self.given.defaults, f"models.{self.name}.defaults.")
        for task, layer in (self.given.tasks or {}).items():
            yield from task_problems(
                task_like(self.params, task), layer or {}, f"models.{self.name}.tasks.{task}"
            )

    def _merged(self, task: str) -> Record:
        return task_settings(self.params, task, self.name)

    def trained_on(self, task: str) -> list[str]:
        return ["train", "dev"] if self._merged(task)["select"] == "dev" else ["train"]

    def model_settings(self, inputs: InputFiles) -> dict[str, Record]:
        key = f"models.{self.name}"
        return {
            "checkpoint": pin_checkpoint(f"{key}.checkpoint", self.given.checkpoint, inputs),
            "tokenizer": pin_tokenizer(f"{key}.tokenizer", self.given, inputs),
        }

    def task_settings(self, sets: TaskSets, scoring: Record) -> dict[str, Record]:
        stages = _by_stage(sets.like, merged := self._merged(sets.task), sets.inputs)
        if sets.data.folds and merged["select"] == "dev":
            raise InputError(
                f"params.yaml: tasks.{sets.task}: with `folds`, dev is every row, so `select: dev` "
                "would choose by the rows trained on. Use holdout or last."
            )
        if self.given.checkpoint.trust_code:
            stages["finetune"]["trust_code"] = stages["predict"]["trust_code"] = True
        return stages | {"score": scoring}

    def entry(self, task: str) -> Record:
        return {key: value for key, value in self._merged(task).items() if key in SUMMARY_KEYS}


def pin_checkpoint(key: str, given: Checkpoint, files: InputFiles = ON_DISK) -> Record:
    code = [CODE_FILES] * given.trust_code
    pinned = pin_pretrained(key, given, WEIGHT_FILES, TOKENIZER_FILES, *code, files=files)
    if given.trust_code and pinned["revision"]:
        raise InputError(
            f"params.yaml: {key}.trust_code: is for a folder in {LOCAL_ROOT}/ alone. Download the "
            "model, read its code, and bring it in with `klueflow import`."
        )
    return pinned | ({"trust_code": True} if given.trust_code else {})


def pin_tokenizer(key: str, model: Model, files: InputFiles = ON_DISK) -> Record:
    given = model.tokenizer or TokenizerSource()
    if given.source:
        origin = Pretrained(source=given.source, revision=given.revision)
    else:
        own = model.checkpoint
        origin = Pretrained(source=own.source, revision=given.revision or own.revision)
    options = given.model_dump(exclude={"source", "revision"})
    if given.morphemes:
        options["morphemes"] = {name: version(name) for name in ("kiwipiepy", "kiwipiepy_model")}
    return pin_pretrained(key, origin, TOKENIZER_FILES, files=files) | {"options": options}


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
        {name: inputs.sha256(WORKSPACE_CODE / name) for name in selection_code(task, inputs)}
    )


def selection_code(task: str, inputs: InputFiles = ON_DISK) -> list[str]:
    """Only a run that selects a checkpoint decodes and scores, so only it depends on that code."""
    tasks = [f"tasks/{name}" for name in (task, load_spec(task).builds_on) if name]
    return ["base/hangul.py", "base/names.py", "base/task_spec.py"] + [
        f"{folder}/{name}"
        for folder in ("scoring", "systems/encoder/tokenization", *tasks)
        for name in inputs.names(WORKSPACE_CODE / folder)
        if name.endswith(".py") and name not in NOT_IN_SELECTION
    ]


KIND = Encoder
