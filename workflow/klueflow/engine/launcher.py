"""The command line behind dvc.yaml and the Snakemake rules."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import get_type_hints

from klueflow.errors import KlueflowError


def call_stage(stage: str, arguments: list[str]) -> None:
    """Calls `klueflow.stages.<stage>.run` with `name=value` arguments, typed as it declares."""
    function = import_module(f"klueflow.stages.{stage}").run
    types = get_type_hints(function)
    pairs = (argument.split("=", 1) for argument in arguments)
    function(**{name: types[name](value) for name, value in pairs})


def main(arguments: list[str]) -> int:
    """Takes `STAGE name=value ...` from dvc.yaml, or `--job NAME` from Snakemake."""
    # Collecting garbage while torch loads, and again at exit, costs every job seconds.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    # NumPy's sums depend on its thread count, which Snakemake sets and DVC does not.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    first, *rest = arguments
    try:
        if first == "--job":
            from klueflow.engine.job import run_for_snakemake

            run_for_snakemake(rest[0])
        elif name := os.environ.get("DVC_STAGE"):
            from klueflow.engine.job import run_for_dvc

            run_for_dvc(name, lambda: call_stage(first, rest))
        else:
            call_stage(first, rest)
    except KlueflowError as error:
        print(f"error: {error}", file=sys.stderr)
        return error.exit_code
    return 0
