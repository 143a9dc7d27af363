"""Checks whether the model behind a name is still the one that gave the stored replies.

`cases` picks stored trials, `asking` asks them again, and `change_test` tells a change from noise.
`check` joins the three, for the gate and for `before_run`. `medsway drift` uses the first two.
"""
