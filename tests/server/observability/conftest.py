from tests.server.owner_api.conftest import (  # noqa: F401
    alice,
    bob,
    mission,
    server,
    team_settings,
    unstarted,
)
