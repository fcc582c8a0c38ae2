# The generated preset: BERTScore and fact extraction on the model-labelled sample. Nothing is trained.
# Both sections also work beside `tasks` and `models`. docs/reference/bertscore.md and docs/reference/facts.md list every key.

seeds: [42]

bertscore:
  restyled:
    source: data/sample/generated/rewrites.jsonl
    checkpoint:
      source: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    layer: 12
    by: [instruction]
    # Each band's lowest F1. These only show the form: choose yours by reading your own pairs.
    bands: {low: 0, middle: 0.6, high: 0.85}

facts:
  notes:
    diary:
      source: data/sample/generated/notes.jsonl
      aliases: data/sample/generated/aliases.json
      strip_particles: true
      symmetric: [배우자]
  systems:
    careful: {notes: diary, predictions: data/sample/generated/careful.jsonl}
    eager: {notes: diary, predictions: data/sample/generated/eager.jsonl}
    # served:
    #   notes: diary
    #   relations: [근무지, 거주지, 출생지, 출신학교, 배우자, 자녀, 설립자, 소재지]
    #   server: {url: "http://localhost:8080/v1", model: my-model, digest: null}
