"""The keys of params.yaml, with their types and defaults."""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, create_model

from klueflow.tasks.spec import load_spec

Rate = Annotated[float, Field(gt=0)]
Share = Annotated[float, Field(ge=0, lt=1)]
# Checked against each task's own settings once the layers are merged.
Overrides = dict[str, Any] | None


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class DataSource(Section):
    source: str = "sample"
    # Another address for the GitHub files, or another repository for the Hub's.
    mirror: str | None = None


class Pretrained(Section):
    source: str
    revision: str | None = None


class Model(Section):
    checkpoint: Pretrained
    tokenizer: Pretrained | None = None
    defaults: Overrides = None
    tasks: dict[str, Overrides] | None = None
    memory_mb: PositiveInt = 4000


class Params(Section):
    seeds: Annotated[list[Annotated[int, Field(ge=0, lt=2**32)]], Field(min_length=1)]
    data: DataSource = DataSource()
    defaults: Overrides = None
    tasks: Annotated[dict[str, Overrides], Field(min_length=1)]
    models: Annotated[dict[str, Model], Field(min_length=1)]


class TaskSettings(Section):
    """Those without a default here get it from the task's recipe."""

    epochs: PositiveInt
    learning_rate: Rate
    batch_size: PositiveInt
    warmup: Annotated[float, Field(ge=0, le=1)]
    max_length: Annotated[int, Field(ge=16)]
    head_learning_rate: Rate | None = 2e-3
    weight_decay: Annotated[float, Field(ge=0)] = 0.0
    max_grad_norm: Rate = 1.0
    dropout: Share | None = None
    max_train: PositiveInt | None = None
    max_eval: PositiveInt | None = None
    select: Literal["last", "holdout", "dev"] = "last"
    holdout_share: Annotated[float, Field(gt=0, lt=1)] = 0.05
    checks_per_epoch: PositiveInt = 1
    threads: PositiveInt = 1
    precision: Literal["fp32", "bf16"] = "fp32"
    micro_batch_tokens: PositiveInt = 2048


@cache
def task_settings_model(task: str) -> type[TaskSettings]:
    options: dict[str, Any] = dict(load_spec(task).options)
    return create_model(task, __base__=TaskSettings, **options)
