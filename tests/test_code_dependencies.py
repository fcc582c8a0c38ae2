"""dvc.yaml must list the code that a stage runs, or an edit would leave a stale result."""

import ast
from functools import cache

import pytest
from ruamel.yaml import YAML

from klueflow.base.plugins import stage_module, task_folders, task_names
from klueflow.record.runs import stage_keys
from klueflow.systems.encoder.search.trials import TRAINING_CODE
from klueflow.systems.encoder.settings import selection_code
from support import ALL_TASKS, ROOT

WORKFLOW = ROOT / "workflow"
STAGES = {
    name: stage.get("do", stage)
    for name, stage in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].items()
}
# The functions that load a task's file by name, and the file.
LOADERS = {
    "load_spec": "spec",
    "load_contract": "data",
    "aligner_class": "align",
    "head_class": "head",
    "load_scorer": "metrics",
    "load_analysis": "analysis",
    "answer_form": "answers",
    "fit": "classifier",
    "prompting_class": "prompt",
}
# Messages, module lookup, types and retries, which shape no output; and the device, which is
# recorded.
UNHASHED = {
    "klueflow.data.hub_faults",
    *(f"klueflow.base.{name}" for name in ("errors", "plugins", "shapes")),
    *(f"klueflow.machine.{name}" for name in ("device", "nvidia", "torch_builds")),
}
# The files that a stage finds by their folders.
OF_KINDS = ("systems/*/evaluation.py", "systems/*/stages/__init__.py")
FOUND = {
    "statistics": (*OF_KINDS, "systems/*/exchanges.py"),
    "summary": (*OF_KINDS, "tasks/*/evaluation.py"),
    "report": (*OF_KINDS, "tasks/*/evaluation.py", "*/*/page.py"),
}


@cache
def source_of(module):
    path = WORKFLOW / module.replace(".", "/")
    return next((p for p in (path.with_suffix(".py"), path / "__init__.py") if p.exists()), None)


@cache
def imported_by(module, task):
    return list(import_statements(module, task))


def import_statements(module, task):
    tree = ast.parse(source_of(module).read_text("utf-8"))
    # The code behind checkpoint selection is hashed into the settings of the runs that use it.
    for statement in (s for s in tree.body if getattr(s, "name", "") != "selection_judge"):
        for node in ast.walk(statement):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    inner = f"{node.module}.{alias.name}"
                    yield inner if source_of(inner) else node.module
                    if task and alias.name in LOADERS:
                        yield from (
                            f"klueflow.tasks.{own}.{LOADERS[alias.name]}"
                            for own in task_folders(task)
                        )


def tasks_of(stage):
    if " task=${item.task}" in STAGES[stage]["cmd"]:
        return task_names()
    return ["re" if stage == "notes" else ""]


def reachable(stage, task):
    found = (p for own in FOUND.get(stage, ()) for p in WORKFLOW.glob(f"klueflow/{own}"))
    modules = [".".join(path.relative_to(WORKFLOW).with_suffix("").parts) for path in found]
    return imports_from([stage_module(STAGES[stage]["cmd"].split()[2]), *modules], task)


def hashed_in_settings(stage, task):
    if stage not in stage_keys() or not task:
        return set()
    assert any(dep.startswith(f"results/settings/{stage}/") for dep in STAGES[stage]["deps"])
    folders = [WORKFLOW / "klueflow/tasks" / own for own in task_folders(task)]
    return {folder / name for folder in folders for name in stage_keys()[stage].file_names}


def imports_from(modules, task):
    seen, pending = set(), list(modules)
    while pending:
        if (module := pending.pop()) not in seen:
            seen.add(module)
            pending += imported_by(module, task) if source_of(module) else []
    return seen


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_lists_the_code_it_runs_and_no_more(stage):
    used_entries = set()
    listed = [dep for dep in STAGES[stage]["deps"] if dep.startswith("workflow/")]
    for task in tasks_of(stage):
        for path in filter(None, map(source_of, reachable(stage, task) - UNHASHED)):
            covering = {dep for dep in listed if path.is_relative_to(ROOT / dep)}
            assert covering or path in hashed_in_settings(stage, task), (
                f"{stage} runs {path.relative_to(ROOT)}"
            )
            used_entries |= covering
    templates = WORKFLOW.glob("klueflow/*/*/section.html.j2") if stage == "report" else ()
    assert used_entries | {path.relative_to(ROOT).as_posix() for path in templates} == set(listed)


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_imports_only_the_libraries_it_needs(stage):
    libraries = {
        module.split(".")[0] for task in tasks_of(stage) for module in reachable(stage, task)
    }
    assert not libraries & {"dvc", "snakemake"}
    if (
        stage.endswith(
            (
                "score",
                "answers",
                "gold",
                "summary",
                "align",
                "align_eval",
                "alignment_report",
                "quality",
            )
        )
        and stage != "bertscore"
    ):
        assert not libraries & {"torch", "transformers", "great_expectations"}
        assert "pandera" not in libraries


@pytest.mark.parametrize("stage", stage_keys())
def test_the_record_names_a_stage_as_dvc_does(stage):
    assert tuple(STAGES[stage]["matrix"]) == stage_keys()[stage].scope


@pytest.mark.parametrize("stage", [name for name, keys in stage_keys().items() if keys.task_files])
def test_a_stage_hashes_no_file_of_its_task_that_it_does_not_run(stage):
    run = {
        m.rpartition(".")[2] for task in ALL_TASKS for m in reachable(stage, task) if ".tasks." in m
    }
    assert {name for name in stage_keys()[stage].task_files if "." not in name} <= run


@pytest.mark.parametrize("task", ALL_TASKS)
def test_selecting_a_checkpoint_depends_on_the_code_it_runs(task, monkeypatch):
    monkeypatch.chdir(ROOT)
    run = imports_from([f"klueflow.tasks.{task}.{part}" for part in ("align", "metrics")], task)
    paths = {path for module in run - UNHASHED if (path := source_of(module))}
    listed = {dep for dep in STAGES["finetune"]["deps"] if dep.startswith("workflow/")}
    hashed = {WORKFLOW / "klueflow" / name for name in selection_code(task)}
    assert paths <= hashed | {ROOT / dep for dep in listed}
    assert {path.name for path in hashed - paths} <= {
        *("__init__.py", "head.py", "measures.py", "tally.py", "windows.py")
    }


def test_a_trial_is_kept_by_the_code_that_trains_it():
    listed = {dep for dep in STAGES["finetune"]["deps"] if dep.startswith("workflow/")}
    own = "workflow/klueflow/systems/encoder/search/trials.py"
    assert {f"workflow/klueflow/{name}" for name in TRAINING_CODE} == listed | {own}
