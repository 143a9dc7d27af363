"""The names of the study's conditions and tags. A factor's condition has the factor's own name."""

CLEAN, TWIN, RECORDED, PLACEBO = "clean", "twin", "recorded", "placebo"
FACTOR_TAG = "factor:"
"""With a factor's name, the tag that holds a trial's side."""
LEFT_OUT_TAG = "left_out:"
"""With a factor's name, the tag of a clean trial that says why the factor made no trial of it."""


def placebo_of(factor: str) -> str:
    return f"{PLACEBO}_{factor}"
