from klueflow.tasks.ynat.spec import LABELS
from klueflow.tokenization.aligner import LabelAligner


class YnatAligner(LabelAligner):
    labels = LABELS
    text_columns = ("title",)


ALIGNER = YnatAligner
