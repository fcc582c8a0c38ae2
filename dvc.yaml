# The only statement of what depends on what: the Snakemake rules read it too.
# A stage lists the code that it runs and no more. An output with no suffix is a folder.
stages:
  settings:
    cmd: python3 workflow/run.py settings params=params.yaml out=results/settings
    deps: [workflow/klueflow, data/sample, data/local]
    params:
      - params.yaml:
    outs: [results/settings]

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
      raw=results/raw/${item.task}/train
      downloaded=results/manifests/download/${item.task}.json
      out=results/data/${item.task}/train
    deps:
      - results/raw/${item.task}/train
      - results/manifests/download/${item.task}.json
      - workflow/klueflow/stages/validate.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/user_files.py
      - workflow/klueflow/hangul.py
      - workflow/klueflow/validation
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/data.py
    outs:
      - results/data/${item.task}/train

  validate_eval:
    matrix: *per_task
    cmd: >-
      python3 workflow/run.py validate_eval task=${item.task}
      raw=results/raw/${item.task}/eval
      downloaded=results/manifests/download_eval/${item.task}.json
      raw_train=results/raw/${item.task}/train
      out=results/data/${item.task}/eval
    deps:
      - results/raw/${item.task}/eval
      - results/manifests/download_eval/${item.task}.json
      - results/raw/${item.task}/train
      - workflow/klueflow/stages/validate_eval.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/user_files.py
      - workflow/klueflow/hangul.py
      - workflow/klueflow/validation
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/data.py
    outs:
      - results/data/${item.task}/eval

  tokenizer:
    matrix: &per_model {model: "${models}"}
    cmd: >-
      python3 workflow/run.py tokenizer
      settings=results/settings/tokenizer/${item.model}.json
      out=results/tokenizers/${item.model}/tokenizer.json
      manifest=results/manifests/tokenizer/${item.model}.json
    deps:
      - results/settings/tokenizer/${item.model}.json
      - workflow/klueflow/stages/tokenizer.py
      - workflow/klueflow/files.py
      - workflow/klueflow/user_files.py
      - workflow/klueflow/sources/local.py
      - workflow/klueflow/sources/pretrained.py
      - workflow/klueflow/sources/effective_tokenizer.py
    outs:
      - results/tokenizers/${item.model}/tokenizer.json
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
      tokenizer=results/tokenizers/${item.model}/tokenizer.json
      out=results/aligned/${item.task}/${item.model}/train
      manifest=results/manifests/align/${item.task}/${item.model}.json
    deps:
      - results/settings/align/${item.task}/${item.model}.json
      - results/data/${item.task}/train
      - results/tokenizers/${item.model}/tokenizer.json
      - workflow/klueflow/stages/align.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/tokenization
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/align.py
    outs:
      - results/aligned/${item.task}/${item.model}/train
    metrics:
      - results/manifests/align/${item.task}/${item.model}.json: {cache: false}

  align_eval:
    matrix: *per_pair
    cmd: >-
      python3 workflow/run.py align_eval task=${item.task}
      settings=results/settings/align_eval/${item.task}/${item.model}.json
      data=results/data/${item.task}/eval
      tokenizer=results/tokenizers/${item.model}/tokenizer.json
      vocabulary=results/aligned/${item.task}/${item.model}/train/vocabulary.json
      out=results/aligned/${item.task}/${item.model}/eval
      gold=results/gold/${item.task}/${item.model}
      manifest=results/manifests/align_eval/${item.task}/${item.model}.json
    deps:
      - results/settings/align_eval/${item.task}/${item.model}.json
      - results/data/${item.task}/eval
      - results/tokenizers/${item.model}/tokenizer.json
      - results/aligned/${item.task}/${item.model}/train/vocabulary.json
      - workflow/klueflow/stages/align_eval.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/tokenization
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/align.py
    outs:
      - results/aligned/${item.task}/${item.model}/eval
      - results/gold/${item.task}/${item.model}
    metrics:
      - results/manifests/align_eval/${item.task}/${item.model}.json: {cache: false}

  finetune:
    matrix: &per_run {task: "${tasks}", model: "${models}", seed: "${seeds}"}
    cmd: >-
      python3 workflow/run.py finetune task=${item.task} seed=${item.seed}
      settings=results/settings/finetune/${item.task}/${item.model}.json
      aligned=results/aligned/${item.task}/${item.model}/train
      checkpoint=results/checkpoints/${item.model}
      tokenizer=results/tokenizers/${item.model}/tokenizer.json
      out=results/models/${item.task}/${item.model}/${item.seed}
      curve=results/curves/${item.task}/${item.model}/${item.seed}.tsv
      manifest=results/manifests/finetune/${item.task}/${item.model}/${item.seed}.json
    deps:
      - results/settings/finetune/${item.task}/${item.model}.json
      - results/aligned/${item.task}/${item.model}/train
      - results/checkpoints/${item.model}
      - results/tokenizers/${item.model}/tokenizer.json
      - workflow/klueflow/stages/finetune.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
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
      vocabulary=results/aligned/${item.task}/${item.model}/train/vocabulary.json
      model=results/models/${item.task}/${item.model}/${item.seed}
      checkpoint=results/checkpoints/${item.model}
      tokenizer=results/tokenizers/${item.model}/tokenizer.json
      out=results/predictions/${item.task}/${item.model}/${item.seed}
    deps:
      - results/settings/predict/${item.task}/${item.model}.json
      - results/aligned/${item.task}/${item.model}/eval
      - results/aligned/${item.task}/${item.model}/train/vocabulary.json
      - results/models/${item.task}/${item.model}/${item.seed}
      - results/checkpoints/${item.model}
      - results/tokenizers/${item.model}/tokenizer.json
      - workflow/klueflow/stages/predict.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/tokenization
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/align.py
      - workflow/klueflow/training
      - workflow/klueflow/tasks/${item.task}/head.py
    outs:
      - results/predictions/${item.task}/${item.model}/${item.seed}

  score:
    matrix: *per_run
    cmd: >-
      python3 workflow/run.py score task=${item.task}
      gold=results/gold/${item.task}/${item.model}
      predictions=results/predictions/${item.task}/${item.model}/${item.seed}
      out=results/scores/${item.task}/${item.model}/${item.seed}
    deps:
      - results/gold/${item.task}/${item.model}
      - results/predictions/${item.task}/${item.model}/${item.seed}
      - workflow/klueflow/stages/score.py
      - workflow/klueflow/files.py
      - workflow/klueflow/tables.py
      - workflow/klueflow/user_files.py
      - workflow/klueflow/hangul.py
      - workflow/klueflow/scoring
      - workflow/klueflow/tasks/spec.py
      - workflow/klueflow/tasks/${item.task}/spec.py
      - workflow/klueflow/tasks/${item.task}/metrics.py
    metrics:
      - results/scores/${item.task}/${item.model}/${item.seed}: {cache: false}

  summary:
    cmd: >-
      python3 workflow/run.py summary
      settings=results/settings/summary.json
      scores=results/scores
      manifests=results/manifests
      out=results/summary.tsv
    deps:
      - results/settings/summary.json
      - results/scores
      - results/manifests
      - workflow/klueflow/stages/summary.py
      - workflow/klueflow/files.py
      - workflow/klueflow/report
    # Not a metric, since `dvc metrics show` cannot read TSV. It shows results/scores.
    outs:
      - results/summary.tsv: {cache: false}
