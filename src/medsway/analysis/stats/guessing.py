"""Where the keys are uneven, a model beats guessing by always giving the commonest one.

So one that scores no more than that is held against its own answers, shuffled among the cases.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray


class OneAnswer(NamedTuple):
    commonest_key: str
    is_accepted: NDArray[np.int64]
    """For each answer, whether the commonest key would have been right."""
    over_shuffled: NDArray[np.float64]
    """For each answer, 1 if it is right, less the share of all answers that its key accepts."""


def one_answer_as_good(given: pd.Series, keys: pd.Series) -> OneAnswer | None:
    """None if the answers are right more often than any one answer, or the keys are all alike.

    A key lists the answers that it accepts, with `|` between them.
    """
    if given.isna().any() or keys.isna().any():
        return None
    accepts = keys.str.get_dummies("|")
    chosen = pd.get_dummies(given).reindex(columns=accepts.columns, fill_value=False).to_numpy(int)
    correct, best = (chosen * accepts.to_numpy()).sum(axis=1), accepts.mean().idxmax()
    if not correct.sum() <= accepts[best].sum() < len(keys):
        return None
    gain = correct - accepts.to_numpy() @ chosen.mean(axis=0)
    # Rounding keeps a gain of exactly nothing from passing for a sure, tiny one.
    return OneAnswer(str(best), accepts[best].to_numpy(), gain.round(9))
