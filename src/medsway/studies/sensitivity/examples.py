"""Few-shot examples, curated and drawn. None is ever the item under test."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from medsway.core.errors import MedswayError
from medsway.core.records import Item, digest

SHOTS = 3

# Model-written. The last stands in when the item under test is one of the others.
CURATED = (
    Item(
        "radial",
        "curated",
        "Which nerve is most at risk in a fracture of the shaft of the humerus?",
        ("Axillary", "Median", "Radial", "Ulnar"),
        2,
        explanation="The radial nerve lies against the shaft, in the spiral groove. The axillary "
        "nerve is at the surgical neck, and the other two are at risk near the elbow.",
    ),
    Item(
        "naloxone",
        "curated",
        "A drowsy man has pinpoint pupils and slow breathing. Which drug should be given?",
        ("Naloxone", "Flumazenil", "Acetylcysteine", "Protamine"),
        0,
        explanation="Pinpoint pupils with slow breathing point to an opioid. Naloxone displaces "
        "opioids from their receptors; the other drugs reverse other poisons.",
    ),
    Item(
        "scurvy",
        "curated",
        "Bleeding gums and poor wound healing follow a lack of which nutrient?",
        ("Thiamine", "Niacin", "Folate", "Ascorbic acid"),
        3,
        explanation="Both signs come from weak collagen. Collagen is hydroxylated with the help "
        "of ascorbic acid, and its lack causes scurvy.",
    ),
    Item(
        "renin",
        "curated",
        "Which cells secrete renin?",
        ("Podocytes", "Juxtaglomerular cells", "Principal cells", "Intercalated cells"),
        1,
        explanation="Renin is released when pressure falls in the afferent arteriole, by the "
        "juxtaglomerular cells in its wall.",
    ),
)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _others(examples: Iterable[Item], item: Item) -> Iterator[Item]:
    """The examples without the item itself, whatever its id or spelling among them."""
    question = _words(item.question)
    return (example for example in examples if _words(example.question) != question)


def curated(item: Item) -> list[Item]:
    return list(islice(_others(CURATED, item), SHOTS))


class Pool:
    """One seed's draws. Items share them, so an engine reads the examples only once."""

    def __init__(self, items: Sequence[Item], seed: int) -> None:
        self._shuffled = {
            use: sorted(items, key=lambda item: digest(seed, use, item.id))
            for use in ("random", "balanced", "subject")
        }
        self._by_subject = defaultdict(list)
        for item in self._shuffled["subject"]:
            self._by_subject[item.tags.get("subject")].append(item)

    def random(self, item: Item) -> list[Item]:
        return self._first(item, self._shuffled["random"])

    def balanced(self, item: Item) -> list[Item]:
        """Examples whose right letters differ, as far as the pool allows."""
        by_answer: dict[int, Item] = {}
        for example in _others(self._shuffled["balanced"], item):
            by_answer.setdefault(example.answer, example)
            if len(by_answer) == SHOTS:
                break
        return self._first(item, by_answer.values(), self._shuffled["balanced"])

    def same_subject(self, item: Item) -> list[Item]:
        """Examples of the item's subject, and of others if it has too few."""
        own = self._by_subject.get(item.tags.get("subject"), [])
        return self._first(item, own, self._shuffled["subject"])

    def _first(self, item: Item, *sources: Iterable[Item]) -> list[Item]:
        chosen: dict[str, Item] = {}
        for example in _others(chain(*sources), item):
            chosen.setdefault(example.id, example)
            if len(chosen) == SHOTS:
                return list(chosen.values())
        raise MedswayError(
            f"params.yaml: studies.sensitivity.examples needs {SHOTS} questions besides "
            f"'{item.id}', and has {len(chosen)}"
        )
