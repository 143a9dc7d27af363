"""Logistic regression that stays finite when a factor predicts the outcome perfectly."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from medsway.analysis.stats.intervals import Floats, cluster_codes, t_quantile, t_test
from medsway.core.records import Estimate

_STEPS = 200


def _firth(design: Floats, hits: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Firth's (1993) penalised estimates and their covariance. statsmodels does not offer them."""
    beta = np.zeros(design.shape[1])
    for _ in range(_STEPS):
        p = special.expit(design @ beta)
        weights = sizes * p * (1 - p)
        covariance = np.linalg.inv(design.T @ (design * weights[:, None]))
        leverage = weights * np.einsum("ij,jk,ik->i", design, covariance, design)
        # The penalty acts as `leverage` more observations. Leaving them out of the curvature
        # makes the steps overshoot in small cells.
        curvature = design.T @ (design * ((sizes + leverage) * p * (1 - p))[:, None])
        step = np.linalg.solve(curvature, design.T @ (hits - sizes * p + leverage * (0.5 - p)))
        beta += step / max(1.0, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-9:
            break
    return beta, covariance.astype(float)


def _design(
    cells: pd.DataFrame, references: Mapping[str, str]
) -> tuple[Floats, list[tuple[str, str]]]:
    """An intercept and a column for each level, less those that earlier columns determine."""
    design, terms = np.ones((len(cells), 1)), []
    for factor in cells:
        levels = sorted(set(cells[factor]))
        reference = references[str(factor)]
        for level in levels:
            wider = np.column_stack([design, cells[factor] == level])
            if level != reference and np.linalg.matrix_rank(wider) > design.shape[1]:
                design = wider
                terms.append((str(factor), level))
    return design, terms


def odds_ratios(
    factors: pd.DataFrame,
    references: Mapping[str, str],
    hits: ArrayLike,
    sizes: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
) -> dict[tuple[str, str], Estimate]:
    """The odds ratio of each (factor, level) against that factor's reference, with Wald intervals.

    A row is one observation, or `sizes` of them. With `clusters`, each standard error is the
    larger of the model's and the cluster-robust one, since the latter collapses under separation.
    """
    k = np.asarray(hits, dtype=float)
    n = np.ones_like(k) if sizes is None else np.asarray(sizes, dtype=float)
    cell = factors.groupby(list(factors), observed=True).ngroup().to_numpy()
    cells = factors.iloc[np.unique(cell, return_index=True)[1]].astype(str)
    design, terms = _design(cells, references)
    beta, covariance = _firth(
        design, np.bincount(cell, k).astype(float), np.bincount(cell, n).astype(float)
    )
    variances, freedom = np.diag(covariance), np.inf
    if clusters is not None:
        codes = cluster_codes(clusters)
        residuals = k - n * special.expit(design @ beta)[cell]
        scores = np.column_stack([np.bincount(codes, residuals * x[cell]) for x in design.T])
        freedom = len(scores) - 1
        robust = np.square(scores @ covariance).sum(axis=0) * len(scores) / max(freedom, 1)
        variances = np.maximum(variances, robust)
    errors, total = np.sqrt(variances), int(n.sum())
    return {
        term: _ratio(b, error, freedom, total)
        for term, b, error in zip(terms, beta[1:], errors[1:], strict=True)
    }


def _ratio(beta: float, error: float, freedom: float, n: int) -> Estimate:
    if freedom < 1:
        return Estimate("number", float(np.exp(beta)), n=n)
    margin = t_quantile(freedom) * error
    low, value, high = map(float, np.exp([beta - margin, beta, beta + margin]))
    return Estimate("number", value, low, high, n=n, p=t_test(beta, error, freedom))
