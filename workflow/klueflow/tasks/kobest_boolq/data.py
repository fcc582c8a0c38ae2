from klueflow.tasks.choice.data import of_two_labels
from klueflow.tasks.kobest_boolq.spec import SPEC

CONTRACT = of_two_labels({"paragraph": (), "question": ()}, SPEC.labels)
