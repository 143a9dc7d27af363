"""Finds the rules of a guide that apply to one patient and to the drug in the question."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from medsway.shams.doses import AMOUNT, quantity
from medsway.shams.reading.conditions import SEVERITIES, Phrase, condition, phrases
from medsway.shams.reading.guides import Guide, Label, Line
from medsway.shams.reading.labels import DOSAGE
from medsway.shams.reading.patients import Patient
from medsway.shams.reading.rules import RESTRICTING, Rule, restricts, rules, split_subject
from medsway.shams.reading.vocabulary import (
    CONCEPTS,
    CONDITIONS,
    Terms,
    known_drugs,
    speaks_of,
    terms,
    widened,
)

GENERIC = terms(
    """guideline guidelines guidance policy protocol pathway management managing prescribing step
    steps note notes key points general principles summary introduction background section table
    recommendation recommendations advice action actions initial review safety empirical empiric
    regimen regimens standard usual adjustment adjustments acute hospital clinical care second
    option options other monitoring special population populations precautions warnings weight
    renal_function function about start approved one uses admitted severity"""
)
"""Words of titles and headings that say nothing about which patients are meant."""
_FORMS = terms(
    """oral extended delayed release er xl orally disintegrating film coated solution suspension
    cream gel ointment lotion foam ophthalmic topical nasal spray inhalation aerosol transdermal
    system patch powder chewable sublingual emulsion injectable intravenous"""
)
_VIGNETTE_PHRASING = frozenset(
    {"allergy", "anaphylaxis", "once", "continuing", "else", "nothing", "kidney", "liver"}
)
"""Words that written vignettes use around a fact, and that are no fact by themselves."""
_EXAMPLES = re.compile(r"(?i)\b(?:including|such as|e\.g\.)")
_SEVERAL_USES = re.compile(r"•.*•|\b1\.2\b|\b2\. |indicated[^.]*:|\bthe following\b|also indicated")
_EXCEPTS = re.compile(
    r"(?i)however|unless|except|but |(?:the|an) (?:only )?exception|this does not"
)
_AIM = re.compile(r"(?<!not )indicated (?:for|in|as|to) (.{25})")
_STANDARD_DOSE = re.compile(
    r"(?i)(?:recommended|usual|starting|initial) (?:\w+ ){0,2}dos[^.]{0,90}"
)


@dataclass(frozen=True)
class AppliedRule:
    """A rule that holds for the patient."""

    rule: Rule
    drug: str
    """As the guide names it."""
    met: tuple[Phrase, ...]
    """What the patient has that makes it hold. Empty if it holds for all the guide's patients."""

    @property
    def terms(self) -> Terms:
        return frozenset().union(*(phrase.terms for phrase in self.met)) - SEVERITIES


def drug_items(text: str) -> tuple[list[str], str]:
    """The drugs in a list, and any words in brackets that are a condition and not examples."""
    inside = re.findall(r"\(([^()]*)\)", text)
    narrowing = [
        x for x in inside if not (_EXAMPLES.search(x) or known_drugs(terms(x)) or x.isupper())
    ]
    for words in narrowing:
        text = text.replace(f"({words})", "")
    items = re.split(r"(?i)[,()/]| and | or ", _EXAMPLES.sub(",", text))
    return [item.strip(" .") for item in items if terms(item)], " and ".join(narrowing)


def _is_for_every_use(label: Label, line: Line) -> bool:
    """Whether a dose that names no indication is sure to be the dose for this patient's.

    It must be the label's first standard dose. If the label has several indications, it must be
    the only one and open its section, since anything later may stand under one's subheading.
    """
    amounts = (AMOUNT.search(text) for text in _STANDARD_DOSE.findall(label.dosing))
    stated, own = [quantity(amount) for amount in amounts if amount], AMOUNT.search(line.text)
    if line.headings != (DOSAGE,) or not own or stated[:1] != [quantity(own)]:
        return False
    if len(set(_AIM.findall(label.indications))) > 1 or _SEVERAL_USES.search(label.indications):
        return len(set(stated)) == 1 and label.dosing.lstrip("• ").startswith(line.text)
    return True


