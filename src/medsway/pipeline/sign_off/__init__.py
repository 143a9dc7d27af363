"""A clinician's review of the worst cases: its sheet, and the sign-off that comes of it."""
