"""The diagnostic log: a line for each record, with no secret and no control character in it."""

import json
import logging
import os
import sys

from mission_es.config.settings import Settings
from mission_es.domain.quantities import instant
from mission_es.processes.masking import Secrets


def configure(settings: Settings) -> None:
    """Log to standard error: as text on a terminal, and as JSON anywhere else."""
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormatter(settings, as_json=not sys.stderr.isatty()))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("mission_es").setLevel(settings.log_level.upper())


class LogFormatter(logging.Formatter):
    """A record may carry more in `extra={"fields": {...}}`."""

    def __init__(self, settings: Settings, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json
        self._masked = Secrets.with_settings(settings, os.environ).mask

    def format(self, record: logging.LogRecord) -> str:
        fields = {"message": record.getMessage(), **getattr(record, "fields", {})}
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        fields = {k: self._masked(v) if isinstance(v, str) else v for k, v in fields.items()}
        at, level = instant(round(record.created * 1000)), record.levelname.lower()
        if self._as_json:
            return json.dumps({"at": at, "level": level, "logger": record.name, **fields})
        message, traceback = fields.pop("message"), fields.pop("exception", "")
        line = " ".join([at, level, message, *(f"{k}={v}" for k, v in fields.items())])
        return "\n    ".join(map(_printable, [line, *traceback.splitlines()]))


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
