from klueflow.tasks.choice.metrics import KobestScorer

SCORER = KobestScorer
