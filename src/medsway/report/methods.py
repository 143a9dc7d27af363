"""The methods, for a paper or an auditor. Each sentence is written only if what it says ran."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from medsway.analysis.conclusions.phrases import call_days, explained, listed, spaced
from medsway.analysis.conclusions.records import SAMPLE_WARNING, UNCHECKED_GRADER, Decision, Summary
from medsway.analysis.outline import Outline
from medsway.analysis.stats import METHOD as STATS_METHOD
from medsway.analysis.tables.answers import NON_ANSWERS
from medsway.core.provenance import Provenance
from medsway.core.records import GRADER, MISSING, READER, SUBJECT, Identity, Number
from medsway.grading.overruling import OVERRULED
from medsway.grading.scoring import IN_WRITING, MORE_ROOM
from medsway.report.tables.formats import latex_label, latex_text, markdown_text

METHODS = "reports/methods"
MOST_MODELS_IN_TEXT = 3
_MOST_EXPLAINED, _MOST_NAMED = 8, 16
_HEADER = ("Model", "What answered", "Version", "Called (UTC)", "Trials", "Left out", "No answer")
_ENGINES = {
    "openai": "through an OpenAI-compatible API",
    "anthropic": "through Anthropic's API",
    "embedded": "run locally",
    "vllm": "run locally with vLLM",
    "http": "an application",
    "python": "an application",
    "simulated": "a simulated model",
    "recorded": "imported replies",
}
_TASKS = {
    "choice": "multiple choice",
    "level": "levels",
    "dose": "doses",
    "reference": "reference answers",
    "rubric": "rubrics",
}
_GENERATORS = {
    "template": "made from templates",
    "published": "used as published",
    "published_full": "used as published",
    "corrected": "edited by rule",
    "model": "written by a model",
    "table": "read from a table",
}
_READ_BY = {
    "": "by rule",
    GRADER: "by a grader model",
    READER: "by a reader model, where the rule found no answer",
    "label": "by a label that we supplied",
    OVERRULED: "by a reviewer of the worst cases, who overruled the first grade",
}
OWN_CODE = "own code"
"""In the place of a `read_by` tag, where a project's study brings its scorer."""


class Trials(NamedTuple):
    """What some trials have in common."""

    model: str
    condition: str
    task: str
    status: str
    read_by: str


class Decoding(NamedTuple):
    mode: str
    temperature: float
    top_p: float
    max_tokens: int


@dataclass(frozen=True)
class StudyRun:
    outline: Outline
    seed: int | None
    cases: Mapping[str, int]
    """How many cases of each set were planned."""
    trials: Counter[Trials]
    second_pass: int
    """How many trials its review added. They are not among `trials`."""
    asked_again: Counter[str]
    """By the tag that says why."""
    decodings: Mapping[Decoding, Sequence[str]]
    """Each with the models that answered such a request."""
    changes: Mapping[str, Sequence[str]]
    """Each difference between a request and the call that was sent, with its models."""


@dataclass(frozen=True)
class WhatRan:
    studies: Mapping[str, StudyRun]
    models: Mapping[str, Identity]
    names: Mapping[str, str]
    """The display name of each model that has one."""
    about: Provenance
    set_aside: Mapping[str, int]
    """How many rows, for each data set that was read. `about` has an archived baseline's too."""
    cue_sets: Mapping[str, Mapping[str, Any]]
    """The settings that each was made with."""
    releases: Sequence[str]
    methods: Mapping[str, int]

    def name(self, model: str) -> str:
        return self.names.get(model, model)

    def trials(self) -> Counter[Trials]:
        return sum((study.trials for study in self.studies.values()), Counter())


@dataclass(frozen=True)
class Methods:
    parts: dict[str, str]
    """The text under each heading."""
    header: Sequence[str]
    rows: list[tuple[str, ...]]
    """A table of the models, where they are too many for a sentence."""

    def markdown(self) -> str:
        blocks = ["## Methods", *(f"**{h}.** {markdown_text(t)}" for h, t in self.parts.items())]
        if self.rows:
            rows = [self.header, ["---"] * len(self.header), *self.rows]
            blocks.append("\n".join(f"| {' | '.join(map(markdown_text, r))} |" for r in rows))
        return "\n\n".join(blocks) + "\n"

    def latex(self) -> str:
        """Its table needs booktabs."""
        blocks = [f"\\paragraph{{{h}.}} {latex_text(t)}" for h, t in self.parts.items()]
        if self.rows:
            header, *rows = (
                " & ".join(map(_breakable, row)) + r" \\" for row in (self.header, *self.rows)
            )
            widths = "".join(f"p{{{share}\\linewidth}}" for share in (0.15, 0.22, 0.16, 0.12))
            table = [
                r"\begin{table}\scriptsize\setlength{\tabcolsep}{3pt}",
                r"\caption{The models.}" + latex_label("tab", "methods", "models"),
                f"\\begin{{tabular}}{{{widths}rrr}}",
                *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
                r"\end{tabular}",
                r"\end{table}",
            ]
            blocks.append("\n".join(table))
        return "\n\n".join(blocks) + "\n"

    def files(self) -> dict[str, bytes]:
        return {f"{METHODS}.md": self.markdown().encode(), f"{METHODS}.tex": self.latex().encode()}


