from klueflow.tasks.choice.metrics import SubjectScorer

SCORER = SubjectScorer
