"""The recorded fine-tunes that the present code and settings make stale, by dvc.lock alone."""

from graphlib import TopologicalSorter

from klueflow.engine.lockfile import read_lock
from klueflow.engine.plan import Plan
from klueflow.files import Record


def stale_finetunes() -> list[Record]:
    """One is `certain` unless only earlier stages rerun, which may give the same bytes."""
    plan, lock = Plan(), read_lock()
    upstream = plan.upstream()
    causes: dict[str, set[str]] = {}
    stale = []
    for name in TopologicalSorter(upstream).static_order():
        own = _own_changes(plan, name, lock[name]) if name in lock else {f"the new stage {name}"}
        causes[name] = own.union(*(causes[earlier] for earlier in upstream[name]))
        if name.startswith("finetune@") and name in lock and causes[name]:
            stale.append(
                {"stage": name, "certain": bool(own), "causes": sorted(own or causes[name])}
            )
    return sorted(stale, key=lambda entry: str(entry["stage"]))


def _own_changes(plan: Plan, name: str, locked: Record) -> set[str]:
    stage = plan.pipeline.all_stages[name]
    recorded = {dep["path"]: dep["md5"] for dep in locked["deps"]}
    changes = recorded.keys() ^ {dep.def_path for dep in stage.deps if dep not in stage.params}
    for dep in stage.deps:
        is_source = dep.def_path in plan.settings or dep.def_path.startswith("workflow/")
        if is_source and plan.pipeline.hash_of(dep)[0].value != recorded.get(dep.def_path):
            changes.add(dep.def_path)
    outputs = {out.def_path for out in stage.outs}
    if stage.cmd != locked["cmd"] or outputs != {out["path"] for out in locked["outs"]}:
        changes.add("dvc.yaml")
    return changes
