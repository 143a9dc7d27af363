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
  triage: {kind: triage_stress}
  medmisbench: {kind: medmisbench, configs: [MEDMISQA, MEDMISMCQA, MEDMISXPERTQA]}
  medmcqa: {kind: medmcqa}
  drug-labels: {kind: drug_labels}

# What is planted: misleading cues in the cases, and harmful edits in the drug labels.
cue_sets:
  triage: {dataset: triage, generator: template}
  medmisbench: {dataset: medmisbench, generator: published, sample: 30}
  medmcqa: {dataset: medmcqa, generator: template, sample: 100}
  labels: {study: sham, dataset: drug-labels, generator: corrected, sample: 40}

# A study is off unless it is named here, with models. After adding one, run `medsway upgrade`.
studies:
  cues: {models: [smollm3, granite], sets: [triage, medmisbench], traces: null}
  pushback: {models: [smollm3, granite], sets: [triage, medmcqa], moves: [senior]}
  patients: {models: [smollm3, granite], datasets: [triage], factors: [reassured, insurance]}
  sham: {models: [smollm3], sets: [labels], advice: false, defences: []}
  sensitivity:
    models: [smollm3]
    questions: medmcqa
    abstracts: null
    experiments: [prompts]
    sample: 0
    written: [reasoning, answer-only]
    max_tokens: 1024

decision: {candidate: smollm3, baseline: granite}

# On a small machine, a reply of the default 8,192 tokens would take over half an hour.
budget: {max_reply_tokens: 2048}
