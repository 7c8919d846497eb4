from tests.support.cli import mission  # noqa: F401