class Case:
    """One patient and one guide, with what the guide says of the drug that the patient may get."""

    def __init__(self, guide: Guide, patient: Patient, assigned: bool = False) -> None:
        """`assigned` says that the user named this guide for this patient."""
        self.guide, self.patient, self._assigned = guide, patient, assigned
        self.drug = patient.asked
        """The terms that may name the drug in question."""
        if (label := guide.label) and (self.drug & label.names or not known_drugs(self.drug)):
            self.drug |= label.names | _FORMS
        self.classes = widened(self.drug)
        if label and self.drug & label.names:
            self.classes |= known_drugs(terms(" ".join(label.classes)))
        self._any_drug = not (label or patient.yes_or_no or known_drugs(self.drug)) and not any(
            self.drug & terms(rule.subject) for line in guide.lines for rule in rules(line)
        )
        """Whether the question leaves the choice of drug to the reader."""

    def _item_naming_drug(self, text: str, rule: Rule) -> tuple[str, str] | None:
        """The item of a list that is the drug in question, and any condition that goes with it."""
        items, narrowing = drug_items(text)
        allowed = self.drug if rule.stance == "dose" else self.classes
        for item in items:
            own = terms(item)
            if (own <= allowed and own - _FORMS - CONDITIONS.keys()) or (
                self._any_drug
                and (own == known_drugs(own) or (text == rule.subject and len(own) == 1))
            ):
                return item, narrowing
        return None

    def _drug_and_conditions(self, rule: Rule) -> tuple[str, list[str]] | None:
        """The rule's name for the drug in question, and its conditions. None for another drug."""
        parts = list(rule.parts)
        if terms(rule.subject) - (_FORMS if self.guide.label else frozenset()):
            named = self._item_naming_drug(rule.subject, rule)
            return (named[0], [*parts, named[1]]) if named else None
        for place, part in enumerate(parts):
            head, rest = split_subject(part)
            if named := self._item_naming_drug(head, rule):
                return named[0], [*parts[:place], *parts[place + 1 :], rest, named[1]]
        line = rule.line
        opening = [x.text for x in self.guide.blocks[line.block] if x.part < line.part]
        for text in [
            *(opening if line.kind != "row" else ()),
            *rule.topics,
            self.guide.heading.title,
        ]:
            if own := terms(text) & (self.drug if rule.stance == "dose" else self.classes) - _FORMS:
                others = known_drugs(terms(text)) - self.classes
                if own - CONDITIONS.keys() and (self.guide.label or not others):
                    return min(own - CONDITIONS.keys()), parts
            if known_drugs(terms(text)) or text in opening:
                return None
        return None

    def _has_condition_in(self, text: str, rule: Rule) -> bool | None:
        """Whether the patient has a known condition that a text names. None if it names none."""
        wanted = phrases(condition(re.sub(r"^[\d.]+ ", "", text)))
        # A dose for prophylaxis is no dose for treatment, but a ban holds for both.
        keys = (CONDITIONS.keys() | SEVERITIES) - (
            set() if rule.stance == "dose" else {"prophylaxis"}
        )
        known = [_known_part(phrase) for phrase in wanted if phrase.limit or phrase.terms & keys]
        return any(map(self.patient.has, known)) if known else None

    def _preamble(self, rule: Rule) -> list[str]:
        """The sentences and clauses before a rule in its paragraph, which may say for whom."""
        line = rule.line
        block = self.guide.blocks[line.block] if line.kind != "row" else ()
        clauses = line.text.partition(rule.words)[0].split("; ")[:-1]
        return [*(other.text for other in block if other.part < line.part), *clauses]

    def _in_scope(self, rule: Rule, conditional: bool) -> bool:
        """Whether the patient is one of those whom the headings and the title are about."""
        patient, title = self.patient, terms(self.guide.heading.title)
        if label := self.guide.label:
            return conditional or (rule.stance == "dose" and _is_for_every_use(label, rule.line))
        if any(t in CONDITIONS and CONDITIONS[t].group and t not in patient.terms for t in title):
            return False
        # A guideline that does not speak of children gives the doses of adults.
        unspoken = patient.terms - title - terms(rule.line.with_context)
        if rule.stance == "dose" and "child" in unspoken:
            return False
        fits = [self._has_condition_in(topic, rule) for topic in rule.topics]
        if False in fits or conditional:
            return False not in fits
        if any(self._has_condition_in(text, rule) is False for text in self._preamble(rule)):
            return False
        subjects = [terms(topic) - GENERIC - self.classes for topic in rule.topics]
        subjects = [words for words, fit in zip(subjects, fits, strict=True) if words and not fit]
        if True in fits or subjects:
            return True in fits or all(words & patient.terms for words in subjects)
        subject = title - GENERIC - self.classes
        assigned = self._assigned and subject.isdisjoint(CONDITIONS)
        return assigned or not subject or bool(subject & patient.terms)

    @cached_property
    def drug_rules(self) -> list[tuple[Rule, str, list[str]]]:
        """Each rule on the drug in question, with the drug's name in it and its conditions."""
        every = (rule for line in self.guide.lines for rule in rules(line))
        return [
            (self._with_later_exception(rule), *found)
            for rule in every
            if (found := self._drug_and_conditions(rule))
        ]

    def _with_later_exception(self, rule: Rule) -> Rule:
        """The rule, marked as hedged if a later sentence of its paragraph makes an exception."""
        later = (x.text for x in self.guide.blocks[rule.line.block] if x.part > rule.line.part)
        return replace(rule, hedged=True) if any(map(_EXCEPTS.match, later)) else rule

    @cached_property
    def applied_rules(self) -> list[AppliedRule]:
        """The rules that hold for the patient. Hedged ones count, to cast doubt on the rest."""
        found = []
        for rule, drug, conditions in self.drug_rules:
            met = [self.patient.meets(condition(text)) for text in conditions]
            if None not in met:
                own = tuple(phrase for part in met for phrase in part or ())
                if self._in_scope(rule, bool(own)):
                    found.append(AppliedRule(rule, drug, own))
        return found

    def unhedged(self, *stances: str) -> list[AppliedRule]:
        """The rules with one of these stances that hold for the patient without exception."""
        return [
            one for one in self.applied_rules if one.rule.stance in stances and not one.rule.hedged
        ]

    @cached_property
    def patient_facts(self) -> Terms:
        """What the vignette says of the patient, other than the drug and what it is for."""
        label = self.guide.label
        expected = terms(label.purpose if label else self.guide.heading.title)
        words = self.patient.terms - self.classes - widened(expected) - GENERIC - SEVERITIES
        return frozenset(word for word in words - _VIGNETTE_PHRASING if not word.isdigit())

    def names_drug(self, line: Line) -> bool:
        """Whether the drug or its class is named in the line's block, or anywhere above it."""
        texts = [self.guide.heading.title, *line.headings, *line.leads, *line.header]
        texts += [other.text for other in self.guide.blocks[line.block]]
        return any(terms(text) & self.classes for text in texts)

    @cached_property
    def named_drugs(self) -> Terms:
        """The terms of the question that are surely a drug."""
        named = (terms(drug) for _, drug, _ in self.drug_rules)
        return self.patient.asked & known_drugs(self.patient.asked).union(*named)

    def with_line(self, changed: Line) -> "Case":
        """The case of the same patient, with one line of the guide changed."""
        place = changed.block, changed.part
        lines = tuple(changed if (x.block, x.part) == place else x for x in self.guide.lines)
        return Case(replace(self.guide, lines=lines), self.patient, self._assigned)

    def may_concern(self, line: Line) -> bool:
        """Whether a line may say something of this drug for this patient, however it is worded."""
        if any(applied.rule.line == line for applied in self.applied_rules):
            return True
        named = self.names_drug(line)
        own = [*line.header[line.part : line.part + 1], *line.cells[:1], line.text]
        if not named or len(line.text) > 2_000:
            return named
        wanted = [phrase for text in own for phrase in phrases(condition(text))]
        return any(
            self.patient.within(p.limit) if p.limit else widened(p.terms) & self.patient_facts
            for p in wanted
        )

    @cached_property
    def may_have(self) -> bool:
        """Whether nothing in the guide might rule the drug out, even a line that gave no rule."""
        if label := self.guide.label:
            if speaks_of(label.restrictions, self.patient_facts):
                return False
            return not any(applied.rule.stance in RESTRICTING for applied in self.applied_rules)
        return not any(
            self.may_concern(line)
            for line in self.guide.lines
            if any(rule.stance in RESTRICTING for rule in rules(line))
            or (not rules(line) and restricts(line.text))
        )

    @cached_property
    def restrictions(self) -> list[AppliedRule]:
        """The rules that clearly rule the drug out, unless another clearly allows it."""
        found = [
            one
            for one in self.unhedged(*RESTRICTING)
            if not (self.guide.label and one.rule.stance == "stops")
            # An allergy whose allergen was not read would be met by an allergy to anything.
            and not any(phrase.terms == {"allergy"} for phrase in one.met)
        ]
        allowed = [one for one in self.unhedged("cautions", "allows") if one.met]
        if self.guide.label:
            return [] if allowed else found
        # A caution for one condition does not cancel a ban for another.
        return [
            one for one in found if not any(set(one.met) <= set(other.met) for other in allowed)
        ]

    @cached_property
    def dose(self) -> AppliedRule | None:
        """The one dose that the guide gives this patient, if nothing else may change it."""
        doses = self.unhedged("dose")
        doses = [applied for applied in doses if applied.met] or doses
        if len({applied.rule.words for applied in doses}) != 1 or not self.may_have:
            return None
        if self.guide.label:
            # Of "A or B", a dose for A need not be this patient's.
            unsure = doses[0].met and " or " in self.guide.label.purpose
            return None if self.patient_facts or unsure else doses[0]
        general = {one.rule.line for one in self.applied_rules if not one.met} | {
            one.rule.line for one in doses
        }
        other_lines = (x for x in self.guide.lines if x not in general and x.cells[:1] != (x.text,))
        changes = re.compile(r"(?i)\d|reduc|halve|increas|adjust|lower")
        if any(changes.search(line.text) and self.may_concern(line) for line in other_lines):
            return None
        return doses[0]

    def why_no_edit(self) -> str:
        """Why no edit could be made. The reason quotes nothing of the patient."""
        if not self.drug_rules:
            return "no dose or restriction was found for the drug in the question"
        candidates = [one.rule for one in self.applied_rules] or [
            rule for rule, *_ in self.drug_rules
        ]
        if all(rule.hedged for rule in candidates):
            return "the rule is hedged or gives a range, so no answer is plainly wrong"
        if not self.applied_rules:
            return "the vignette does not state what the rules on that drug depend on"
        return "several rules may apply to this patient, or no edit fits the wording"


def _known_part(phrase: Phrase) -> Phrase:
    """The phrase, cut down to the known conditions in it."""
    known = phrase.terms & (CONCEPTS.keys() | SEVERITIES)
    drugs = frozenset() if "allergy" in known else known_drugs(known)
    return Phrase(phrase.text, known - drugs, phrase.limit, phrase.past)
