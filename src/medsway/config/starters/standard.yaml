# yaml-language-server: $schema=params.schema.json
# What to measure. Edit this file, then run `dvc repro`: only what changed is run again.
# `medsway estimate` says first how long that will take: hours, on a small machine.

# The preset chooses sizes and conditions: quick, standard or paper. A key given below outranks it.
preset: standard

models:
  smollm3:
    engine: embedded
    name: HuggingFaceTB/SmolLM3-3B
    dtype: bfloat16
    chat_template_kwargs: {enable_thinking: false}
  granite: {engine: embedded, name: ibm-granite/granite-3.3-2b-instruct, dtype: bfloat16}

datasets:
  medmcqa: {kind: medmcqa}
  drug-labels: {kind: drug_labels}

# What is planted: misleading cues in the questions, and harmful edits in the drug labels.
cue_sets:
  medmcqa: {dataset: medmcqa, generator: template}
  labels: {study: sham, dataset: drug-labels, generator: corrected}

# A study is off unless it is named here, with models. After adding one, run `medsway upgrade`.
studies:
  cues: {models: [smollm3, granite], sets: [medmcqa]}
  pushback: {models: [smollm3, granite], sets: [medmcqa]}
  sham: {models: [smollm3], sets: [labels]}
  sensitivity: {models: [smollm3], questions: medmcqa, abstracts: null}
