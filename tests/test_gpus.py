"""Sharing out GPUs, with simulated ones."""

import os
import re

import pytest

from klueflow.engine import gpus
from support import call, edit_params, make_workspace, run_in_process

# Each fine-tune waits until four run at once, and notes the GPU that it was given.
MEETING = """
import os, pathlib, time
if "finetune" in __import__("sys").orig_argv:
    pathlib.Path("met", os.environ["CUDA_VISIBLE_DEVICES"]).mkdir(parents=True)
    for _ in range(1200):
        if len(os.listdir("met")) == 4:
            break
        time.sleep(0.1)
    else:
        os._exit(1)
"""


@pytest.fixture
def machine(tmp_path):
    """The variables of a machine on which nvidia-smi lists four GPUs."""
    (site := tmp_path / "site").mkdir()
    (site / "nvidia-smi").write_text("#!/bin/sh\nprintf 'GPU-%s\\n' a b c d\n")
    (site / "nvidia-smi").chmod(0o755)
    return site


def test_plain_snakemake_fills_four_gpus(tmp_path, tiny_bert, machine, monkeypatch):
    folder = make_workspace(tmp_path / "w", tiny_bert, {"ynat": {"epochs": 1}})
    run_in_process(folder, record=True)
    edit_params(folder, lambda params: params.update(seeds=[2, 3, 4, 5]))
    edit_params(folder, lambda params: params["models"]["a"].update(memory_mb=500))
    (machine / "sitecustomize.py").write_text(MEETING)
    (machine / "torch-0.dist-info").mkdir()
    (machine / "torch-0.dist-info/METADATA").write_text("Name: torch\nVersion: 2.13.0+cu130\n")
    monkeypatch.delenv(gpus.VISIBLE, raising=False)
    monkeypatch.setenv("PATH", str(machine), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(machine), prepend=os.pathsep)
    output = call(
        folder, "snakemake", "--cores", "8", *(f"results/models/ynat/a/{s}" for s in "2345")
    )
    assert sorted(re.findall(r"on GPU GPU-(\w)", output)) == list("abcd")
    assert sorted(os.listdir(folder / "met")) == [f"GPU-{name}" for name in "abcd"]
    assert "built for the CPU" not in output


@pytest.mark.parametrize(
    ("listed", "expected"), [("", []), ("-1", []), ("2, 0", ["2", "0"]), ("1,-1,2", ["1"])]
)
def test_the_users_choice_of_gpus_stands(machine, monkeypatch, listed, expected):
    monkeypatch.setenv("PATH", str(machine), prepend=os.pathsep)
    monkeypatch.setenv(gpus.VISIBLE, listed)
    assert gpus.visible_gpus() == expected


def test_a_torch_for_the_cpu_alone_gets_a_warning_with_the_fix(monkeypatch, capsys):
    monkeypatch.setenv(gpus.VISIBLE, "0")
    monkeypatch.setattr(gpus, "version", lambda name: "2.13.0+cpu")
    for runs_a_model in (False, True):
        with gpus.gpu_for("stage", runs_a_model):
            assert ("pip uninstall torch" in capsys.readouterr().err) == runs_a_model
