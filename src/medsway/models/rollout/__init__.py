"""Gets trials answered, and pays for each call once: the driver, the journal and the budget."""
