"""KorQuAD 1.0, by LG CNS: reading comprehension in which every question has an answer."""

from dataclasses import replace

from klueflow.base.task_spec import OfficialFile, Release
from klueflow.tasks.mrc.spec import SPEC as MRC

SPEC = replace(
    MRC,
    builds_on="mrc",
    other_metrics=("f1",),
    release=Release(
        "korquad-v1.0",
        "CC BY-ND 2.0 KR",
        "korquad/korquad.github.io",
        "61d7d6682948375dd8f06ef27e788fd19982af38",
        "dataset",
    ),
    splits={
        "train": OfficialFile("KorQuAD_v1.0_train.json", sha256=None),
        "dev": OfficialFile(
            "KorQuAD_v1.0_dev.json",
            "25ffeb51e6c51ec02c071b60a10188e10005c144110f0d876b26079d80a35bdf",
            rows=5_774,
        ),
    },
    options={name: option for name, option in MRC.options.items() if name != "null_threshold"},
    decoding_options=("max_answer_length",),
)
