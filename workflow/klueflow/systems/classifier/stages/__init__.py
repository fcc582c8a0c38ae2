from klueflow.record.runs import PAIR, Keys

# An export runs its task's aligner and head.
STAGES = {"classify": Keys(PAIR, ("spec", "classifier", "align", "head"))}
