rule tokenizer:
    input: stages.inputs("tokenizer")
    output: stages.outputs("tokenizer")
    params: stage=stages.stage_name
    log: "results/logs/tokenizer/{model}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule checkpoint:
    input: stages.inputs("checkpoint")
    output: stages.outputs("checkpoint")
    params: stage=stages.stage_name
    log: "results/logs/checkpoint/{model}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule align:
    input: stages.inputs("align")
    output: stages.outputs("align")
    params: stage=stages.stage_name
    log: "results/logs/align/{task}/{model}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule align_eval:
    input: stages.inputs("align_eval")
    output: stages.outputs("align_eval")
    params: stage=stages.stage_name
    log: "results/logs/align_eval/{task}/{model}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule alignment_report:
    input: stages.inputs("alignment_report")
    output: stages.outputs("alignment_report")
    params: stage=stages.stage_name
    log: "results/logs/alignment_report/{task}/{model}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


# Every other rule goes first, so that bad data is reported before hours of training.
rule finetune:
    input: stages.inputs("finetune")
    output: stages.outputs("finetune")
    params: stage=stages.stage_name
    log: "results/logs/finetune/{task}/{model}/{seed}.log"
    resources: **stages.heavy
    shell: JOB


rule predict:
    input: stages.inputs("predict")
    output: stages.outputs("predict")
    params: stage=stages.stage_name
    log: "results/logs/predict/{task}/{model}/{seed}.log"
    resources: **stages.heavy
    priority: 1
    shell: JOB
