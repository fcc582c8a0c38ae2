from klueflow.systems.encoder.tokenization.aligner import LabelAligner


class NliAligner(LabelAligner):
    text_columns = ("premise", "hypothesis")


ALIGNER = NliAligner
