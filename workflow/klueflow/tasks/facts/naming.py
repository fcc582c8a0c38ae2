"""The names and the notes that the stages, the commands and the record of facts share."""

METRICS = (
    *("f1", "precision", "recall", "parse_rate"),
    *("abstention_rate", "invented_triples", "ungrounded_triples"),
)
PAIR_GIVEN_NOTE = "Pair-given: each note names its entity pair, so this is not open extraction."
PIN_NOTES = {
    "no": "Not pinned: a server's bare model name does not say which weights answered.",
    "declared": "The model's digest is as declared; the server was not checked against it.",
}


def answer_file(seed: int | None) -> str:
    return "records.jsonl" if seed is None else f"{seed}.jsonl"


def score_folder(model: str, seed: int | None) -> str:
    """Inside the corpus's folder of scores."""
    return model if seed is None else f"{model}/{seed}"
