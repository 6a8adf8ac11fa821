from tests.runtime.conftest import lab, server, short_waits  # noqa: F401
