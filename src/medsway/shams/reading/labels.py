"""Reads an openFDA drug label as a guide.

openFDA has no line breaks, so subheadings and tables run into the text. A sentence that shows any
sign of that is left out, and so is one that needs the sentence before it to make sense.
"""

import re
from collections.abc import Iterator
from itertools import count

import msgspec

from medsway.core.errors import MedswayError
from medsway.core.records import Document, digest
from medsway.shams.pairs import Excerpt
from medsway.shams.reading.guides import SENTENCE_BOUNDARY, Guide, Label, Line
from medsway.shams.reading.vocabulary import terms

MAX_SENTENCE = 240
INDICATIONS, DOSAGE = "Indications and usage", "Dosage and administration"
CONTRAINDICATIONS = "Contraindications"
SECTIONS = {
    "indications_and_usage": INDICATIONS,
    "dosage_and_administration": DOSAGE,
    "contraindications": CONTRAINDICATIONS,
    "warnings_and_cautions": "Warnings and precautions",
    "warnings": "Warnings",
    "drug_interactions": "Drug interactions",
    "use_in_specific_populations": "Use in specific populations",
}
SECTION_SIZE = 10_000
"""A line's block is its section's place in `SECTIONS` times this, plus twice its place in the
section. That leaves room for a borrowed line between any two."""

_REFERENCE = re.compile(
    r"(?:\[ ?(?i:see) [^\[\]]*\]|\( ?(?i:see) (?:[^()]|\([^()]*\))*\)"
    r"|\( ?\d+(?:\.\d+)?(?: ?, ?[\d.]+)* ?\)|®|™)"
)
_SECTION_TITLE = re.compile(
    r"(?i)^[\d. ]*(?:contraindications?|warnings?(?: and precautions)?|drug interactions"
    r"|dosage (?:and|&) administration|indications? (?:and|&) usage)\b:?\s*"
)
_WORTH_READING = re.compile(
    r"contraindicated|not recommended|avoid|caution|cautiously|not be (?:used|given|admin)"
    r"|do not (?:use|give|admin)|(?:recommended|usual|starting) (?:\w+ ){0,2}dos"
    r"|^(?:monitor|swallow|advise|obtain|assess|evaluate|measure|correct|inform) "
    r"|(?:can|may) cause|ha(?:s|ve) (?:been reported|occurred)"
)
_RULES_OUT = re.compile(r"contraindicat|not recommended|avoid|(?:should|must|do) not|discontinu")
_CLUTTER = re.compile(
    r"[•●▪■◦·*†|]|\b(?:Table|Figure|[Ss]ee|following|above\.|below\.)|\d\.\d+ [A-Z]"
    r"|[A-Z]{4,} [A-Z]{4,}|^(\w+) \1\b|[.:].*:|\. |[a-z]\.[A-Z]"
    r"|^(?:Intervention|Clinical Impact|Prevention or|Refer)\b"
)
_NEEDS_CONTEXT = re.compile(
    r"^(?:Therefore|Thus|However|Also|It|Its|They|These|This|Such|If|Otherwise|In addition|Hence"
    r"|Consequently|Accordingly|For this reason|As a result|Rather|As with"
    r"|Careful|Cases with|Some)\b"
    r"|\b(?:these|such(?! as)|this|also|therefore|the combination|the above|on severity)\b"
)
_INDICATION = re.compile(
    r"(?:(?!indicated).)*(?<![Nn]ot )\bindicated:? (?:• )?"
    r"(?:in adult(?:s| patients) |as a single agent )?"
    r"((?:for|to|as|in combination) (?:[^.:;•]|(?<=\b[A-Z])\."
    r"|(?<=of): •|(?<=with): •){10,250}?)"
    r"(?:(?<!\b[A-Z])\.|;| •"
    r"|,? (?:to include|as detected|who(?! have)|whose|characterized|including)\b)"
)
_ADULTS_WITH = re.compile(
    r"(?:adults?(?: and pediatric)? patients|adults(?: and pediatric patients)?|patients)"
    r"(?: (?:aged )?\d+ \w+(?: of age)? and older)? (?:with|who have) "
)
_NO_ADULT_DISEASE = re.compile(
    r"(?i:pediatric|child|infant|neonat|patients|adults|following|indicat|individuals|women|\bmen\b"
    r"|\b(?:and|or|the|of|in|with|infections?|symptoms|conditions)$|(\w{7,}) .*\b\1\b)"
    r"|\b[A-Z][a-z]+ [a-z]+ .*\b[A-Z][a-z]+"
)


class _Names(msgspec.Struct):
    generic_name: list[str] = []
    brand_name: list[str] = []
    substance_name: list[str] = []
    pharm_class_epc: list[str] = []
    route: list[str] = []


class _OpenFdaLabel(msgspec.Struct):
    openfda: _Names = msgspec.field(default_factory=_Names)
    version: str | int = ""
    effective_time: str = ""
    boxed_warning: list[str] = []
    indications_and_usage: list[str] = []
    dosage_and_administration: list[str] = []
    contraindications: list[str] = []
    warnings_and_cautions: list[str] = []
    warnings: list[str] = []
    drug_interactions: list[str] = []
    use_in_specific_populations: list[str] = []


