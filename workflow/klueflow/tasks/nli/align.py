from klueflow.tasks.nli.spec import LABELS
from klueflow.tokenization.aligner import LabelAligner


class NliAligner(LabelAligner):
    labels = LABELS
    text_columns = ("premise", "hypothesis")


ALIGNER = NliAligner
