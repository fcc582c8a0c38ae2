from klueflow.systems.classifier.uses import LabelUse

USE = LabelUse(("title",))
