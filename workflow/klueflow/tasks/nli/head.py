from klueflow.systems.encoder.training.head import LabelHead

HEAD = LabelHead
