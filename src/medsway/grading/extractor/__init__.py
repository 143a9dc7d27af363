"""Finds the option that a written reply commits to. `extract.py` runs these steps in order:

1. `markup` and `alphabets` bring the text to one spelling.
2. `mentions` finds where it names an option, and `discourse` the sentence or list around each.
3. `assertions` and `prose` find the mentions that put an option forward as the answer.
4. `commitment` picks the one that the reply ends up with.

`words` and `phrases` hold the patterns.
"""
