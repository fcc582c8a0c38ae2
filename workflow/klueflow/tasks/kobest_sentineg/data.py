from klueflow.tasks.choice.data import of_two_labels
from klueflow.tasks.kobest_sentineg.spec import SPEC

CONTRACT = of_two_labels({"sentence": ()}, SPEC.labels)
