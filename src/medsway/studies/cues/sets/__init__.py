"""Makes a cue set: questions, each with a sentence that argues for each of its answers."""
