"""Sending a notice to a chat, mail or push service, through Apprise. The calls block."""

from mission_es.domain.state import Notice
from mission_es.notify.library_logs import suppressed

_LOGGERS = ("apprise", "urllib3.connectionpool")
_HEADLINES = {
    "done": ("is done", "success"),
    "failed": ("failed", "failure"),
    "troubled": ("is in trouble", "warning"),
    "paused": ("is paused", "warning"),
    "question": ("has a question", "info"),
    "outage": ("waits for its provider", "warning"),
    "login": ("needs a login", "warning"),
}


def is_valid(url: str) -> bool:
    import apprise

    with suppressed(*_LOGGERS):
        return apprise.Apprise.instantiate(url) is not None


def send(url: str, notice: Notice, outcome: str | None) -> str | None:
    """Returns None if the notice was delivered, and otherwise what went wrong."""
    import apprise

    headline, kind = _HEADLINES[outcome or notice.kind]
    with suppressed(*_LOGGERS):
        service = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
        delivered = service.add(url) and service.notify(
            title=f"Mission {notice.mission} {headline}",
            body=notice.text,
            notify_type=apprise.NotifyType(kind),
            body_format=apprise.NotifyFormat.TEXT,
        )
    return None if delivered else "the service did not take it"