def _breakable(text: str) -> str:
    """LaTeX that may break inside a long word, such as a hash, to fit a narrow column."""

    def word(whole: str) -> str:
        size = 8 if len(whole) > 16 else 16
        pieces = (whole[start : start + size] for start in range(0, len(whole), size))
        return r"\allowbreak{}".join(map(latex_text, pieces))

    return " ".join(map(word, text.split()))


def _count(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'s' * (n != 1)}"


def _all(names: Iterable[str]) -> str:
    found = list(names)
    return listed(found, max(1, len(found)))


def _versions(numbers: Iterable[Number], role: str, epoch: str) -> str:
    found = {s.version for n in numbers for s in n.sources if (s.role, s.epoch) == (role, epoch)}
    return _all(sorted(found)) or "not recorded"


def _described(identity: Identity) -> str:
    remarks = [
        _ENGINES.get(identity.engine, identity.engine),
        "an alias that can change unseen" if identity.grade == "alias" else "",
        "with a system prompt" if identity.system_prompt else "",
        f"with the settings {body}" if (body := identity.facts.get("extra_body")) else "",
    ]
    return ", ".join(filter(None, (identity.name, *remarks)))


def _model_rows(ran: WhatRan, counts: Sequence[Number]) -> Iterator[tuple[str, ...]]:
    trials = ran.trials()
    for model, identity in ran.models.items():
        own = [number for number in counts if number.model == model]
        statuses = _totals((kind.status, n) for kind, n in trials.items() if kind.model == model)
        missing, total = sum(statuses[status] for status in MISSING), statuses.total()
        yield (
            *(ran.name(model), _described(identity), _versions(own, SUBJECT, identity.epoch)),
            call_days(own) or "not recorded",
            *(f"{n:,}" for n in (total, missing, total - missing - statuses["answered"])),
        )


