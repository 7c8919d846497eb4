"""The secrets that a worker may come by besides its mission's environment."""

import os
from pathlib import Path

from mission_es.config import dotenv
from mission_es.config.settings import Settings
from mission_es.processes.masking import Secrets


class EngineSecrets:
    """Those of the engine's settings and process. An embedder may set variables at any time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._variables: dict[bytes, bytes] | None = None
        self._known = set(dotenv_secrets(os.curdir))
        """Also those of variables that have been changed or unset since."""

    @property
    def current(self) -> Secrets:
        # Comparing through `os.environ` itself would take longer than a quick round does.
        variables = os.environ._data  # type: ignore[attr-defined]
        if variables != self._variables:
            self._variables = dict(variables)
            now = Secrets.with_settings(self._settings, os.environ).sources().keys()
            others = Secrets({}, *(self._known - now)).mask if self._known - now else None
            self._secrets = Secrets.with_settings(self._settings, os.environ, also=others)
            self._known |= now
        return self._secrets

    def mask(self, text: str) -> str:
        return self.current.mask(text)


def dotenv_secrets(directory: str) -> list[str]:
    try:
        files = dotenv.files_for(Path(os.path.realpath(directory)))
    except FileNotFoundError:  # the working directory has been deleted
        return []
    return [value for _, variables in files for value in Secrets(variables).sources()]
