"""Topic classification of news headlines."""

from klueflow.base.task_spec import POOLING, OfficialFile, TaskSpec

LABELS = ("IT과학", "경제", "사회", "생활문화", "세계", "스포츠", "정치")

SPEC = TaskSpec(
    splits={
        "train": OfficialFile(
            "ynat-v1.1/ynat-v1.1_train.json",
            "e1ceadbcfc654bfbd241ac8170fe825ceeb6e7c0686f05181befeaef778d0031",
            rows=45_678,
        ),
        "dev": OfficialFile(
            "ynat-v1.1/ynat-v1.1_dev.json",
            "608c7cab523aea7c3bab25c5dd4adba2458d4cae77322c523617ed3c4712433b",
            rows=9_107,
        ),
    },
    main_metric="macro_f1",
    recipe={"learning_rate": 5e-5, "epochs": 4, "batch_size": 32, "warmup": 0.1, "max_length": 128},
    options=POOLING,
    group_by="title",
    labels=LABELS,
    class_orders={
        "baseline": ("정치", "경제", "사회", "생활문화", "세계", "IT과학", "스포츠"),
        "hub": LABELS,
    },
)
