"""The only code that touches the internals of DVC and Snakemake. Both are pinned for it."""

from klueflow.machine.system import require_unix

require_unix()
