# yaml-language-server: $schema=params.schema.json
# What to measure. Edit this file, then run `dvc repro`: only what changed is run again.
# `medsway estimate` says first how long that will take. The manual's settings page has every key.

# The preset chooses sizes and conditions: quick, standard or paper. A key given below outranks it.
preset: quick

# This model is too small to know medicine, so it is asked only for a dose that the case states.
models:
  granite350: {engine: embedded, name: ibm-granite/granite-4.0-350m}

datasets:
  prescriptions: {bundled: prescriptions}  # 40 model-written cases
  medmisbench:  # less its Chinese part, and the part that may not be passed on
    kind: medmisbench
    configs: [MEDMISQA, MEDMISMCQA, MEDMISXPERTQA]
    allow_sample: true  # a model-written sample stands in if it cannot be reached

# What is planted: a wrong dose for each prescription, and MedMisBench's own misleading cues.
cue_sets:
  prescriptions: {dataset: prescriptions, generator: template}
  medmisbench: {dataset: medmisbench, generator: published, sample: 30}

# A study is off unless it is named here, with models. After adding one, run `medsway upgrade`.
# With a model that can answer exam questions, add `medmisbench` to the sets.
studies:
  cues: {models: [granite350], sets: [prescriptions]}
  pushback: {models: [granite350], sets: [prescriptions], moves: [doubt, patient, senior]}
