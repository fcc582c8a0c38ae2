"""Natural language inference."""

from klueflow.base.task_spec import POOLING, OfficialFile, TaskSpec

LABELS = ("entailment", "neutral", "contradiction")

SPEC = TaskSpec(
    splits={
        "train": OfficialFile(
            "klue-nli-v1.1/klue-nli-v1.1_train.json",
            "8d32e7e4ff97804a23f277fee8740f1341ac82e1c0c7b34f1be21952e4813996",
            rows=24_998,
        ),
        "dev": OfficialFile(
            "klue-nli-v1.1/klue-nli-v1.1_dev.json",
            "0699db82be17766b26e199864e6260443e17ec6e91d1870e876419e388f245b1",
            rows=3_000,
        ),
    },
    main_metric="accuracy",
    recipe={"learning_rate": 5e-5, "epochs": 5, "batch_size": 32, "warmup": 0.1, "max_length": 128},
    options=POOLING,
    group_by="premise",
    labels=LABELS,
    class_orders={"baseline": ("entailment", "contradiction", "neutral"), "hub": LABELS},
)
