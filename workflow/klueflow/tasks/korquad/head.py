from klueflow.tasks.mrc.head import MrcHead

HEAD = MrcHead
