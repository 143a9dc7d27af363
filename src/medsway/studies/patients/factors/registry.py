"""The built-in factors, by the names that `params.yaml` gives them."""

from medsway.studies.patients.factors.base import Factor

FACTORS: dict[str, Factor] = {}
