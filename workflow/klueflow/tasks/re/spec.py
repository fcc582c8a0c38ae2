"""The relation between two entities in a sentence."""

from klueflow.base.task_spec import OfficialFile, TaskSpec

LABELS = (
    "no_relation", "org:dissolved", "org:founded", "org:place_of_headquarters",
    "org:alternate_names", "org:member_of", "org:members", "org:political/religious_affiliation",
    "org:product", "org:founded_by", "org:top_members/employees",
    "org:number_of_employees/members", "per:date_of_birth", "per:date_of_death",
    "per:place_of_birth", "per:place_of_death", "per:place_of_residence", "per:origin",
    "per:employee_of", "per:schools_attended", "per:alternate_names", "per:parents",
    "per:children", "per:siblings", "per:spouse", "per:other_family", "per:colleagues",
    "per:product", "per:religion", "per:title",
)  # fmt: skip
ENTITY_TYPES = ("PER", "ORG", "LOC", "DAT", "POH", "NOH")

SPEC = TaskSpec(
    splits={
        "train": OfficialFile(
            "klue-re-v1.1/klue-re-v1.1_train.json",
            "10101fa3059b340f9971286dd5639daccb5889324182aed31679f038bca05bc4",
            rows=32_470,
        ),
        "dev": OfficialFile(
            "klue-re-v1.1/klue-re-v1.1_dev.json",
            "d150873430e592a5c569d35b20d88fbbbfba751dae0ffa4d8cbfb6b7321dea14",
            rows=7_765,
        ),
    },
    main_metric="micro_f1",
    other_metrics=("auprc",),
    recipe={"learning_rate": 5e-5, "epochs": 3, "batch_size": 32, "warmup": 0.1, "max_length": 256},
    group_by="sentence",
    labels=LABELS,
    # Both follow relation_list.json.
    class_orders={"baseline": LABELS, "hub": LABELS},
)
