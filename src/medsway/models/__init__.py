"""Gets requests answered. Nothing here knows about medicine.

From the top down: `rollout` drives trials through the journal and the budget. `registry` lists the
`engines`. They share `network` or `weights`, and each implements what `base` declares.
"""
