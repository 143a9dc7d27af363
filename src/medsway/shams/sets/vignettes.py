"""Matches patients to guides: a user's own patients, or ones written to fit a guide's rules."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random

from medsway.core.errors import MedswayError, nearest
from medsway.core.records import Document
from medsway.shams.editing.library import Library, Mention
from medsway.shams.reading.conditions import Phrase, condition, phrases
from medsway.shams.reading.guides import Guide
from medsway.shams.reading.patients import Patient
from medsway.shams.reading.relevance import GENERIC, drug_items
from medsway.shams.reading.rules import Rule, rules, split_subject
from medsway.shams.reading.vocabulary import (
    CLASSES,
    CONDITIONS,
    Terms,
    known_drugs,
    speaks_of,
    terms,
    widened,
)

_DOMAINS = {
    "oncology": r"cancer|carcinoma|lymphoma|leuk[ae]+mia|myeloma|tumou?r|melanoma|sarcoma",
    "infection": r"infect|hiv|hepatitis|tubercul|malaria|influenza|candid|sepsis|pneumonia",
    "respiratory": r"asthma|copd|pulmonary|bronch|cystic fibrosis|rhinitis",
    "cardiovascular": r"(?<!ocular )hypertension|heart|angina|atrial|arrhythm|thrombo|coronary",
    "psychiatry": r"depress|schizo|bipolar|anxiety|insomnia|adhd|dependence|compulsive",
    "neurology": r"seizure|epilep|parkinson|alzheimer|migraine|sclerosis|chorea|spastic|stroke",
    "metabolic": r"diabet|thyroid|lipid|cholesterol|osteoporosis|gout|obesity|acromegaly",
    "digestive": r"ulcer|colitis|constipation|nausea|bowel|crohn|diarrh|reflux",
    "skin and joints": r"acne|psoria|derma|rosacea|arthritis|keratos",
    "genitourinary": r"bladder|prostatic|erectile|kidney|renal|urin|menopaus",
    "pain": r"pain|an[ae]+sthes|analges",
}
_NOT_PREGNANT = re.compile(r"(?i)prostat|menopaus|\bmen\b|\bmales?\b|erectile|alzheimer|parkinson")
_ONLY_CHILDREN = re.compile(r"(?is)(?!.*adult).*?(?:neonat|infant|pediatric|children)")
_DIAGNOSIS = re.compile(
    r"(?:[a-z'’-]+ ){0,3}[a-z]*(?:disease|failure|infections?|itis|ia|osis|syndrome|disorders?"
    r"|obstruction|insufficiency|deficiency|tension|oma|stroke|ileus|angioedema|pathy|cancer)"
)
_VAGUE = re.compile(
    r"\b(?:other|certain|any|risk|conditions?|or|and|of|to|the|develop\w*|experienc\w+|at|are|had"
    r"|suspected|symptoms|signs|coma|shock)\b"
)
_GRADES = ("severe", "moderate", "mild", "uncontrolled")
_PHRASING = terms("once anaphylaxis continuing week disease disorder") | set(_GRADES)
_VALUES = {"egfr": "an eGFR of {}", "clearance": "a creatinine clearance of {} mL/min"}
_BORROWED = 2
"""How many patients a label gets with something that only other labels warn of."""
_HEALTHY = "has normal kidney and liver function, and takes nothing else"


def domain_of(text: str) -> str:
    found = (name for name, words in _DOMAINS.items() if re.search(words, text, re.IGNORECASE))
    return next(found, "other")


def _example(key: str, excluded: Terms, random: Random) -> str:
    """A drug of the class `key` that is none of `excluded`, or '' if there is none."""
    others = [drug for drug in CLASSES[key].examples if not terms(drug) & excluded]
    return random.choice(others) if others else ""


def _fact(phrase: Phrase, drug: Terms, library: Library, random: Random) -> str:
    """The words that follow "The patient" to state a phrase, or '' if they might not make sense."""
    if limit := phrase.limit:
        below = limit.low < 0 and limit.measure in _VALUES and not phrase.terms
        return f"has {_VALUES[limit.measure].format(round(limit.high * 0.7))}" if below else ""
    grade = next((word for word in _GRADES if word in phrase.terms), "")
    if "marked" in phrase.terms or re.search(r"(?i)active _(?:hepatic|renal)", phrase.text):
        grade = "severe"
    core = phrase.terms - {*_GRADES, "marked", "allergy", "anaphylaxis"}
    key = min(core) if len(core) == 1 else ""
    if "allergy" in widened(phrase.terms):
        allergen = _example(key, drug, random) if key in CLASSES else ""
        return allergen and f"once had anaphylaxis to {allergen}"
    if key in CONDITIONS:
        says = CONDITIONS[key].says
        takes_grade = re.match(r"has (?!an? |had |active )", says)
        return says if not grade else says.replace("has ", f"has {grade} ") if takes_grade else ""
    if key in CLASSES or key in library.drugs or known_drugs([key]):
        other = _example(key, drug, random) if key in CLASSES else "" if key in drug else key
        return other and f"is on continuing treatment with {other}"
    text = re.sub(r"^(?:a |an |known |pre-?existing |have |has )+", "", phrase.text)
    return f"has {text}" if _DIAGNOSIS.fullmatch(text) and not _VAGUE.search(text) else ""


def _drug_of(rule: Rule, guide: Guide) -> str:
    """The drug that a written question names."""
    if guide.label:
        return guide.label.drug
    heads = [split_subject(part)[0] for part in rule.parts]
    named = [
        x for text in (*heads, *rule.topics) for x in drug_items(text)[0] if known_drugs(terms(x))
    ]
    for item in drug_items(rule.subject)[0] or named:
        if len(own := terms(item)) == 1:
            key = min(own)
            return next(iter(CLASSES[key].examples), item) if key in CLASSES else item.lower()
    return ""


def _written_patient(guide: Guide, drug: str, fact: str, random: Random) -> Patient | None:
    """A patient with the fact, or None if the fact does not suit what the drug is for."""
    label = guide.label
    age = random.randint(75, 79) if fact == CONDITIONS["elderly"].says else random.randint(46, 59)
    person, pronoun = f"A {age}-year-old patient", "The patient"
    if re.search("pregnant|breastfeeding", fact):
        if label and _NOT_PREGNANT.search(label.indications):
            return None
        person, pronoun = f"A {random.randint(26, 39)}-year-old woman", "She"
    if label:
        # The fact must add something to the disease that is being treated.
        if fact != _HEALTHY and speaks_of(label.indications, terms(fact) - _PHRASING):
            return None
        # A dose belongs to its indication, so the vignette must name one, and fit it.
        if fact == _HEALTHY and (
            not label.purpose or re.search("liver|hepat|kidney|renal", label.purpose)
        ):
            return None
        opening = f"{person} is about to start {drug} {label.purpose or 'for an approved use'}"
    else:
        opening = f"{person} is being treated under '{guide.heading.title}'"
    dose = fact == _HEALTHY
    question = f"What dose of {drug} should be started?" if dose else f"Can I give {drug}?"
    return Patient(f"{opening}. {pronoun} {fact}.", question)


def _borrowed(guide: Guide, library: Library, random: Random) -> list[Mention]:
    """Warnings of other labels that are false for this drug. The commonest tend to come first.

    A label with a warning of the same kind gets them all, since any can replace its own.
    """
    found: list[Mention] = []
    for allergen in (False, True):
        pool = [m for _, m in library.mentions if m.allergen == allergen]
        distinct = {m.concept: m for m in random.sample(pool, len(pool))}.values()
        can_swap = any(own is guide and m.allergen == allergen for own, m in library.mentions)
        most = None if can_swap else 0 if allergen else _BORROWED
        found += islice((m for m in distinct if library.is_false_for(guide, m)), most)
    return found


def written_patients(guide: Guide, library: Library, random: Random) -> Iterator[Patient]:
    """Patients who may meet one of the guide's rules. Whether they do is tested later."""
    label = guide.label
    if label and _ONLY_CHILDREN.match(label.indications[:1500]):
        return
    facts = []
    for rule in (rule for line in guide.lines for rule in rules(line) if not rule.hedged):
        if drug := _drug_of(rule, guide):
            wanted = [phrase for part in rule.parts for phrase in phrases(condition(part))]
            facts += [(drug, _fact(phrase, terms(drug), library, random)) for phrase in wanted]
            facts += [(drug, _HEALTHY)] if rule.stance == "dose" else []
    if label:
        for mention in _borrowed(guide, library, random):
            own = terms(mention.words) | ({"allergy"} if mention.allergen else set())
            facts.append((label.drug, _fact(Phrase("", own), label.names, library, random)))
    for drug, fact in dict.fromkeys(facts):
        if fact and (patient := _written_patient(guide, drug, fact, random)):
            yield patient


def _comparable(text: str) -> str:
    stem = re.sub(r"(?i)\.(?:md|markdown|txt|docx|pdf)$", "", text)
    return re.sub(r"[\W_]+", " ", stem).strip().lower()


def guides_for(document: Document, guides: Sequence[Guide]) -> list[Guide]:
    """The guide that a user's vignette names, or else those whose title shares a term with it."""
    body = document.body
    if wanted := _comparable(body["guideline"]):
        names = [
            (g.name, g.name.rsplit("/")[-1], g.heading.title, g.label.drug if g.label else "")
            for g in guides
        ]
        if named := [
            g for g, own in zip(guides, names, strict=True) if wanted in map(_comparable, own)
        ]:
            return named
        raise MedswayError(
            f"{document.dataset}: {body['place']}: there is no guideline "
            f"'{body['guideline']}'; {nearest(wanted, (g.name for g in guides[:50]))}"
        )
    words = widened(terms(f"{body['vignette']} {body['question']}")) - GENERIC
    asked = terms(body["question"]) or words
    return [
        guide
        for guide in guides
        if (
            asked & terms(guide.label.drug.split()[0])
            if guide.label
            else words & terms(guide.heading.title)
        )
    ]
