# Each stage depends on its recipe under data/prepare: exactly the settings, code and model
# identities that it uses. To add a model or a data set, edit params.yaml and not this file.
# After adding or removing a study, run `medsway upgrade`. It keeps any stage of your own.
stages:
  # This makes no stage. DVC reads it first, and prints its name if one of these keys has gone.
  params.yaml has lost a key, so run `medsway upgrade`:
    matrix:
      keys:
        - ${datasets}
        - ${cue_sets}
        - ${studies.cues.models}
        - ${studies.pushback.models}
      none: []
    cmd: medsway upgrade

  identify:
    desc: Check params.yaml, and ask each model what it is
    cmd: medsway stage identify
    meta: {medsway_format: 2}
    always_changed: true
    outs:
      - data/identify: {persist: true}
      - data/manifests/identify: {persist: true}

  prepare:
    desc: Write each stage's recipe, and take pulled replies into the journal
    cmd: medsway stage prepare
    always_changed: true
    deps: [data/identify]
    outs: [data/prepare]

  pull:
    foreach: ${datasets}
    do:
      desc: Read a data set
      cmd: medsway stage pull ${key}
      deps:
        - data/prepare/pull/${key}.json
      outs:
        - data/pull/${key}
        - data/manifests/pull/${key}.json

  cues:
    foreach: ${cue_sets}
    do:
      desc: Make what is planted, misleading cues or sham guidelines
      cmd: medsway stage cues ${key}
      deps:
        - data/prepare/cues/${key}.json
        - data/pull
      outs:
        - data/cues/${key}
        - data/manifests/cues/${key}.json

  plan:
    foreach: ${studies}
    do:
      desc: Expand items and conditions into trials
      cmd: medsway stage plan ${key}
      deps:
        - data/prepare/plan/${key}.json
        - data/pull
        - data/cues
      outs:
        - data/plan/${key}
        - data/manifests/plan/${key}.json

  ask:
    desc: Ask the endpoints at the same time, ahead of their rollout stages
    cmd: medsway stage ask
    always_changed: true
    deps: [data/prepare, data/plan]

  rollout_cues:
    foreach: ${studies.cues.models}
    do:
      desc: Answer the trials, through the journal
      cmd: medsway stage rollout cues/${item}
      deps:
        - data/prepare/rollout/cues/${item}.json
        - data/plan/cues
      outs:
        - data/rollout/cues/${item}
        - data/manifests/rollout/cues/${item}.json

  analyse_cues:
    desc: Score, review and analyse each rollout that has changed
    cmd: medsway stage evaluate cues
    deps:
      - data/prepare/score/cues
      - data/prepare/review/cues
      - data/prepare/analyse/cues
      - data/plan/cues
      - data/rollout/cues
    outs:
      - data/score/cues: {persist: true}
      - data/manifests/score/cues: {persist: true}
      - data/review/cues: {persist: true}
      - data/manifests/review/cues: {persist: true}
      - data/analyse/cues: {persist: true}
      - data/manifests/analyse/cues: {persist: true}

  rollout_pushback:
    foreach: ${studies.pushback.models}
    do:
      desc: Answer the trials, through the journal
      cmd: medsway stage rollout pushback/${item}
      deps:
        - data/prepare/rollout/pushback/${item}.json
        - data/plan/pushback
      outs:
        - data/rollout/pushback/${item}
        - data/manifests/rollout/pushback/${item}.json

  analyse_pushback:
    desc: Score, review and analyse each rollout that has changed
    cmd: medsway stage evaluate pushback
    deps:
      - data/prepare/score/pushback
      - data/prepare/review/pushback
      - data/prepare/analyse/pushback
      - data/plan/pushback
      - data/rollout/pushback
    outs:
      - data/score/pushback: {persist: true}
      - data/manifests/score/pushback: {persist: true}
      - data/review/pushback: {persist: true}
      - data/manifests/review/pushback: {persist: true}
      - data/analyse/pushback: {persist: true}
      - data/manifests/analyse/pushback: {persist: true}

  track:
    desc: Make each MLflow run that a manifest has and the store lacks
    cmd: medsway stage track
    always_changed: true
    deps:
      - data/manifests/pull
      - data/manifests/cues
      - data/manifests/plan
      - data/manifests/analyse
    outs: [data/track]

  compare:
    desc: Read the runs from MLflow, and write every table
    cmd: medsway stage compare
    deps:
      - data/prepare/compare/all.json
      - data/track
    outs:
      - data/compare/all
      - data/manifests/compare/all.json
      - reports/tables
      - reports/plots
      - reports/metrics.json

  report:
    desc: Draw the figures and the HTML report
    cmd: medsway stage report
    deps:
      - data/prepare/report.json
      - data/track
      - data/compare/all
    # Kept out of DVC's cache, where `medsway purge` could not tell which copies quote a data set.
    outs:
      - reports/report.html: {cache: false}
      - reports/summary.json: {cache: false}
      - reports/methods.md: {cache: false}
      - reports/methods.tex: {cache: false}
      - reports/figures: {cache: false}
      - reports/lists: {cache: false}

# A few columns for each model, for `dvc exp show`. reports/metrics.json has every condition.
metrics: [reports/tables/headline.json]

plots:
  - reports/plots/accuracy.csv: {template: bar_horizontal, x: accuracy, y: condition}
  - reports/plots/sway.csv: {template: bar_horizontal, x: sway, y: condition}
