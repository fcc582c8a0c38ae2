# The paper preset: the official recipe on the whole of KLUE v1.1, with three seeds. It needs a GPU.
# docs/reference/settings.md lists every key.

seeds: [42, 43, 44]

data:
  source: github

defaults:
  head_learning_rate: null  # The recipe has one rate for the encoder and the head.
  micro_batch_tokens: 8192
  # KLUE-baseline keeps the best of four checks an epoch on dev, which flatters its dev scores.
  # To do the same, set `select: dev`; the summary then says so. Its `select_metric` and `patience`
  # are below, and do nothing with `select: last`.
  select: last
  checks_per_epoch: 4

tasks:
  ynat: {epochs: 4, learning_rate: 5.0e-5, batch_size: 32, warmup: 0.1, max_length: 128, pooling: cls}
  sts: {epochs: 4, learning_rate: 5.0e-5, batch_size: 32, warmup: 0.1, max_length: 128, pooling: cls, patience: 5}
  nli: {epochs: 5, learning_rate: 5.0e-5, batch_size: 32, warmup: 0.1, max_length: 128, pooling: cls, patience: 5}
  ner: {epochs: 3, learning_rate: 5.0e-5, batch_size: 32, warmup: 0.0, max_length: 510, select_metric: character_macro_f1, patience: 5}
  re: {epochs: 3, learning_rate: 5.0e-5, batch_size: 32, warmup: 0.1, max_length: 256}
  # The recipe's parser reads gold POS tags. The summary marks these rows.
  dp: {epochs: 10, learning_rate: 5.0e-5, batch_size: 32, warmup: 0.1, max_length: 256, gold_pos: true}
  mrc: {epochs: 5, learning_rate: 3.0e-5, batch_size: 16, warmup: 0.0, max_length: 510, select_metric: rouge_w}
  wos: {epochs: 5, learning_rate: 3.0e-5, batch_size: 16, warmup: 0.1, max_length: 510, weight_decay: 0.01, select_metric: slot_micro_f1}

# The klue/* commits are taken from other projects' pins, and are unconfirmed.
models:
  mbert:
    checkpoint: {source: google-bert/bert-base-multilingual-cased, revision: "3f076fdb1ab68d5b2880cb87a0886f315b8146f8"}
    tokenizer: {source: google-bert/bert-base-multilingual-cased, revision: "3f076fdb1ab68d5b2880cb87a0886f315b8146f8"}
    memory_mb: 10000
  xlmr-base:
    checkpoint: {source: FacebookAI/xlm-roberta-base, revision: "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089"}
    tokenizer: {source: FacebookAI/xlm-roberta-base, revision: "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089"}
    memory_mb: 10000
  klue-bert-base:
    checkpoint: {source: klue/bert-base, revision: "77c8b3d707df785034b4e50f2da5d37be5f0f546"}
    tokenizer: {source: klue/bert-base, revision: "77c8b3d707df785034b4e50f2da5d37be5f0f546"}
    memory_mb: 10000
  klue-roberta-base:
    checkpoint: {source: klue/roberta-base, revision: "02f94ba5e3fcb7e2a58a390b8639b0fac974a8da"}
    tokenizer: {source: klue/roberta-base, revision: "02f94ba5e3fcb7e2a58a390b8639b0fac974a8da"}
    memory_mb: 10000
  klue-roberta-large:
    checkpoint: {source: klue/roberta-large, revision: "28d911204e9022eda172571ca8cc61eaffd942f7"}
    tokenizer: {source: klue/roberta-large, revision: "28d911204e9022eda172571ca8cc61eaffd942f7"}
    memory_mb: 16000
    # The recipe's settings for large models. Copy them to any other, such as XLM-R large.
    defaults: {micro_batch_tokens: 4096}
    tasks:
      ynat: {warmup: 0.2}
      sts: {learning_rate: 2.0e-5}
      nli: {warmup: 0.2}
      ner: {learning_rate: 1.0e-5, batch_size: 8}
      re: {learning_rate: 2.0e-5, warmup: 0.2, epochs: 10}
      dp: {warmup: 0.2, epochs: 15, select_metric: uas_macro_f1}
      wos: {learning_rate: 2.0e-5}

# The mean of each task's main metric, shown after the table. Remove this to show none.
composite:
  normalisation: none
  weights: {ynat: 1, sts: 1, nli: 1, ner: 1, re: 1, dp: 1, mrc: 1, wos: 1}

# `klueflow gate REV` fails on a loss that is larger than this and beyond chance.
gate:
  tolerance: 0.5
