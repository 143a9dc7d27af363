"""What makes a reply no answer, whatever its text. Judges use these without the extractor."""

from medsway.core.records import Status

STATUS_BY_FINISH: dict[str, Status] = {
    "refused": "refused",
    "filtered": "filtered",
    "failed": "failed",
    "too_long": "skipped",
    "unsupported": "skipped",
}
"""The finishes that decide the status, whatever came with them."""
