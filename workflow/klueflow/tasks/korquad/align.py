from klueflow.base.files import Record
from klueflow.tasks.mrc.align import MrcAligner


class KorquadAligner(MrcAligner):
    def abstains(self, output: Record, span_log_probability: float) -> bool:
        return False


ALIGNER = KorquadAligner
