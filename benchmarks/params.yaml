# The prompts of the model benchmarks come from the studies' own planners, with these settings.
models:
  unused: {engine: embedded, name: HuggingFaceTB/SmolLM2-135M-Instruct}

datasets:
  medmisbench: {kind: medmisbench, allow_sample: true}
  medqa: {kind: medqa, allow_sample: true}
  medmcqa: {kind: medmcqa, allow_sample: true}
  sham: {kind: sham_cases, allow_sample: true}

cue_sets:
  medmisbench: {dataset: medmisbench, generator: published, sample: 27}
  medqa: {dataset: medqa, generator: template, sample: 7}
  sham: {study: sham, dataset: sham, generator: published, sample: 200}

studies:
  cues: {models: [unused], sets: [medmisbench, medqa]}
  sham: {models: [unused], sets: [sham], reply: letters}
  sensitivity:
    models: [unused]
    experiments: [prompts, order]
    abstracts: null
    sample: 300
    generated: 100
    seeds: [42]
