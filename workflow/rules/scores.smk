rule score:
    input: stages.inputs("score")
    output: stages.outputs("score")
    params: stage=stages.stage_name
    log: "results/logs/score/{task}/{model}/{seed}.log"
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
