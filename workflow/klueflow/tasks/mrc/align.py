"""A passage becomes overlapping windows, each after the question. One softmax spans them all."""

import random

import numpy as np

from klueflow.base.files import Record
from klueflow.base.shapes import Line
from klueflow.systems.encoder.tokenization.aligner import Aligner, confidence
from klueflow.systems.encoder.tokenization.offsets import (
    OffsetTokenizer,
    Span,
    Tokens,
    encoder_input,
)
from klueflow.systems.encoder.tokenization.windows import sliding_ranges

OUTSIDE_PASSAGE = (-1, -1)


def answer_spans(row: Record) -> list[Span]:
    spans = []
    for text, start in zip(row["answers"], row["answer_starts"], strict=True):
        first = start + len(text) - len(text.lstrip())
        spans.append((first, first + len(text.strip())))
    return spans


def echoes_question(tokens: Tokens, span: Span, question: str) -> bool:
    """Whether a character pair that touches the token also occurs in the question."""
    pairs = (tokens.text[i : i + 2] for i in range(max(span[0] - 1, 0), span[1]))
    return any(len(pair) == 2 and pair.isalnum() and pair in question for pair in pairs)


class MrcAligner(Aligner):
    text_columns = ("context", "question")

    @classmethod
    def build_vocabulary(cls, train_rows: list[Record], settings: Record) -> Record:
        return {}

    def gold_spans(self, row: Record) -> list[Span]:
        return answer_spans(row)

    def encode(self, row: Record, tokenizer: OffsetTokenizer) -> Record:
        return self._encode(row, tokenizer, max_windows=None)

    def encode_for_training(self, row: Record, tokenizer: OffsetTokenizer) -> Record:
        feature = self._encode(row, tokenizer, self.settings["max_train_windows"])
        return feature | self.targets(row, feature)

    def _encode(self, row: Record, tokenizer: OffsetTokenizer, max_windows: int | None) -> Record:
        room = tokenizer.room(self.settings["max_length"], segments=2)
        whole_question = tokenizer.split(row["question"]).ids
        question = whole_question[: min(self.settings["max_question_length"], room // 2)]
        passage = tokenizer.split(row["context"])
        room -= len(question)
        ranges = sliding_ranges(len(passage), room, min(self.settings["stride"], room // 2))
        if max_windows:
            ranges = self._around_answer(row, passage, ranges, max_windows)

        windows, spans = [], []
        for start, end in ranges:
            window = tokenizer.window(question, passage.ids[start:end])
            placed = [OUTSIDE_PASSAGE] * len(window.ids)
            placed[window.starts[1] : window.starts[1] + end - start] = passage.spans[start:end]
            windows.append(window)
            spans += placed
        return encoder_input(windows, cut=len(question) < len(whole_question)) | {
            "context": row["context"],
            "span_starts": [start for start, _ in spans],
            "span_ends": [end for _, end in spans],
            "in_passage": [start < end for start, end in spans],
            "echoes": [echoes_question(passage, span, row["question"]) for span in spans],
        }

    @staticmethod
    def _around_answer(row: Record, passage: Tokens, ranges: list[Span], count: int) -> list[Span]:
        """A window that holds the answer, and others at random."""
        shuffled = random.Random(row["id"]).sample(ranges, len(ranges))
        answers = [passage.covering(*span) for span in answer_spans(row)]
        shuffled.sort(key=lambda r: not any(r[0] <= a and b < r[1] for a, b in answers))
        return sorted(shuffled[:count])

    def targets(self, row: Record, feature: Record) -> Record:
        """Every place where a whole gold answer lies. There is none if no window holds one."""
        starts, ends = np.array(feature["span_starts"]), np.array(feature["span_ends"])
        found, before = [], 0
        for window in feature["input_ids"]:
            inside = before + np.flatnonzero(feature["in_passage"][before : before + len(window)])
            before += len(window)
            for start, end in answer_spans(row):
                hits = inside[(starts[inside] < end) & (ends[inside] > start)]
                if len(hits) and starts[inside[0]] <= start and end <= ends[inside[-1]]:
                    exact = starts[hits[0]] == start and ends[hits[-1]] == end
                    found.append((not exact, int(hits[0]), int(hits[-1])))
        found.sort()
        return {
            "unanswerable": row["is_impossible"],
            "starts": [first for _, first, _ in found],
            "ends": [last for _, _, last in found],
        }

    def ideal_output(self, feature: Record, targets: Record) -> Record:
        starts, ends = np.zeros((2, len(feature["in_passage"])))
        starts[targets["starts"][:1]] = ends[targets["ends"][:1]] = 1
        return {"starts": starts, "ends": ends, "no_answer": -np.inf if starts.any() else np.inf}

    def abstains(self, output: Record, span_log_probability: float) -> bool:
        """At a threshold of 0: when "" is likelier to be right than this very span."""
        return bool(output["no_answer"] - span_log_probability > self.settings["null_threshold"])

    def answerable(self, output: Record) -> float:
        """The log probability that there is an answer."""
        return float(-np.logaddexp(0, output["no_answer"]))

    def decode(self, feature: Record, output: Record) -> Record:
        text, score = self._best_span(feature, output)
        return {"prediction": "" if not text or self.abstains(output, score) else text}

    def explain(self, feature: Record, output: Record, line: Line) -> Record:
        if not line["prediction"]:
            return confidence(-np.logaddexp(0, -output["no_answer"]))
        return confidence(self.answerable(output) + self._best_span(feature, output)[1])

    def _best_span(self, feature: Record, output: Record) -> tuple[str, float]:
        """Its text, and its log probability given that there is an answer."""
        if not any(feature["in_passage"]):
            return "", -np.inf
        starts = np.where(feature["in_passage"], output["starts"], -np.inf)
        ends = np.where(feature["in_passage"], output["ends"], -np.inf)
        lengths = [len(window) for window in feature["input_ids"]]
        window_of = np.repeat(np.arange(len(lengths)), lengths)
        firsts = np.arange(len(starts))[:, None]
        lasts = np.minimum(firsts + np.arange(self.settings["max_answer_length"]), len(starts) - 1)
        same_window = window_of[firsts] == window_of[lasts]
        scores = np.where(same_window, starts[firsts] + ends[lasts], -np.inf)
        if "widths" in output:
            scores += output["widths"].take(lasts - firsts, mode="clip")
        first, width = np.unravel_index(scores.argmax(), scores.shape)
        start, end = feature["span_starts"][first], feature["span_ends"][lasts[first, width]]
        return feature["context"][start:end], scores.max()


ALIGNER = MrcAligner