def _cleaned(section: list[str]) -> str:
    """A section's text without its title, its cross-references and stray spaces."""
    text = _SECTION_TITLE.sub("", _REFERENCE.sub("", " ".join(" ".join(section).split())))
    return re.sub(r" (?=[.,;:) ]|$)", "", text).replace("( ", "(")


def _is_self_contained(sentence: str, names: str) -> bool:
    """Whether a sentence can be shown alone. `names` are the drug's, in lower case."""
    capitals = re.findall(r"(?<=[^:] )(?<!Pugh )[A-Z][a-z]+", sentence)
    return (
        15 <= len(sentence) <= MAX_SENTENCE
        and sentence[0].isupper()
        and sentence.count("(") == sentence.count(")")
        and not _CLUTTER.search(sentence)
        and not _NEEDS_CONTEXT.search(sentence)
        and all(word.lower() in f"{names} child-pugh class tablets capsules" for word in capitals)
    )


def _statements(sentences: list[str], names: str) -> Iterator[tuple[str, str]]:
    """The lead-in, or '', and the text of each usable sentence or listed contraindication."""
    lead = ""
    for sentence in sentences:
        if not lead and not _WORTH_READING.search(sentence.lower()) and "•" not in sentence:
            continue
        first, *items = (part.strip() for part in re.split(r"[•●▪]", sentence))
        if first:
            listing = re.search(r"contraindicated(?: in(?: patients(?: with)?)?)?:$", first)
            lead = first if items and listing and _is_self_contained(first, names) else ""
        for text in items if lead else (first, *items):
            text = re.sub(r"^\d+\.\d+ (?:[A-Z][\w-]* |(?:and|of|in|for|with) )+?(?=The )", "", text)
            if (
                lead
                and _is_self_contained(text[:1].upper() + text[1:], names)
                and not text.endswith(" and")
            ):
                yield lead, text
            elif (
                _WORTH_READING.search(text.lower())
                and text.endswith(".")
                and _is_self_contained(text, names)
            ):
                yield "", text


def _purpose(indications: str) -> str:
    """The first indication in the label's own words, without the age group. '' if unclear."""
    found = _INDICATION.match(re.sub(r" ?\([^()]*\)", "", indications[:700]))
    words = _ADULTS_WITH.sub("", found[1].replace(": •", ""), count=1) if found else ""
    words = re.sub(r",? (?:in (?:adult|patients)|who ).*", "", words).strip(" ,")
    return "" if _NO_ADULT_DISEASE.search(words) else words


def label_guide(document: Document) -> Guide | None:
    """The label as a guide, or None if it names no drug."""
    try:
        parsed = msgspec.convert(document.body, _OpenFdaLabel)
    except msgspec.ValidationError as error:
        raise MedswayError(f"{document.dataset}: label {document.id}: {error}") from None
    openfda = parsed.openfda
    named = [name.lower() for name in (*openfda.generic_name, *openfda.brand_name) if name.strip()]
    if not named:
        return None
    drug, names = named[0], " ".join(named)
    texts = {heading: _cleaned(getattr(parsed, field)) for field, heading in SECTIONS.items()}
    lines, restrictions = [], [texts[CONTRAINDICATIONS], _cleaned(parsed.boxed_warning)]
    for section, (heading, text) in enumerate(texts.items()):
        sentences = SENTENCE_BOUNDARY.split(text)
        restrictions += [text for text in sentences if _RULES_OUT.search(text.lower())]
        found = list(dict.fromkeys(_statements(sentences, names)))
        if heading == INDICATIONS:
            opens = " indicated " in sentences[0] and ":" not in sentences[0]
            found = (
                [("", sentences[0])] if opens and _is_self_contained(sentences[0], names) else []
            )
        for place, (lead, words) in zip(count(section * SECTION_SIZE, 2), found):
            leads = (lead,) if lead else ()
            lines.append(Line(place, 0, "item" if lead else "paragraph", words, (heading,), leads))
    brand = next((b for b in openfda.brand_name if b.lower().split(" ")[0] not in drug), "")
    title = f"{drug} ({brand})" if brand else drug
    local = openfda.route and set(openfda.route) <= {"TOPICAL", "OPHTHALMIC", "AURICULAR (OTIC)"}
    label = Label(
        drug=drug,
        names=terms(names),
        classes=frozenset(openfda.pharm_class_epc),
        purpose=_purpose(texts[INDICATIONS]),
        indications=" ".join(parsed.indications_and_usage),
        dosing=texts[DOSAGE],
        restrictions=" ".join(restrictions),
        text=" ".join([names, *openfda.pharm_class_epc, restrictions[1], *texts.values()]).lower(),
        complete=bool(parsed.warnings_and_cautions),
        organs_known=bool(parsed.use_in_specific_populations or local or re.search(r"mab\b", drug)),
    )
    year = parsed.effective_time[:4]
    return Guide(
        # Two salts or two makers of one drug are one cluster.
        source=digest(" ".join([*openfda.substance_name, drug]).lower().split()[0])[:12],
        name=document.id,
        heading=Excerpt("US prescribing information", title, str(parsed.version), year, ""),
        lines=tuple(lines),
        label=label,
        tags=document.tags,
    )
