from klueflow.base.files import Record
from klueflow.systems.encoder.tokenization.aligner import Aligner
from klueflow.systems.encoder.tokenization.offsets import OffsetTokenizer
from klueflow.systems.encoder.tokenization.windows import cut_to_fit


class StsAligner(Aligner):
    text_columns = ("sentence1", "sentence2")

    @classmethod
    def build_vocabulary(cls, train_rows: list[Record], settings: Record) -> Record:
        return {"pooling": settings["pooling"]}

    def encode(self, row: Record, tokenizer: OffsetTokenizer) -> Record:
        return cut_to_fit(tokenizer, self.texts(row), self.settings["max_length"])

    def targets(self, row: Record, feature: Record) -> Record:
        return {"similarity": row["label"]}

    def ideal_output(self, feature: Record, targets: Record) -> Record:
        return targets

    def decode(self, feature: Record, output: Record) -> Record:
        return {"prediction": float(output["similarity"])}


ALIGNER = StsAligner
