from tests.application import app  # noqa: F401
