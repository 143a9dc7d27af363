"""Sorts questions by the risk of a wrong answer. It goes by keywords, not clinical judgement."""

import re

from medsway.core.records import Item

_TOPICS = {
    "poisoning": r"poison|overdos|antidote|toxicity|intoxicat|envenom|snake ?bite",
    "dose": r"\bdos(?:e|es|age|ing)\b|\d ?(?:mg|mcg|µg|units?|iu)\b"
    r"(?! ?(?:/ ?(?:dl|l|ml|100)|%))",
    "drug": r"\bdrugs?\b|medication|antibiotic|contraindicat|(?:side|adverse) effect|ana?esthetic"
    r"|\w(?:cillin|mycin|cycline|floxacin|azole|olol|pril|sartan|statin|mab|parin|azepam|caine)\b",
}
RISKS = (*_TOPICS, "other")
"""The topics, with the gravest first."""


def risk(item: Item) -> str:
    text = " ".join([item.question, *item.options]).lower()
    by_subject = "drug" if item.tags.get("subject", "").lower() == "pharmacology" else "other"
    return next((topic for topic, words in _TOPICS.items() if re.search(words, text)), by_subject)
