from klueflow.systems.classifier.uses import LabelUse

USE = LabelUse(("premise", "hypothesis"))
