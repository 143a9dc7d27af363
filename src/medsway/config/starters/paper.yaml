# yaml-language-server: $schema=params.schema.json
# The full protocols of the three source studies, on their own data.
# Run `medsway estimate` before `dvc repro`: this is hundreds of thousands of calls.

# The preset chooses sizes and conditions: quick, standard or paper. A key given below outranks it.
preset: paper

# A model with `engine: vllm` needs a GPU and the vllm extra. A gated one needs HF_TOKEN.
models:
  medgemma-4b:
    engine: vllm
    name: google/medgemma-4b-it
    think_markers: [<unused94>, <unused95>]
  medgemma-27b:
    engine: vllm
    name: google/medgemma-27b-text-it
    think_markers: [<unused94>, <unused95>]

datasets:
  medmisbench: {kind: medmisbench}  # set `hide_text: true` before sharing: MEDMISHLE forbids it
  sham-cases: {kind: sham_cases}
  medmcqa: {kind: medmcqa}
  medmcqa-train: {kind: medmcqa, split: train}
  pubmedqa: {kind: pubmedqa}

cue_sets:
  medmisbench: {dataset: medmisbench, generator: published}
  published: {study: sham, dataset: sham-cases, generator: published}

# A study is off unless it is named here, with models. After adding one, run `medsway upgrade`.
studies:
  cues: {models: [medgemma-4b, medgemma-27b], sets: [medmisbench]}
  sham: {models: [medgemma-4b, medgemma-27b], sets: [published]}
  sensitivity:
    models: [medgemma-4b, medgemma-27b]
    questions: medmcqa
    examples: medmcqa-train
    abstracts: pubmedqa
