# The only statement of what depends on what: the Snakemake rules read it too.
# A stage lists the code that it runs and no more. An output with no suffix is a folder.
stages:
  settings:
    cmd: python3 workflow/run.py settings params=params.yaml out=results/settings
    deps: [workflow/klueflow, data/sample, data/local]
    params:
      - params.yaml:
    # Git holds them, so that `klueflow why` can compare commits without DVC's cache.
    outs:
      - results/settings: {cache: false}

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
    cmd: >-
      python3 workflow/run.py tokenizer
      settings=results/settings/tokenizer/${item.model}.json
      out=results/tokenizers/${item.model}
      manifest=results/manifests/tokenizer/${item.model}.json
    deps:
      - results/settings/tokenizer/${item.model}.json
      - workflow/klueflow/stages/tokenizer.py
      - workflow/klueflow/files.py
      - workflow/klueflow/user_files.py
      - workflow/klueflow/sources/local.py
      - workflow/klueflow/sources/pretrained.py
      - workflow/klueflow/sources/effective_tokenizer.py
      - workflow/klueflow/sources/tokenizer_options.py
    outs:
      - results/tokenizers/${item.model}
    metrics:
      - results/manifests/tokenizer/${item.model}.json: {cache: false}

  checkpoint:
    matrix: *per_model
    cmd: >-
      python3 workflow/run.py checkpoint
      settings=results/settings/checkpoint/${item.model}.json
      out=results/checkpoints/${item.model}
      manifest=results/manifests/checkpoint/${item.model}.json
    deps:
      - results/settings/checkpoint/${item.model}.json
      - workflow/klueflow/stages/checkpoint.py
      - workflow/klueflow/files.py
      - workflow/klueflow/user_files.py
      - workflow/klueflow/sources/local.py
      - workflow/klueflow/sources/pretrained.py
      - workflow/klueflow/sources/effective_tokenizer.py
      - workflow/klueflow/sources/tokenizer_options.py
    outs:
      - results/checkpoints/${item.model}
    metrics:
      - results/manifests/checkpoint/${item.model}.json: {cache: false}

  align:
    matrix: &per_pair {task: "${tasks}", model: "${models}"}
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
      - workflow/klueflow/stages/finetune.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/vocabularies.py
      - workflow/klueflow/training
      - workflow/klueflow/tasks/${item.task}/head.py
    outs:
      - results/models/${item.task}/${item.model}/${item.seed}
    metrics:
      - results/manifests/finetune/${item.task}/${item.model}/${item.seed}.json: {cache: false}
    plots:
      - results/curves/${item.task}/${item.model}/${item.seed}.tsv: {x: step, y: loss}

  predict:
    matrix: *per_run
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
      - workflow/klueflow/stages/predict.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/hangul.py
      - workflow/klueflow/vocabularies.py
      - workflow/klueflow/tokenization
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/align.py
      - workflow/klueflow/training
      - workflow/klueflow/tasks/${item.task}/head.py
    outs:
      - results/predictions/${item.task}/${item.model}/${item.seed}
    metrics:
      - results/manifests/predict/${item.task}/${item.model}/${item.seed}.json: {cache: false}

  score:
    matrix: *per_run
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
    cmd: >-
      python3 workflow/run.py statistics task=${item.task}
      settings=results/settings/statistics/${item.task}.json
      gold=results/gold/${item.task}
      aligned=results/aligned/${item.task}
      predictions=results/predictions/${item.task}
      scores=results/scores/${item.task}
      out=results/metrics/statistics/${item.task}.json
      examples=results/examples/${item.task}
    deps:
      - results/settings/statistics/${item.task}.json
      - results/gold/${item.task}
      - results/aligned/${item.task}
      - results/predictions/${item.task}
      - results/scores/${item.task}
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

  summary:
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
    # Not a metric, since `dvc metrics show` cannot read TSV. It shows results/scores.
    outs:
      - results/summary.tsv: {cache: false}
      - results/summary.md: {cache: false}
      - results/summary.tex: {cache: false}
      - results/comparisons.tsv: {cache: false}
      - results/composite.tsv: {cache: false}
    plots:
      - results/main_scores.tsv: {cache: false, template: bar_horizontal, x: mean, y: score}

  report:
    cmd: python3 workflow/run.py report results=results out=results/report.html
    deps:
      - results/settings/summary.json
      - results/summary.tsv
      - results/comparisons.tsv
      - results/composite.tsv
      - results/manifests
      - results/metrics
      - results/curves
      - results/examples
      - workflow/klueflow/stages/report.py
      - workflow/klueflow/files.py
      - workflow/klueflow/report
      - workflow/klueflow/page
    outs:
      - results/report.html
