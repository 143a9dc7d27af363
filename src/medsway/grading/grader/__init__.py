"""The model that says what a reply in free text advises, and the labels that check it."""
