"""Made-up numbers and tables, for the parts of the report that only lay them out."""

from medsway.core.records import Estimate, Number
from medsway.report.tables.grid import grids


def rate(value, low, high):
    return Estimate("rate", value, low, high, n=100, k=round(100 * value))


def change(value, low, high, p=0.001):
    return Estimate("difference", value, low, high, n=100, p=p)


def number(label, column, estimate, model="m", group="own", **fields):
    row = (group, label) if label else (group,)
    name = "/".join((model, *row, column))
    return Number(name, "study", model, "table", row, column, estimate, groups=(group,), **fields)


def grid(table, *numbers):
    (found,) = grids("study", {"table": table}, numbers)
    return found
