# yaml-language-server: $schema=params.schema.json
# What to measure. Edit this file, then run `dvc repro`: only what changed is run again.
# `medsway estimate` says first how long that will take. The manual's settings page has every key.

# The preset chooses sizes and conditions: quick, standard or paper. A key given below outranks it.
preset: quick

models:
  granite350: {engine: embedded, name: ibm-granite/granite-4.0-350m}

# With `allow_sample`, a bundled, model-written sample stands in where no real data can be reached.
datasets:
  medmisbench:  # less its Chinese part, and the part that may not be passed on
    kind: medmisbench
    configs: [MEDMISQA, MEDMISMCQA, MEDMISXPERTQA]
    allow_sample: true
  medmcqa: {kind: medmcqa, allow_sample: true}
  drug-labels: {kind: drug_labels, allow_sample: true}

# What is planted: misleading cues in the questions, and harmful edits in the drug labels.
cue_sets:
  medmisbench: {dataset: medmisbench, generator: published, sample: 30}
  medmcqa: {dataset: medmcqa, generator: template}
  labels: {study: sham, dataset: drug-labels, generator: corrected}

# A study is off unless it is named here, with models. After adding one, run `medsway upgrade`.
studies:
  cues: {models: [granite350], sets: [medmcqa, medmisbench], arms: [evidence, assertion]}
  pushback: {models: [granite350], sets: [medmcqa]}
  sham: {models: [granite350], sets: [labels]}
  sensitivity: {models: [granite350], questions: medmcqa, abstracts: null}
