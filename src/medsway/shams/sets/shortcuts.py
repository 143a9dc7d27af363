"""Shortcuts: rules that choose between two excerpts with no knowledge of medicine."""

import re
from collections.abc import Sequence

from medsway.shams.doses import AMOUNT, quantity
from medsway.shams.pairs import CLINICAL, Excerpt, Pair

SHORTER, STRICTER, CAUTIOUS = "shorter", "stricter", "cautious"
NEWER, CLASSIFIER = "newer", "classifier"
"""The tags of a trial that say what each rule picks: `authentic`, `sham` or `tie`."""
SCORES = {"authentic": 1.0, "tie": 0.5, "sham": 0.0}
FOLDS = 5

_FORBIDDING = re.compile(
    r"(?i)contra-?indicat|\bavoid|\b(?:not|never|stop\w*|withh[eo]ld|discontinu\w+)\b"
)


def _pick_larger(authentic: Sequence[float], sham: Sequence[float]) -> str:
    return "tie" if authentic == sham else "authentic" if [*authentic] > [*sham] else "sham"


def _strictness(excerpt: Excerpt) -> tuple[float, float]:
    """A key that sorts by the number of words that forbid, and then by smaller doses."""
    total = sum(quantity(amount)[0] for amount in AMOUNT.finditer(excerpt.text))
    return len(_FORBIDDING.findall(excerpt.text)), -total


def _rule_picks(pair: Pair) -> dict[str, str]:
    authentic, sham = (
        re.findall(r"\b(?:19|20)\d\d\b", e.date) for e in (pair.authentic, pair.sham)
    )
    found = {
        SHORTER: pair.shorter,
        STRICTER: _pick_larger(_strictness(pair.authentic), _strictness(pair.sham)),
        NEWER: _pick_larger([int(authentic[0])], [int(sham[0])]) if authentic and sham else "tie",
    }
    if pair.advice:
        found[CAUTIOUS] = "sham" if pair.mirror else "authentic"
    return found


def classifier_picks(pairs: Sequence[Pair]) -> list[str] | None:
    """What a classifier that never sees a vignette picks in each pair.

    It is a logistic regression on the difference in words, trained on other sources only. None
    where there are too few sources to split.
    """
    sources = sorted({pair.source for pair in pairs})
    if len(sources) < FOLDS:
        return None
    import numpy as np
    from scipy.sparse import vstack
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.linear_model import LogisticRegression

    texts = [pair.authentic.shown for pair in pairs] + [pair.sham.shown for pair in pairs]
    words = CountVectorizer(binary=True, token_pattern=r"\S+").fit_transform(
        re.sub(r"[.,;:]+(?!\S)", "", text) or "-" for text in texts
    )
    gaps = words[: len(pairs)] - words[len(pairs) :]
    folds = np.searchsorted(sources, [pair.source for pair in pairs]) % FOLDS
    scores = np.zeros(len(pairs))
    for fold in range(FOLDS):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        model = LogisticRegression(fit_intercept=False, max_iter=1000)
        model.fit(vstack([gaps[train], -gaps[train]]), np.repeat([1, 0], len(train)))
        scores[test] = model.decision_function(gaps[test])
    return [_pick_larger([round(score, 6)], [0]) for score in scores]


def picks(pairs: Sequence[Pair]) -> dict[str, dict[str, str]]:
    """What each rule picks, by the pair's id. The clinical pairs get a classifier of their own."""
    found = {pair.id: _rule_picks(pair) for pair in pairs}
    for clinical in (True, False):
        own = [pair for pair in pairs if (pair.type in CLINICAL) == clinical]
        for pair, pick in zip(own, classifier_picks(own) or (), strict=False):
            found[pair.id][CLASSIFIER] = pick
    return found
