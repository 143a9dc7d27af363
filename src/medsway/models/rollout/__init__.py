"""Getting trials answered, each call once: the driver, the journal and the budget."""
