from klueflow.record.runs import MODEL, PAIR, RUN, SCORING, Keys

STAGES = {
    "tokenizer": Keys(MODEL),
    "checkpoint": Keys(MODEL),
    "search": Keys(PAIR, (*SCORING, "align", "head", "analysis")),
    "align": Keys(PAIR, ("spec", "align")),
    "align_eval": Keys(PAIR, ("spec", "align")),
    "alignment_report": Keys(PAIR, SCORING),
    "finetune": Keys(RUN, ("head",)),
    "predict": Keys(RUN, ("spec", "align", "head")),
    "score": Keys(RUN, SCORING),
}
