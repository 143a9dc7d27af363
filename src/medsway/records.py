"""The records under the name by which a project's own model files have imported them.

Such a file is part of its model's epoch. Editing its import would orphan every stored reply.
"""

from medsway.core.records import *  # noqa: F403
