"""Reading comprehension, with unanswerable questions."""

from typing import Annotated

from annotated_types import Ge

from klueflow.base.task_spec import OfficialFile, TaskSpec

SPEC = TaskSpec(
    splits={
        "train": OfficialFile(
            "klue-mrc-v1.1/klue-mrc-v1.1_train.json",
            "c52c7b82a6015c09ea8be1fea49c912e73012d8b44d3653256d91c65d519c3df",
            rows=17_554,
        ),
        "dev": OfficialFile(
            "klue-mrc-v1.1/klue-mrc-v1.1_dev.json",
            "b31bb073e47cdeb19f2f1bae03d916ecabf945140334c75842d6994f700d4f47",
            rows=5_841,
        ),
    },
    main_metric="exact_match",
    other_metrics=("rouge_w",),
    recipe={"learning_rate": 3e-5, "epochs": 5, "batch_size": 16, "warmup": 0.0, "max_length": 510},
    group_by="context",
    options={
        "stride": (Annotated[int, Ge(0)], 128),
        "max_question_length": (Annotated[int, Ge(1)], 64),
        "max_answer_length": (Annotated[int, Ge(1)], 30),
        "null_threshold": (float, 0.0),
        "max_train_windows": (Annotated[int, Ge(1)] | None, None),
    },
    decoding_options=("max_answer_length", "null_threshold"),
)
