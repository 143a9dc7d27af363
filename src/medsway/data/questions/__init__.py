"""Files of questions, in the layouts that people keep them in."""
