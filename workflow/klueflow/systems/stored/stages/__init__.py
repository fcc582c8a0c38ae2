from klueflow.record.runs import PAIR, SCORING, Keys

# By pair and not by seed, since it has as many runs as files, whatever `seeds` lists.
STAGES = {"answers": Keys(PAIR, (*SCORING, "data")), "score_answers": Keys(PAIR, SCORING)}
