from klueflow.record.runs import PAIR, Keys

# `ask` runs none of the task's code, so that only other prompts can make it ask again.
STAGES = {"prompts": Keys(PAIR, ("spec", "data", "prompt")), "ask": Keys(PAIR)}
