from klueflow.training.head import LabelHead

HEAD = LabelHead
