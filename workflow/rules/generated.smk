rule bertscore:
    input: stages.inputs("bertscore")
    output: stages.outputs("bertscore")
    params: stage=stages.stage_name
    log: "results/logs/bertscore/{key}.log"
    resources: **stages.inference("bertscore")
    shell: JOB


rule bertscore_score:
    input: stages.inputs("bertscore_score")
    output: stages.outputs("bertscore_score")
    params: stage=stages.stage_name
    log: "results/logs/bertscore_score/{key}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule notes:
    input: stages.inputs("notes")
    output: stages.outputs("notes")
    params: stage=stages.stage_name
    log: "results/logs/notes/{key}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule extract:
    input: stages.inputs("extract")
    output: stages.outputs("extract")
    params: stage=stages.stage_name
    log: "results/logs/extract/{notes}/{key}.log"
    resources: **stages.inference("extract")
    shell: JOB


rule re_facts:
    input: stages.inputs("re_facts")
    output: stages.outputs("re_facts")
    params: stage=stages.stage_name
    log: "results/logs/re_facts/{notes}/{key}.log"
    resources: **stages.light
    priority: 1
    shell: JOB


rule facts_score:
    input: stages.inputs("facts_score")
    output: stages.outputs("facts_score")
    params: stage=stages.stage_name
    log: "results/logs/facts_score/{key}.log"
    resources: **stages.light
    priority: 1
    shell: JOB
