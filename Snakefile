# dvc.yaml says what depends on what. These rules add only logs and resources.
import sys

sys.path.insert(0, f"{workflow.basedir}/workflow")
from klueflow.engine.scheduler import Scheduler

stages = Scheduler(workflow)
PYTHON = sys.executable
JOB = "{PYTHON:q} -u workflow/run.py --job {params.stage:q} {log:q} 2>&1 | tee {log:q}"


wildcard_constraints:
    task="[^/]+",
    model="[^/]+",
    seed="[0-9]+",
    key="[^/]+",
    notes="[^/]+",


rule all:
    input:
        "results/summary.tsv",
        "results/report.html",


include: "workflow/rules/data.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/generated.smk"
include: "workflow/rules/scores.smk"


onstart:
    stages.start()


onsuccess:
    stages.finish()


onerror:
    stages.fail()
