from klueflow.systems.classifier.uses import SpanUse

USE = SpanUse(may_abstain=False)
