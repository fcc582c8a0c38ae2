from klueflow.base.files import Record
from klueflow.tasks.mrc.align import MrcAligner


class KorquadAligner(MrcAligner):
    def abstains(self, output: Record, span_log_probability: float) -> bool:
        return False

    def answerable(self, output: Record) -> float:
        return 0.0


ALIGNER = KorquadAligner
