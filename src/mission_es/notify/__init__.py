"""Notices to the owner's URLs: signed webhooks, and the services that Apprise knows."""

from mission_es.config import mission_settings
from mission_es.config.settings import Settings
from mission_es.domain.state import Mission
from mission_es.engine.ports import Listener


def url_senders(settings: Settings, mission: Mission) -> list[Listener]:
    """A listener for each of the mission's URLs, so that each URL is retried on its own."""
    own = mission_settings.load(settings.home, mission.id, settings)
    if not own.notify:
        return []
    from mission_es.notify.url_sender import UrlSender

    secret = own.webhook_secret or settings.webhook_secret
    return [UrlSender(settings.home, mission, url, secret) for url in dict.fromkeys(own.notify)]
