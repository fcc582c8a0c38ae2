"""The only code that touches the internals of DVC and Snakemake. Both are pinned for it."""
