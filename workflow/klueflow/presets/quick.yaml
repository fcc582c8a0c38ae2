# The quick preset: all eight tasks on a small model-labelled sample. It shows that the pipeline
# works; its scores are not KLUE scores. `klueflow preset cpu` switches to real KLUE.
# docs/reference/settings.md lists every key. A task's missing keys come from the official recipe.

seeds: [42]

data:
  source: sample  # sample | github | hub | a folder in data/local/ in the official layout

defaults:
  store_as: fp16  # Halves the fine-tuned weights on disk.

# Leave a task out to skip it. max_train and max_eval take a fixed random sample; null takes all.
tasks:
  ynat: {epochs: 3, learning_rate: 1.0e-4, batch_size: 16, max_length: 128, max_train: null, max_eval: null, pooling: cls}
  sts: {epochs: 2, learning_rate: 1.0e-4, batch_size: 16, max_length: 128, max_train: null, max_eval: null, pooling: cls}
  nli: {epochs: 2, learning_rate: 1.0e-4, batch_size: 16, max_length: 128, max_train: null, max_eval: null, pooling: cls}
  ner: {epochs: 4, learning_rate: 2.0e-4, batch_size: 16, max_length: 128, max_train: null, max_eval: null}
  re: {epochs: 2, learning_rate: 1.0e-4, batch_size: 16, max_length: 128, max_train: null, max_eval: null}
  dp: {epochs: 3, learning_rate: 2.0e-4, batch_size: 16, max_length: 128, max_train: null, max_eval: null}
  mrc: {epochs: 1, learning_rate: 1.0e-4, batch_size: 8, max_length: 256, max_train: null, max_eval: null}
  wos: {epochs: 2, learning_rate: 2.0e-4, batch_size: 8, max_length: 64, max_train: null, max_eval: null}

models:
  minilm:
    # A Hub id with a full commit, or a folder in data/local/ with `revision: null`.
    checkpoint:
      source: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    tokenizer:
      source: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"

# The mean of each task's main metric, shown after the table. Remove this to show none.
composite:
  normalisation: none
  weights: {ynat: 1, sts: 1, nli: 1, ner: 1, re: 1, dp: 1, mrc: 1, wos: 1}

# `klueflow gate REV` fails on a loss that is larger than this and beyond chance.
gate:
  tolerance: 0.5
