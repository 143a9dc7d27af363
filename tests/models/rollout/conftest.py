from tests.endpoint import server  # noqa: F401
