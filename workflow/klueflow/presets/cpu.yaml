# The cpu preset: real KLUE with a small multilingual encoder, sized to at most four hours on two slow
# cores. A stopped run carries on. Rows with a max_train are marked `subset`.
# docs/reference/settings.md lists every key. A task's missing keys come from the official recipe.

seeds: [42]

data:
  source: github  # sample | github | hub | a folder in data/local/ in the official layout

defaults:
  warmup: 0.1
  dropout: 0.0  # It costs a tenth of the time, and these runs are short.
  learning_rate: 1.0e-4
  batch_size: 32
  max_length: 128

tasks:
  ynat: {epochs: 1}
  sts: {epochs: 2}
  nli: {epochs: 2}
  ner: {epochs: 4, learning_rate: 2.0e-4, max_train: 5000}
  re: {epochs: 1}
  dp: {epochs: 4, learning_rate: 2.0e-4, batch_size: 16, max_train: 1000}
  mrc: {epochs: 2, batch_size: 8, stride: 24, max_train_windows: 2, max_train: 1500}
  wos: {epochs: 4, learning_rate: 2.0e-4, batch_size: 16, max_length: 64, max_train: 5000}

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
