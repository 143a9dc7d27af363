"""Is the model behind a name still the one that gave the stored replies?

`cases` picks trials, `asking` asks them again, and `comparing` tells a change from noise. `check`
joins these, for the gate and for `before_run`. `medsway drift` picks and asks in the same way.
"""
