"""A word is its first and last token. The text comes from the word rows, not from the header."""

from itertools import accumulate, pairwise

import numpy as np

from klueflow.base.files import Record
from klueflow.base.shapes import Line
from klueflow.systems.encoder.tokenization.aligner import Aligner, confidence
from klueflow.systems.encoder.tokenization.offsets import OffsetTokenizer, Span
from klueflow.systems.encoder.tokenization.windows import cover_whole
from klueflow.tasks.dp.spec import POS_TAGS, is_tree


def best_tree(scores: np.ndarray) -> list[int]:
    """The heads of the best tree, where scores[word - 1, head] rates one arc."""
    greedy: list[int] = scores.argmax(1).tolist()
    if is_tree(greedy):
        return greedy

    import networkx as nx

    words = range(1, len(scores) + 1)
    # Costlier than any gain elsewhere, so the best arborescence uses the root only once.
    root_cost = float(np.ptp(scores)) * len(scores) + 1
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(
        (head, word, (root_cost if head == 0 else 0) + float(scores.max() - scores[word - 1, head]))
        for word in words
        for head in (0, *words)
        if head != word
    )
    heads = {word: head for head, word in nx.minimum_spanning_arborescence(graph).edges}
    return [heads[word] for word in words]


class DpAligner(Aligner):
    @classmethod
    def build_vocabulary(cls, train_rows: list[Record], settings: Record) -> Record:
        pos_tags = ["", *POS_TAGS] if settings["gold_pos"] else []
        return {"labels": list(settings["labels"]), "pos_tags": pos_tags}

    @classmethod
    def texts(cls, row: Record) -> list[str]:
        return [row.get("respaced") or " ".join(row["words"])]

    def gold_spans(self, row: Record) -> list[Span]:
        """Words are found by counting characters, so that the text's spacing may be wrong."""
        places = [i for i, character in enumerate(self.texts(row)[0]) if character != " "]
        bounds = [0, *accumulate(len(word.replace(" ", "")) for word in row["words"])]
        return [(places[start], places[end - 1] + 1) for start, end in pairwise(bounds)]

    def encode(self, row: Record, tokenizer: OffsetTokenizer) -> Record:
        tokens = tokenizer.split(self.texts(row)[0])
        feature, positions = cover_whole(tokenizer, tokens, self.settings["max_length"])
        edges = [tokens.covering(*span) for span in self.gold_spans(row)]
        feature["first_tokens"] = [positions[first] for first, _ in edges]
        feature["last_tokens"] = [positions[last] for _, last in edges]
        if known := self.vocabulary["pos_tags"]:
            last_tags = [tags.split("+")[-1] for tags in row["pos"]]
            feature["pos"] = [known.index(tag) if tag in known else 0 for tag in last_tags]
        return feature

    def targets(self, row: Record, feature: Record) -> Record:
        return {
            "heads": row["heads"],
            "labels": [self.vocabulary["labels"].index(label) for label in row["labels"]],
        }

    def ideal_output(self, feature: Record, targets: Record) -> Record:
        candidates = len(targets["heads"]) + 1
        return {
            "arcs": np.eye(candidates)[targets["heads"]],
            "labels": np.repeat(np.array(targets["labels"])[:, None], candidates, axis=1),
        }

    def decode(self, feature: Record, output: Record) -> Record:
        heads = best_tree(output["arcs"])
        names = self.vocabulary["labels"]
        labels = [names[output["labels"][word, head]] for word, head in enumerate(heads)]
        return {"prediction": {"heads": heads, "labels": labels}}

    def explain(self, feature: Record, output: Record, line: Line) -> Record:
        """A tree is as sure as its least sure arc, with that arc's label."""
        heads = line["prediction"]["heads"]
        return confidence((output["arcs"] + output["label_scores"])[range(len(heads)), heads].min())


ALIGNER = DpAligner
