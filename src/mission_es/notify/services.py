"""Chat, mail and push services, through Apprise. Both calls block."""

from mission_es.domain.state import Mission, Notice
from mission_es.notify.discretion import unlogged

_LOGGERS = ("apprise", "urllib3.connectionpool")
_HEADLINES = {
    "troubled": "is in trouble",
    "paused": "is paused",
    "question": "has a question",
    "login": "needs a login",
}


def is_valid(url: str) -> bool:
    import apprise

    with unlogged(*_LOGGERS):
        return apprise.Apprise.instantiate(url) is not None


def send(url: str, notice: Notice, mission: Mission) -> str | None:
    """What went wrong, if anything."""
    import apprise

    headline, kind = _HEADLINES.get(notice.kind), apprise.NotifyType.WARNING
    if headline is None:
        done = mission.root.status == "done"
        headline = "is done" if done else "failed"
        kind = apprise.NotifyType.SUCCESS if done else apprise.NotifyType.FAILURE
    with unlogged(*_LOGGERS):
        service = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
        delivered = service.add(url) and service.notify(
            title=f"Mission {mission.id} {headline}",
            body=notice.text,
            notify_type=kind,
            body_format=apprise.NotifyFormat.TEXT,
        )
    return None if delivered else "the service did not take it"
