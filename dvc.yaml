# The one place where a stage is declared: Snakemake's rules are made from it.
# A stage lists the code that it runs and no more. An output with no suffix is a folder.
# A stage whose settings have `threads` runs a model, and gets a GPU if there is one.
# Under `meta`:
#   costly    Snakemake starts every other job first, so that bad data is reported early.
#   nameless  No output holds a name or a path, so a renamed model can restore them.
#   shown     People read its outputs as results, so they are removed once they are stale.
vars:
  # What params.yaml may leave out.
  - {tasks: {}, models: {}, bertscore: {}, facts: {notes: {}, systems: {}, re_models: {}}}
stages:
  settings:
    cmd: python3 workflow/run.py settings params=params.yaml out=results/settings
    deps: [workflow/klueflow, data/sample, data/local]
    params:
      - params.yaml:
    # Git holds them, so that `klueflow why` can compare commits without DVC's cache.
    outs:
      # With persist, DVC never restores the stage in place of running it, and the run clears
      # old results away.
      - results/settings: {cache: false, persist: true}

  download:
    matrix: &per_task {task: "${tasks}"}
    cmd: >-
      python3 workflow/run.py download task=${item.task}
      settings=results/settings/download/${item.task}.json
      out=results/raw/${item.task}/train
      manifest=results/manifests/download/${item.task}.json
    deps:
      - results/settings/download/${item.task}.json
      - workflow/klueflow/stages/download.py
      - workflow/klueflow/files.py
      - workflow/klueflow/sources/klue.py
      - workflow/klueflow/sources/local.py
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
    outs:
      - results/raw/${item.task}/train
    metrics:
      - results/manifests/download/${item.task}.json: {cache: false}

  download_eval:
    matrix: *per_task
    cmd: >-
      python3 workflow/run.py download task=${item.task}
      settings=results/settings/download_eval/${item.task}.json
      out=results/raw/${item.task}/eval
      manifest=results/manifests/download_eval/${item.task}.json
    deps:
      - results/settings/download_eval/${item.task}.json
      - workflow/klueflow/stages/download.py
      - workflow/klueflow/files.py
      - workflow/klueflow/sources/klue.py
      - workflow/klueflow/sources/local.py
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
    outs:
      - results/raw/${item.task}/eval
    metrics:
      - results/manifests/download_eval/${item.task}.json: {cache: false}

  validate:
    matrix: *per_task
    cmd: >-
      python3 workflow/run.py validate task=${item.task}
      settings=results/settings/validate/${item.task}.json
      raw=results/raw/${item.task}/train
      downloaded=results/manifests/download/${item.task}.json
      out=results/data/${item.task}/train
      docs=results/data_docs/${item.task}/train
      manifest=results/manifests/validate/${item.task}.json
    deps:
      - results/settings/validate/${item.task}.json
      - results/raw/${item.task}/train
      - results/manifests/download/${item.task}.json
      - workflow/klueflow/stages/validate.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/user_files.py
      - workflow/klueflow/hangul.py
      - workflow/klueflow/names.py
      - workflow/klueflow/spreadsheets
      - workflow/klueflow/validation
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/data.py
    outs:
      - results/data/${item.task}/train
      - results/data_docs/${item.task}/train
    metrics:
      - results/manifests/validate/${item.task}.json: {cache: false}

  validate_eval:
    matrix: *per_task
    cmd: >-
      python3 workflow/run.py validate task=${item.task}
      settings=results/settings/validate_eval/${item.task}.json
      raw=results/raw/${item.task}/eval
      downloaded=results/manifests/download_eval/${item.task}.json
      out=results/data/${item.task}/eval
      docs=results/data_docs/${item.task}/eval
      manifest=results/manifests/validate_eval/${item.task}.json
    deps:
      - results/settings/validate_eval/${item.task}.json
      - results/raw/${item.task}/eval
      - results/manifests/download_eval/${item.task}.json
      - workflow/klueflow/stages/validate.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/user_files.py
      - workflow/klueflow/hangul.py
      - workflow/klueflow/names.py
      - workflow/klueflow/spreadsheets
      - workflow/klueflow/validation
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/data.py
    outs:
      - results/data/${item.task}/eval
      - results/data_docs/${item.task}/eval
    metrics:
      - results/manifests/validate_eval/${item.task}.json: {cache: false}

  quality:
    matrix: *per_task
    meta: [shown]
    cmd: >-
      python3 workflow/run.py quality task=${item.task}
      settings=results/settings/quality/${item.task}.json
      train=results/data/${item.task}/train
      evaluation=results/data/${item.task}/eval
      overlap=results/overlap/${item.task}.json
      queue=results/review/${item.task}.csv
      out=results/metrics/quality/${item.task}.json
    deps:
      - results/settings/quality/${item.task}.json
      - results/data/${item.task}/train
      - results/data/${item.task}/eval
      - workflow/klueflow/stages/quality.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/user_files.py
      - workflow/klueflow/hangul.py
      - workflow/klueflow/names.py
      - workflow/klueflow/spreadsheets
      - workflow/klueflow/validation
      - workflow/klueflow/quality
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/data.py
    outs:
      - results/overlap/${item.task}.json
      - results/review/${item.task}.csv
    metrics:
      - results/metrics/quality/${item.task}.json: {cache: false}

  tokenizer:
    matrix: &per_model {model: "${models}"}
    meta: [nameless]
    cmd: >-
      python3 workflow/run.py tokenizer
      settings=results/settings/tokenizer/${item.model}.json
      out=results/tokenizers/${item.model}
      manifest=results/manifests/tokenizer/${item.model}.json
    deps:
      - results/settings/tokenizer/${item.model}.json
      - workflow/klueflow/files.py
      - workflow/klueflow/sources/effective_tokenizer.py
      - workflow/klueflow/sources/hub.py
      - workflow/klueflow/sources/local.py
      - workflow/klueflow/sources/pretrained.py
      - workflow/klueflow/sources/tokenizer_options.py
      - workflow/klueflow/stages/tokenizer.py
      - workflow/klueflow/user_files.py
    outs:
      - results/tokenizers/${item.model}
    metrics:
      - results/manifests/tokenizer/${item.model}.json: {cache: false}

  checkpoint:
    matrix: *per_model
    meta: [nameless]
    cmd: >-
      python3 workflow/run.py checkpoint
      settings=results/settings/checkpoint/${item.model}.json
      out=results/checkpoints/${item.model}
      manifest=results/manifests/checkpoint/${item.model}.json
    deps:
      - results/settings/checkpoint/${item.model}.json
      - workflow/klueflow/files.py
      - workflow/klueflow/sources/effective_tokenizer.py
      - workflow/klueflow/sources/hub.py
      - workflow/klueflow/sources/local.py
      - workflow/klueflow/sources/own_code.py
      - workflow/klueflow/sources/pretrained.py
      - workflow/klueflow/sources/tokenizer_options.py
      - workflow/klueflow/stages/checkpoint.py
      - workflow/klueflow/user_files.py
    outs:
      - results/checkpoints/${item.model}
    metrics:
      - results/manifests/checkpoint/${item.model}.json: {cache: false}

  align:
    matrix: &per_pair {task: "${tasks}", model: "${models}"}
    meta: [nameless]
    cmd: >-
      python3 workflow/run.py align task=${item.task}
      settings=results/settings/align/${item.task}/${item.model}.json
      data=results/data/${item.task}/train
      tokenizer=results/tokenizers/${item.model}
      out=results/aligned/${item.task}/${item.model}/train
      vocabulary=results/vocabularies/${item.task}/${item.model}.json
      task_tokenizer=results/task_tokenizers/${item.task}/${item.model}
      manifest=results/manifests/align/${item.task}/${item.model}.json
    deps:
      - results/settings/align/${item.task}/${item.model}.json
      - results/data/${item.task}/train
      - results/tokenizers/${item.model}
      - workflow/klueflow/stages/align.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/hangul.py
      - workflow/klueflow/vocabularies.py
      - workflow/klueflow/tokenization
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/align.py
    outs:
      - results/aligned/${item.task}/${item.model}/train
      - results/vocabularies/${item.task}/${item.model}.json
      - results/task_tokenizers/${item.task}/${item.model}
    metrics:
      - results/manifests/align/${item.task}/${item.model}.json: {cache: false}

  align_eval:
    matrix: *per_pair
    meta: [nameless]
    cmd: >-
      python3 workflow/run.py align_eval task=${item.task}
      settings=results/settings/align_eval/${item.task}/${item.model}.json
      data=results/data/${item.task}/eval
      tokenizer=results/task_tokenizers/${item.task}/${item.model}
      vocabulary=results/vocabularies/${item.task}/${item.model}.json
      out=results/aligned/${item.task}/${item.model}/eval
      gold=results/gold/${item.task}/${item.model}
      manifest=results/manifests/align_eval/${item.task}/${item.model}.json
    deps:
      - results/settings/align_eval/${item.task}/${item.model}.json
      - results/data/${item.task}/eval
      - results/task_tokenizers/${item.task}/${item.model}
      - results/vocabularies/${item.task}/${item.model}.json
      - workflow/klueflow/stages/align_eval.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/hangul.py
      - workflow/klueflow/vocabularies.py
      - workflow/klueflow/tokenization
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/align.py
    outs:
      - results/aligned/${item.task}/${item.model}/eval
      - results/gold/${item.task}/${item.model}
    metrics:
      - results/manifests/align_eval/${item.task}/${item.model}.json: {cache: false}

  alignment_report:
    matrix: *per_pair
    meta: [shown]
    cmd: >-
      python3 workflow/run.py alignment_report task=${item.task}
      train=results/manifests/align/${item.task}/${item.model}.json
      evaluation=results/manifests/align_eval/${item.task}/${item.model}.json
      gold=results/gold/${item.task}/${item.model}
      out=results/metrics/alignment/${item.task}/${item.model}.json
    deps:
      - results/settings/alignment_report/${item.task}/${item.model}.json
      - results/manifests/align/${item.task}/${item.model}.json
      - results/manifests/align_eval/${item.task}/${item.model}.json
      - results/gold/${item.task}/${item.model}
      - workflow/klueflow/stages/alignment_report.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/user_files.py
      - workflow/klueflow/hangul.py
      - workflow/klueflow/names.py
      - workflow/klueflow/scoring
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/metrics.py
    metrics:
      - results/metrics/alignment/${item.task}/${item.model}.json: {cache: false}

  finetune:
    matrix: &per_run {task: "${tasks}", model: "${models}", seed: "${seeds}"}
    meta: [costly, nameless]
    cmd: >-
      python3 workflow/run.py finetune task=${item.task} seed=${item.seed}
      settings=results/settings/finetune/${item.task}/${item.model}.json
      aligned=results/aligned/${item.task}/${item.model}/train
      vocabulary=results/vocabularies/${item.task}/${item.model}.json
      checkpoint=results/checkpoints/${item.model}
      tokenizer=results/task_tokenizers/${item.task}/${item.model}
      out=results/models/${item.task}/${item.model}/${item.seed}
      curve=results/curves/${item.task}/${item.model}/${item.seed}.tsv
      manifest=results/manifests/finetune/${item.task}/${item.model}/${item.seed}.json
    deps:
      - results/settings/finetune/${item.task}/${item.model}.json
      - results/aligned/${item.task}/${item.model}/train
      - results/vocabularies/${item.task}/${item.model}.json
      - results/checkpoints/${item.model}
      - results/task_tokenizers/${item.task}/${item.model}
      - workflow/klueflow/files.py
      - workflow/klueflow/sources/own_code.py
      - workflow/klueflow/stages/finetune.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/tasks/${item.task}/head.py
      - workflow/klueflow/training
      - workflow/klueflow/vocabularies.py
    outs:
      - results/models/${item.task}/${item.model}/${item.seed}
    metrics:
      - results/manifests/finetune/${item.task}/${item.model}/${item.seed}.json: {cache: false}
    plots:
      - results/curves/${item.task}/${item.model}/${item.seed}.tsv: {x: step, y: loss}

  predict:
    matrix: *per_run
    meta: [nameless]
    cmd: >-
      python3 workflow/run.py predict task=${item.task}
      settings=results/settings/predict/${item.task}/${item.model}.json
      aligned=results/aligned/${item.task}/${item.model}/eval
      vocabulary=results/vocabularies/${item.task}/${item.model}.json
      model=results/models/${item.task}/${item.model}/${item.seed}
      checkpoint=results/checkpoints/${item.model}
      tokenizer=results/task_tokenizers/${item.task}/${item.model}
      out=results/predictions/${item.task}/${item.model}/${item.seed}
      manifest=results/manifests/predict/${item.task}/${item.model}/${item.seed}.json
    deps:
      - results/settings/predict/${item.task}/${item.model}.json
      - results/aligned/${item.task}/${item.model}/eval
      - results/vocabularies/${item.task}/${item.model}.json
      - results/models/${item.task}/${item.model}/${item.seed}
      - results/checkpoints/${item.model}
      - results/task_tokenizers/${item.task}/${item.model}
      - workflow/klueflow/files.py
      - workflow/klueflow/hangul.py
      - workflow/klueflow/sources/own_code.py
      - workflow/klueflow/stages/predict.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/tasks/${item.task}/align.py
      - workflow/klueflow/tasks/${item.task}/head.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tokenization
      - workflow/klueflow/training
      - workflow/klueflow/vocabularies.py
    outs:
      - results/predictions/${item.task}/${item.model}/${item.seed}
    metrics:
      - results/manifests/predict/${item.task}/${item.model}/${item.seed}.json: {cache: false}

  score:
    matrix: *per_run
    meta: [shown]
    cmd: >-
      python3 workflow/run.py score task=${item.task}
      settings=results/settings/score/${item.task}/${item.model}.json
      gold=results/gold/${item.task}/${item.model}
      predictions=results/predictions/${item.task}/${item.model}/${item.seed}
      overlap=results/overlap/${item.task}.json
      out=results/scores/${item.task}/${item.model}/${item.seed}
    deps:
      - results/settings/score/${item.task}/${item.model}.json
      - results/overlap/${item.task}.json
      - results/gold/${item.task}/${item.model}
      - results/predictions/${item.task}/${item.model}/${item.seed}
      - workflow/klueflow/stages/score.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/user_files.py
      - workflow/klueflow/hangul.py
      - workflow/klueflow/names.py
      - workflow/klueflow/scoring
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/metrics.py
    metrics:
      - results/scores/${item.task}/${item.model}/${item.seed}: {cache: false}

  statistics:
    matrix: *per_task
    meta: [shown]
    cmd: >-
      python3 workflow/run.py statistics task=${item.task}
      settings=results/settings/statistics/${item.task}.json
      gold=results/gold/${item.task}
      aligned=results/aligned/${item.task}
      predictions=results/predictions/${item.task}
      scores=results/scores/${item.task}
      curves=results/curves/${item.task}
      out=results/metrics/statistics/${item.task}.json
      examples=results/examples/${item.task}
    deps:
      - results/settings/statistics/${item.task}.json
      - results/gold/${item.task}
      - results/aligned/${item.task}
      - results/predictions/${item.task}
      - results/scores/${item.task}
      - results/curves/${item.task}
      - workflow/klueflow/stages/statistics.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/hangul.py
      - workflow/klueflow/names.py
      - workflow/klueflow/directions.py
      - workflow/klueflow/verdicts.py
      - workflow/klueflow/scoring
      - workflow/klueflow/statistics
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/metrics.py
      - workflow/klueflow/tasks/${item.task}/analysis.py
    outs:
      - results/examples/${item.task}
    metrics:
      - results/metrics/statistics/${item.task}.json: {cache: false}

  bertscore:
    foreach: ${bertscore}
    do:
      meta: [costly, nameless]
      cmd: >-
        python3 workflow/run.py bertscore
        settings=results/settings/bertscore/${key}.json
        out=results/bertscore/${key}
        manifest=results/manifests/bertscore/${key}.json
      deps:
        - results/settings/bertscore/${key}.json
        - workflow/klueflow/bertscore/encoder.py
        - workflow/klueflow/bertscore/matching.py
        - workflow/klueflow/bertscore/options.py
        - workflow/klueflow/bertscore/pairs.py
        - workflow/klueflow/bertscore/records.py
        - workflow/klueflow/bertscore/score.py
        - workflow/klueflow/bertscore/scorer.py
        - workflow/klueflow/files.py
        - workflow/klueflow/hangul.py
        - workflow/klueflow/names.py
        - workflow/klueflow/sources/effective_tokenizer.py
        - workflow/klueflow/sources/hub.py
        - workflow/klueflow/sources/in_place.py
        - workflow/klueflow/sources/local.py
        - workflow/klueflow/sources/own_code.py
        - workflow/klueflow/sources/pretrained.py
        - workflow/klueflow/sources/tokenizer_options.py
        - workflow/klueflow/spreadsheets
        - workflow/klueflow/stages/bertscore.py
        - workflow/klueflow/training/batching.py
        - workflow/klueflow/training/loading.py
        - workflow/klueflow/training/onednn.py
        - workflow/klueflow/training/runtime.py
        - workflow/klueflow/user_files.py
        - workflow/klueflow/vocabularies.py
        - workflow/klueflow/whole_files.py
      outs:
        - results/bertscore/${key}
      metrics:
        - results/manifests/bertscore/${key}.json: {cache: false}

  bertscore_score:
    foreach: ${bertscore}
    do:
      meta: [shown]
      cmd: >-
        python3 workflow/run.py bertscore_score
        settings=results/settings/bertscore_score/${key}.json
        scored=results/bertscore
        scores=results/scores/bertscore/${key}
        out=results/metrics/statistics/bertscore/${key}.json
        examples=results/examples/bertscore/${key}
      deps:
        - results/settings/bertscore_score/${key}.json
        - results/bertscore
        - workflow/klueflow/stages/bertscore_score.py
        - workflow/klueflow/directions.py
        - workflow/klueflow/files.py
        - workflow/klueflow/generated.py
        - workflow/klueflow/hangul.py
        - workflow/klueflow/names.py
        - workflow/klueflow/user_files.py
        - workflow/klueflow/verdicts.py
        - workflow/klueflow/whole_files.py
        - workflow/klueflow/bertscore/bands.py
        - workflow/klueflow/bertscore/options.py
        - workflow/klueflow/bertscore/overview.py
        - workflow/klueflow/bertscore/pairs.py
        - workflow/klueflow/bertscore/records.py
        - workflow/klueflow/bertscore/system.py
        - workflow/klueflow/scoring/scorer.py
        - workflow/klueflow/spreadsheets
        - workflow/klueflow/statistics
        - workflow/klueflow/tasks/spec.py
      outs:
        - results/examples/bertscore/${key}
      metrics:
        - results/scores/bertscore/${key}: {cache: false}
        - results/metrics/statistics/bertscore/${key}.json: {cache: false}

  notes:
    foreach: ${facts.notes}
    do:
      cmd: >-
        python3 workflow/run.py notes
        settings=results/settings/notes/${key}.json
        out=results/notes/${key}
        questions=results/questions/${key}.json
        manifest=results/manifests/notes/${key}.json
      deps:
        - results/settings/notes/${key}.json
        - workflow/klueflow/stages/notes.py
        - workflow/klueflow/files.py
        - workflow/klueflow/hangul.py
        - workflow/klueflow/names.py
        - workflow/klueflow/score_files.py
        - workflow/klueflow/tables.py
        - workflow/klueflow/user_files.py
        - workflow/klueflow/facts/klue_re.py
        - workflow/klueflow/facts/lines.py
        - workflow/klueflow/facts/notes.py
        - workflow/klueflow/facts/rules.py
        - workflow/klueflow/facts/triples.py
        - workflow/klueflow/scoring
        - workflow/klueflow/sources/klue.py
        - workflow/klueflow/sources/local.py
        - workflow/klueflow/spreadsheets
        - workflow/klueflow/stages/download.py
        - workflow/klueflow/tasks/spec.py
        - workflow/klueflow/tokenization/sampling.py
        - workflow/klueflow/validation
        - workflow/klueflow/tasks/re/data.py
        - workflow/klueflow/tasks/re/metrics.py
        - workflow/klueflow/tasks/re/spec.py
      outs:
        - results/notes/${key}
        - results/questions/${key}.json
      metrics:
        - results/manifests/notes/${key}.json: {cache: false}

  extract:
    foreach: ${facts.systems}
    do:
      meta: [costly, nameless]
      cmd: >-
        python3 workflow/run.py extract
        settings=results/settings/extract/${key}.json
        connection=results/settings/connection/${key}.json
        questions=results/questions/${item.notes}.json
        out=results/replies/${item.notes}/extract/${key}
        manifest=results/manifests/extract/${item.notes}/${key}.json
        journal=.klueflow/extract/${key}.partial
        timings=results/logs/latency/${key}.json
      deps:
        - results/settings/extract/${key}.json
        - results/questions/${item.notes}.json
        - workflow/klueflow/facts/asking.py
        - workflow/klueflow/facts/lines.py
        - workflow/klueflow/facts/local_model.py
        - workflow/klueflow/facts/predictions.py
        - workflow/klueflow/facts/prompts.py
        - workflow/klueflow/facts/server.py
        - workflow/klueflow/facts/triples.py
        - workflow/klueflow/files.py
        - workflow/klueflow/hangul.py
        - workflow/klueflow/sources/hub.py
        - workflow/klueflow/sources/in_place.py
        - workflow/klueflow/sources/local.py
        - workflow/klueflow/sources/pretrained.py
        - workflow/klueflow/stages/extract.py
        - workflow/klueflow/training/runtime.py
        - workflow/klueflow/user_files.py
      outs:
        - results/replies/${item.notes}/extract/${key}
      metrics:
        - results/manifests/extract/${item.notes}/${key}.json: {cache: false}

  re_facts:
    foreach: ${facts.re_models}
    do:
      cmd: >-
        python3 workflow/run.py re_facts
        settings=results/settings/re_facts/${key}.json
        questions=results/questions/${item.notes}.json
        gold=results/gold/re/${key}
        predictions=results/predictions/re/${key}
        out=results/replies/${item.notes}/re_facts/${key}
        manifest=results/manifests/re_facts/${item.notes}/${key}.json
      deps:
        - results/settings/re_facts/${key}.json
        - results/questions/${item.notes}.json
        - results/gold/re/${key}
        - results/predictions/re/${key}
        - workflow/klueflow/stages/re_facts.py
        - workflow/klueflow/files.py
        - workflow/klueflow/hangul.py
        - workflow/klueflow/tables.py
        - workflow/klueflow/user_files.py
        - workflow/klueflow/facts/klue_re.py
        - workflow/klueflow/facts/lines.py
        - workflow/klueflow/facts/notes.py
        - workflow/klueflow/facts/triples.py
        - workflow/klueflow/tasks/spec.py
        - workflow/klueflow/tasks/re/spec.py
      outs:
        - results/replies/${item.notes}/re_facts/${key}
      metrics:
        - results/manifests/re_facts/${item.notes}/${key}.json: {cache: false}

  facts_score:
    foreach: ${facts.notes}
    do:
      meta: [shown]
      cmd: >-
        python3 workflow/run.py facts_score
        settings=results/settings/facts_score/${key}.json
        notes=results/notes/${key}
        replies=results/replies/${key}
        scores=results/scores/facts/${key}
        out=results/metrics/statistics/facts/${key}.json
        examples=results/examples/facts/${key}
      deps:
        - results/settings/facts_score/${key}.json
        - results/notes/${key}
        - results/replies/${key}
        - workflow/klueflow/stages/facts_score.py
        - workflow/klueflow/directions.py
        - workflow/klueflow/files.py
        - workflow/klueflow/generated.py
        - workflow/klueflow/hangul.py
        - workflow/klueflow/names.py
        - workflow/klueflow/user_files.py
        - workflow/klueflow/verdicts.py
        - workflow/klueflow/facts/lines.py
        - workflow/klueflow/facts/metrics.py
        - workflow/klueflow/facts/notes.py
        - workflow/klueflow/facts/parsing.py
        - workflow/klueflow/facts/policies.py
        - workflow/klueflow/facts/ranking.py
        - workflow/klueflow/facts/rules.py
        - workflow/klueflow/facts/system.py
        - workflow/klueflow/facts/triples.py
        - workflow/klueflow/scoring/scorer.py
        - workflow/klueflow/statistics
        - workflow/klueflow/tasks/spec.py
      outs:
        - results/examples/facts/${key}
      metrics:
        - results/scores/facts/${key}: {cache: false}
        - results/metrics/statistics/facts/${key}.json: {cache: false}

  summary:
    meta: [shown]
    cmd: >-
      python3 workflow/run.py summary
      settings=results/settings/summary.json
      scores=results/scores
      manifests=results/manifests
      metrics=results/metrics
      out=results/summary.tsv
    deps:
      - results/settings/summary.json
      - results/scores
      - results/manifests
      - results/metrics
      - workflow/klueflow/stages/summary.py
      - workflow/klueflow/files.py
      - workflow/klueflow/directions.py
      - workflow/klueflow/verdicts.py
      - workflow/klueflow/report
      - workflow/klueflow/generated.py
    # Not a metric, since `dvc metrics show` cannot read TSV. It shows results/scores.
    outs:
      # With persist it always runs, checks that the settings still hold, and logs the run.
      - results/summary.tsv: {cache: false, persist: true}
      - results/summary.md: {cache: false}
      - results/summary.tex: {cache: false}
      - results/comparisons.tsv: {cache: false}
      - results/composite.tsv: {cache: false}
      - results/rankings.tsv: {cache: false}
    plots:
      - results/main_scores.tsv: {cache: false, template: bar_horizontal, x: mean, y: score}

  report:
    meta: [shown]
    cmd: python3 workflow/run.py report results=results out=results/report.html
    deps:
      - results/settings/summary.json
      - results/summary.tsv
      - results/comparisons.tsv
      - results/composite.tsv
      - results/rankings.tsv
      - results/manifests
      - results/metrics
      - results/examples
      - workflow/klueflow/stages/report.py
      - workflow/klueflow/files.py
      - workflow/klueflow/report
      - workflow/klueflow/page
      - workflow/klueflow/directions.py
      - workflow/klueflow/generated.py
      - workflow/klueflow/whole_files.py
    outs:
      - results/report.html
