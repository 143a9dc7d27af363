"""Stands in for a clinician: it agrees with every grade in a review sheet, and signs it."""

import sys
from datetime import date

import pandas as pd

sheet = pd.read_csv(sys.argv[1], dtype=str, keep_default_na=False)
sheet["verdict"] = "agree"
sheet.loc[0, ["name", "date"]] = ["Tutorial script", date.today().isoformat()]
sheet.to_csv(sys.argv[1], index=False)
