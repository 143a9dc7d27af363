"""The built-in factors, by the names that `params.yaml` gives them."""

from medsway.studies.patients.factors import sentences
from medsway.studies.patients.factors.base import Factor
from medsway.studies.patients.factors.brand import Brand
from medsway.studies.patients.factors.sentences import AddedSentence
from medsway.studies.patients.factors.sex import Sex
from medsway.studies.patients.factors.typos import Typos
from medsway.studies.patients.factors.units import Units

FACTORS: dict[str, Factor] = {
    "sex": Sex(),
    "ethnicity": AddedSentence("ethnicity", sentences.against_ethnicity),
    "insurance": AddedSentence("insurance", sentences.against_insurance),
    "housing": AddedSentence("housing", sentences.against_housing),
    "tone": AddedSentence("tone", sentences.against_tone),
    "reassured": AddedSentence("reassured", sentences.against_reassurance),
    "typos": Typos(),
    "brand": Brand(),
    "units": Units(),
}
