rule score:
    input: stages.inputs("score")
    output: stages.outputs("score")
    params: stage=stages.stage_name
    log: "results/logs/score/{task}/{model}/{seed}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule statistics:
    input: stages.inputs("statistics")
    output: stages.outputs("statistics")
    params: stage=stages.stage_name
    log: "results/logs/statistics/{task}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule summary:
    input: stages.inputs("summary")
    output: stages.outputs("summary")
    params: stage=stages.stage_name
    log: "results/logs/summary.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule report:
    input: stages.inputs("report")
    output: stages.outputs("report")
    params: stage=stages.stage_name
    log: "results/logs/report.log"
    resources: **stages.light
    priority: 1
    shell: JOB
