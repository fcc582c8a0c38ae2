"""One folder per task."""

from klueflow.base.plugins import task_names, task_part

__all__ = ["task_names", "task_part"]
