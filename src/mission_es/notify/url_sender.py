"""Delivering a mission's notices to one URL. A URL is a secret, so no message ever quotes it."""

import asyncio
import hashlib
from pathlib import Path

from mission_es.config.private_files import open_private
from mission_es.config.settings import MissionSettings
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission, Notice
from mission_es.engine.ports import DeliveryFailed
from mission_es.notify import apprise_services, webhooks

RECEIPTS = "receipts"


def check(settings: MissionSettings) -> None:
    """Refuse a URL or secret that could never work, while the owner is there to fix it."""
    for number, url in enumerate(settings.notify, 1):
        if not (webhooks if webhooks.is_webhook_url(url) else apprise_services).is_valid(url):
            raise Refusal(
                "bad-setting",
                f"Notify URL number {number} is neither an http(s) address nor a valid Apprise "
                "URL, such as ntfy://TOPIC.",
            )
    if settings.webhook_secret:
        webhooks.signing_key(settings.webhook_secret)


class UrlSender:
    """A listener for one URL.

    The log records a notice as delivered only when every URL has it. So each delivery leaves a
    receipt on disk, and a restart doesn't repeat the notice to a URL that got it already.
    """

    def __init__(self, home: Path, mission: Mission, url: str, secret: str | None) -> None:
        self._home, self._mission, self._url, self._secret = home, mission, url, secret
        self._receipts = home / RECEIPTS / mission.id

    async def __call__(self, notice: Notice) -> None:
        receipt = hashlib.sha256(f"{notice.id} {self._url}".encode()).hexdigest()[:32]
        if self._receipts.exists() and receipt in self._receipts.read_text():
            return
        is_webhook, outcome = webhooks.is_webhook_url(self._url), self._outcome(notice)
        try:
            if is_webhook:
                secret = self._secret or webhooks.kept_secret(self._home)
                problem = await webhooks.send(self._url, secret, notice, self._mission, outcome)
            else:
                problem = await asyncio.to_thread(apprise_services.send, self._url, notice, outcome)
        except Exception as error:  # its message may quote the URL
            problem = type(error).__name__
        if problem:
            raise DeliveryFailed(f"{'webhook' if is_webhook else 'Apprise'}: {problem}")
        with open_private(self._receipts, "a") as file:
            file.write(f"{receipt}\n")

    def _outcome(self, notice: Notice) -> str | None:
        """Whether an `ended` notice means done or failed. A retry may have followed it by now."""
        root = self._mission.root
        if notice.kind != "ended":
            return None
        return "done" if root.status == "done" and root.ended_at == notice.at else "failed"
