from tests.support.sandbox import mode, owners_home  # noqa: F401
