rule download:
    input: stages.inputs("download")
    output: stages.outputs("download")
    params: stage=stages.stage_name
    log: "results/logs/download/{task}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule download_eval:
    input: stages.inputs("download_eval")
    output: stages.outputs("download_eval")
    params: stage=stages.stage_name
    log: "results/logs/download_eval/{task}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule validate:
    input: stages.inputs("validate")
    output: stages.outputs("validate")
    params: stage=stages.stage_name
    log: "results/logs/validate/{task}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule validate_eval:
    input: stages.inputs("validate_eval")
    output: stages.outputs("validate_eval")
    params: stage=stages.stage_name
    log: "results/logs/validate_eval/{task}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule quality:
    input: stages.inputs("quality")
    output: stages.outputs("quality")
    params: stage=stages.stage_name
    log: "results/logs/quality/{task}.log"
    resources: **stages.light
    priority: 1
    shell: JOB
