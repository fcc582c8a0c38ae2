"""The settings that download and validate a task's sets, for the training and evaluation sides."""

from klueflow.base.errors import InputError
from klueflow.base.files import Record
from klueflow.base.task_spec import load_spec
from klueflow.settings.decisions import read_decisions
from klueflow.settings.input_files import ON_DISK, InputFiles
from klueflow.settings.params import data_key, task_data
from klueflow.settings.schema import DataFile, Params, SpacingSet, eval_set_kind
from klueflow.settings.sources import pin_data, pin_file, under_key


class TaskSets:
    def __init__(self, params: Params, task: str, inputs: InputFiles = ON_DISK) -> None:
        self.inputs = inputs
        self.task, self.data, self.key = task, task_data(params, task), data_key(params, task)
        extra = {
            n: eval_set_kind(s or {}).model_validate(s) for n, s in self.data.eval_sets.items()
        }
        self.spacing = {name: s for name, s in extra.items() if isinstance(s, SpacingSet)}
        # None stands for the source's own split.
        self.files: dict[str, DataFile | None] = {"train": self.data.train, "dev": self.data.dev}
        self.files |= {name: s for name, s in extra.items() if isinstance(s, DataFile)}
        self.decisions: dict[str, list[Record]] = {}
        self.decided_in: Record | None = None
        if self.data.decisions:
            with under_key("decisions"):
                self.decisions = read_decisions(self.data.decisions, task, self.files, inputs)
                path = inputs.local(self.data.decisions.source, "file")
            self.decided_in = {"path": path.as_posix(), "sha256": inputs.sha256(path)}

    @property
    def evaluated(self) -> list[str]:
        return [name for name in self.files if name != "train"]

    def origin_of(self, name: str) -> str:
        """The set whose file its rows come from."""
        return "dev" if name in self.spacing else name

    def is_private(self, name: str) -> bool:
        file = self.files[self.origin_of(name)]
        return self.data.private or bool(file and file.private)

    def require_scored(self, key: str, name: str) -> None:
        with_gold = [n for n in self.evaluated if getattr(self.files[n], "labelled", True)]
        if name not in (scored := [*with_gold, *self.spacing]):
            with under_key(key):
                raise InputError(f"{name!r} is not among the labelled sets: {', '.join(scored)}")

    def download(self, names: list[str]) -> Record:
        own = {}
        for name in names:
            if file := self.files[name]:
                file = file.model_copy(update={"private": file.private or self.data.private})
                key = name if name in ("train", "dev") else f"eval_sets.{name}"
                own[name] = pin_file(f"tasks.{self.task}.data.{key}", file, self.inputs)
        splits = [name for name in names if name not in own]
        return pin_data(self.key, self.data, self.task, splits, files=self.inputs) | {"own": own}

    def validate(self, names: list[str], with_derived: bool = False) -> Record:
        derived = self.spacing if with_derived else {}
        return {
            "labels": self.data.labels,
            "sets": {name: self._given(name) for name in names},
            "spacing": {n: {"rate": s.spacing_errors, "seed": s.seed} for n, s in derived.items()},
        }

    def _given(self, name: str) -> Record:
        file, decisions = self.files[name], self.decisions.get(name, [])
        private = self.is_private(name)
        # Without a label set, an answer given as JSON is text, and git holds these settings.
        answers = [d["id"] for d in decisions if (d["label"] or "").startswith("{")]
        if private and answers and not load_spec(self.task).labels:
            raise InputError(
                f"relabelling {answers[0]} would put text of the private set {name} into git. "
                "Correct the row in its file instead."
            )
        reading = file.model_dump(exclude={"source", "private"}) if file else {}
        return {"reading": reading, "private": private, "decisions": decisions}

    def decided_ids(self) -> dict[str, list[str]]:
        return {name: [d["id"] for d in listed] for name, listed in self.decisions.items()}