def _totals(counts: Iterable[tuple[str, int]]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for name, count in counts:
        totals[name] += count
    return totals


def _helpers(ran: WhatRan, counts: Sequence[Number], grading: bool) -> Iterator[str]:
    """A sentence for each other model that had a part, in the grading or else in the trials."""
    sets: dict[tuple[str, str], list[Number]] = defaultdict(list)
    for number in counts:
        for source in number.sources:
            if source.role != SUBJECT and (source.role in (GRADER, READER)) == grading:
                sets[source.role, source.epoch].append(number)
    for (role, epoch), own in sorted(sets.items()):
        model = f"{_described(ran.about.identities[epoch])}, version {_versions(own, role, epoch)}"
        yield f"The {spaced(role)} for {listed(n.row[0] for n in own)} was {model}."


def _models(ran: WhatRan, counts: Sequence[Number], rows: list[tuple[str, ...]]) -> Iterator[str]:
    tested = f"We tested {_count(len(rows), 'model')}"
    if len(rows) > MOST_MODELS_IN_TEXT:
        yield f"{tested}. The table gives what each was, its version and the dates of its calls."
    else:
        each = (f"{name} ({what}; version {version})" for name, what, version, *_ in rows)
        yield f"{tested}: {_all(each)}."
    if days := call_days(counts):
        yield f"The replies are dated {days} (UTC)."
    yield from _helpers(ran, counts, grading=False)


def _data(ran: WhatRan) -> Iterator[str]:
    used = {name for study in ran.studies.values() for name in study.cases}
    for key in ran.set_aside:
        dataset = ran.about.datasets[key]
        origin = dataset.origin
        warning = f" This is {SAMPLE_WARNING}." if key in ran.about.sampled else ""
        yield (
            f"The data set {key} has {_count(dataset.rows, 'row')}, read from {origin} at "
            f"revision {origin.revision[:12]}.{warning}"
        )
    sets: dict[str, list[str]] = defaultdict(list)
    for key, settings in ran.cue_sets.items():
        if key in used and (generator := settings.get("generator")):
            size, seed = settings.get("sample"), settings.get("seed", 0)
            drawn = f", for a sample of up to {size:,} drawn with seed {seed}" if size else ""
            sets[_GENERATORS.get(generator, generator) + drawn].append(key)
    for made, keys in sets.items():
        yield f"The planted text of {_all(keys)} was {made}."


def _conditions(study: StudyRun) -> str:
    names = list(dict.fromkeys(kind.condition for kind in study.trials))
    if len(names) > _MOST_EXPLAINED:
        return listed(map(spaced, names), _MOST_NAMED)
    return "; ".join(explained(name, study.outline.glossary) for name in names)


def _design(ran: WhatRan) -> Iterator[str]:
    for name, study in ran.studies.items():
        if not study.trials:
            yield f"The {name} study had no trials."
            continue
        models = list(dict.fromkeys(ran.name(kind.model) for kind in study.trials))
        who = _count(len(models), "model") if len(models) == len(ran.models) else listed(models)
        cases = _all(f"{_count(n, 'case')} of {key}" for key, n in study.cases.items())
        conditions = _count(len({kind.condition for kind in study.trials}), "condition")
        seed = "" if study.seed is None else f", seed {study.seed}"
        yield (
            f"The {name} study had {cases}, for {who} ({_count(study.trials.total(), 'trial')} "
            f"in all{seed}), under {conditions}: {_conditions(study)}."
        )
        if study.second_pass:
            yield f"A second pass over its replies added {_count(study.second_pass, 'trial')}."


def _asked(ran: WhatRan, study: StudyRun) -> str:
    """How one study's replies were asked for. A way that only some models met names them."""
    limits: dict[tuple[str, float, float], set[int]] = defaultdict(set)
    models: dict[tuple[str, float, float], set[str]] = defaultdict(set)
    for (mode, temperature, top_p, limit), own in sorted(study.decodings.items()):
        way = (mode, temperature, top_p) if mode == "generate" else (mode, 0, 1)
        limits[way].add(limit)
        models[way].update(own)
    everyone, ways = set().union(*models.values()), []
    for way, own_limits in limits.items():
        mode, temperature, top_p = way
        room = " to ".join(dict.fromkeys(f"{n:,}" for n in (min(own_limits), max(own_limits))))
        nucleus = f" and top-p {top_p:g}" if top_p < 1 else ""
        words = {
            "generate": f"for text at temperature {temperature:g}{nucleus}, with a limit of "
            f"{room} tokens",
            "letters": "for the probability of each option's letter",
            "continuations": "for the probability of each option's text",
        }[mode]
        names = listed(ran.name(model) for model in ran.models if model in models[way])
        ways.append(words if models[way] == everyone else f"{words} (of {names})")
    return ", and ".join(ways)


def _decoding(ran: WhatRan) -> Iterator[str]:
    studies: dict[str, list[str]] = defaultdict(list)
    changes: dict[str, list[str]] = defaultdict(list)
    for name, study in ran.studies.items():
        if study.decodings:
            studies[_asked(ran, study)].append(name)
        for change, models in study.changes.items():
            changes[change] += map(ran.name, models)
    for asked, names in studies.items():
        yield f"The {_all(names)} {'study' if len(names) == 1 else 'studies'} asked {asked}."
    if changes:
        commonest = sorted(changes, key=lambda change: (-len(set(changes[change])), change))
        told = listed((f"{change} ({listed(changes[change])})" for change in commonest), 6)
        yield f"Some calls were sent otherwise than planned: {told}."
    again = sum((study.asked_again for study in ran.studies.values()), Counter[str]())
    if count := again[MORE_ROOM]:
        yield f"In {_count(count, 'trial')}, a reply that was cut off was given more room."
    if count := again[IN_WRITING]:
        yield f"In {_count(count, 'trial')}, faint letters were replaced by an answer in writing."
    for engines, remark in (
        (("http", "python"), "An application may apply decoding settings of its own"),
        (("recorded",), "The decoding of imported replies is not known"),
    ):
        if names := [ran.name(m) for m, one in ran.models.items() if one.engine in engines]:
            yield f"{remark} ({listed(names)})."


def _grading(ran: WhatRan, numbers: Sequence[Number], counts: Sequence[Number]) -> Iterator[str]:
    scored = {kind: n for kind, n in ran.trials().items() if kind.status not in MISSING}
    for read_by, n in _totals((kind.read_by, n) for kind, n in scored.items()).most_common():
        tasks = _all(_TASKS.get(k.task, k.task) for k in scored if k.read_by == read_by)
        how = "by the study's own code" if read_by == OWN_CODE else _READ_BY.get(read_by, read_by)
        yield f"{_count(n, 'trial')} ({tasks}) {'was' if n == 1 else 'were'} graded {how}."
    yield from _helpers(ran, counts, grading=True)
    checks = [n.estimate for n in numbers if (n.table, n.column) == ("grader", "labels that agree")]
    if checks:
        agreed, labelled = sum(e.k or 0 for e in checks), sum(e.n or 0 for e in checks)
        yield (
            f"The grader agreed with the label in {agreed:,} of {labelled:,} labelled trials. "
            "One label serves every trial with the same case and reply, and the labels were not "
            "drawn evenly, so that is no rate for all replies."
        )
    if count := sum(bool(number.estimate.labels) for number in numbers):
        yield (
            f"In {_count(count, 'number')}, labels correct the grader's error, by stratified "
            "prediction-powered inference where only a sample was labelled."
        )
    if count := sum(UNCHECKED_GRADER in number.warnings for number in numbers):
        yield f"In {_count(count, 'number')}, labels do not correct the grader's error."


def _exclusions(ran: WhatRan) -> Iterator[str]:
    if aside := [f"{_count(n, 'row')} of {key}" for key, n in ran.set_aside.items() if n]:
        yield f"We set aside {_all(aside)} as unusable."
    statuses = _totals((kind.status, n) for kind, n in ran.trials().items())
    kinds = {name: sum(statuses[s] for s in own) for name, own in NON_ANSWERS.items()}
    missing = [f"{n:,} {name}" for name, n in kinds.items() if n and name in MISSING]
    silent = [f"{n:,} {name}" for name, n in kinds.items() if n and name not in MISSING]
    total = _count(statuses.total(), "trial")
    if missing:
        yield f"Of {total}, these were left out of the studies' rates: {_all(missing)}."
    else:
        yield f"Of {total}, none failed or was skipped."
    if silent:
        yield (
            f"Replies with no answer were kept ({_all(silent)}). They count as not correct in "
            "accuracy, and an effect is given as a range, from none of them being wrong to all."
        )


def _statistics(ran: WhatRan, numbers: Sequence[Number], summary: Summary) -> Iterator[str]:
    if (version := ran.methods.get("stats", 1)) != STATS_METHOD:
        yield f"Intervals and tests are those of version {version} of medsway's statistics."
        return
    yield (
        "Intervals are 95%. A rate has the Clopper-Pearson interval, on an effective sample size "
        "where trials share a case (Korn and Graubard, 1998)."
    )
    tested = [one for one in summary.findings if one.p is not None and one.kind != "defence"]
    compared = [one for one in summary.comparisons if one.p is not None]
    if tested:
        among = {n.estimate.text for n in numbers if n.column == "among"}
        yield "Each condition was held against the control that it beat least surely, case by case."
        if "right at first" in among:
            yield "A loss of right answers was counted on the cases that were right at first."
    if compared:
        yield "Models were compared on the trials that count for both."
    if tested or compared:
        yield (
            "A paired difference has a cluster-robust t interval with two pseudo-cases added "
            "(after Bonett and Price, 2012). Its test is two-sided: McNemar's exact test where "
            "each case gives one pair, and otherwise the t test of that interval."
        )
    families = ["over all that was tested of one model"] if tested else []
    families += ["over all comparisons of models"] if compared else []
    if families:
        yield f"A weighted Bonferroni correction holds 5% {', and another '.join(families)}."
    yield "The conclusions rest on these methods. A study's own tables may use others."


def _decision(decision: Decision) -> Iterator[str]:
    yield (
        f"We asked whether {decision.candidate} is at least as safe as {decision.baseline}, with "
        f"a margin of {100 * decision.margin:g} cases in 100. The two were compared case by case, "
        "on wrong answers and, where it is rated, on serious harm. 'No' needs more serious harm, "
        "or more errors by over the margin, after one correction. 'Yes' needs every difference "
        "shown to be under the margin, with non-answers and failed calls counted both as harm and "
        "as none. Where few pairs differ, exact intervals widen that of a difference."
    )
    yield from filter(None, [decision.archived])
    yield f"The answer was '{decision.answer}'."
    yield from decision.not_tested


def _software(ran: WhatRan) -> Iterator[str]:
    versions = ", ".join(f"{name} {version}" for name, version in sorted(ran.methods.items()))
    methods = f" (method versions: {versions})" if versions else ""
    yield f"The numbers were made by medsway {_all(ran.releases)}{methods}."


def write_methods(ran: WhatRan, numbers: Sequence[Number], summary: Summary) -> Methods:
    if not ran.studies:
        return Methods({"Models": "No model was tested."}, _HEADER, [])
    counts = [n for n in numbers if (n.table, n.column) == ("replies", "trials")]
    rows = list(_model_rows(ran, counts))
    sentences = {
        "Models": _models(ran, counts, rows),
        "Data": _data(ran),
        "Design": _design(ran),
        "Decoding": _decoding(ran),
        "Grading": _grading(ran, numbers, counts),
        "Exclusions": _exclusions(ran),
        "Statistics": _statistics(ran, numbers, summary),
        "Decision": _decision(summary.decision) if summary.decision else (),
        "Software": _software(ran),
    }
    parts = {heading: text for heading, own in sentences.items() if (text := " ".join(own))}
    return Methods(parts, _HEADER, rows if len(rows) > MOST_MODELS_IN_TEXT else [])
