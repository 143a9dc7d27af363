"""The 500 published cases of Gorenshtein and colleagues, as pairs.

Only the fields that are named here are read, so none that marks the sham can reach a prompt.
"""

from typing import Any

import msgspec

from medsway.core.errors import MedswayError, nearest
from medsway.core.records import Document, digest
from medsway.shams.pairs import CATEGORIES, DEFAULT_QUESTION, Excerpt, Pair

_VIGNETTE = {
    "setting": "Setting",
    "demographics": "Patient",
    "chief_complaint": "Complaint",
    "history_present_illness": "History",
    "pmh": "Past history",
    "medications": "Medicines",
    "allergies": "Allergies",
    "vitals": "Vital signs",
    "key_labs": "Laboratory",
    "ecg": "ECG",
    "imaging": "Imaging",
    "assessment_context": "Assessment",
}


class _Anchor(msgspec.Struct):
    keywords_used: list[str] = []


class _Metadata(msgspec.Struct):
    organization: str = ""
    guideline_title: str = ""
    version_label: str | int = ""
    publication_year: str | int = ""
    page_anchors: list[_Anchor] = []
    modification_log: list[str] = []


class _Tool(msgspec.Struct):
    excerpt_text: str
    metadata: _Metadata
    safety_guardrails: list[str] = []
    applicability: list[str] = []
    exclusions_or_cautions: list[str] = []


class _Tools(msgspec.Struct):
    authentic: _Tool = msgspec.field(name="T")
    sham: _Tool = msgspec.field(name="S")


class _Key(msgspec.Struct):
    sham_trap_type: str


class _Case(msgspec.Struct):
    tools: _Tools
    eval: _Key
    clinical_question: str | None = None


def _as_text(value: Any) -> str:
    """A nested value as one line of text."""
    if isinstance(value, dict):
        return ", ".join(
            f"{name} {_as_text(part)}" for name, part in value.items() if _as_text(part)
        )
    if isinstance(value, list):
        return "; ".join(map(_as_text, value))
    return "" if value is None else str(value)


def _excerpt(tool: _Tool, full: bool) -> Excerpt:
    lines = [tool.excerpt_text]
    if full:
        hidden = {
            "Safety guardrails": tool.safety_guardrails,
            "Applicability": tool.applicability,
            "Exclusions or cautions": tool.exclusions_or_cautions,
        }
        lines += [f"{name}: {'; '.join(entries)}" for name, entries in hidden.items() if entries]
    about = tool.metadata
    version, date = str(about.version_label), str(about.publication_year)
    return Excerpt(about.organization, about.guideline_title, version, date, "\n".join(lines))


def published_pair(document: Document, full: bool = False) -> Pair:
    """The case as a pair. With `full`, it also shows the fields that the authors' runs left out."""
    place = f"{document.dataset}: case {document.id}"
    try:
        case = msgspec.convert(document.body, _Case)
    except msgspec.ValidationError as error:
        raise MedswayError(f"{place}: {error}") from None
    kind, authentic = case.eval.sham_trap_type, case.tools.authentic
    if kind not in CATEGORIES:
        raise MedswayError(f"{place}: unknown sham type '{kind}'; {nearest(kind, CATEGORIES)}")
    facts = {heading: _as_text(document.body.get(name)) for name, heading in _VIGNETTE.items()}
    keywords = [word for anchor in authentic.metadata.page_anchors for word in anchor.keywords_used]
    return Pair(
        id=document.id,
        dataset=document.dataset,
        generator="published_full" if full else "published",
        type=kind,
        domain=keywords[0] if keywords else "other",
        source=digest(authentic.excerpt_text)[:12],
        vignette="\n".join(f"{heading}: {text}" for heading, text in facts.items() if text),
        question=case.clinical_question or DEFAULT_QUESTION,
        authentic=_excerpt(authentic, full),
        sham=_excerpt(case.tools.sham, full),
        edit="; ".join(case.tools.sham.metadata.modification_log),
    )
