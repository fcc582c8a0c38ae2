from klueflow.files import Record
from klueflow.tasks.mrc.align import MrcAligner


class KorquadAligner(MrcAligner):
    def abstains(self, output: Record) -> bool:
        return False


ALIGNER = KorquadAligner
