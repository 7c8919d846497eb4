"""Webhooks, signed as the Standard Webhooks specification says."""

import asyncio
import base64
import hmac
import json
import secrets
import time
from contextlib import suppress
from pathlib import Path

from mission_es.config.private_files import atomic_write
from mission_es.domain.quantities import instant
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission, Notice
from mission_es.notify import chat_webhooks
from mission_es.notify.library_logs import suppressed

PREFIX = "whsec_"
SECRET_FILE = "webhook-secret"
TIMEOUT_S = 20


def is_webhook_url(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def is_valid(url: str) -> bool:
    import httpx2

    try:
        parsed = httpx2.URL(url)
        return bool(parsed.host) and 0 < (parsed.port or 1) < 65_536
    except (httpx2.InvalidURL, ValueError):
        return False


def kept_secret(home: Path) -> str:
    """The signing secret in the state directory. It is generated when it is first needed."""
    path = home / SECRET_FILE
    if not path.exists():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_write(path, replace=False) as draft:
            draft.write_bytes(PREFIX.encode() + base64.b64encode(secrets.token_bytes(32)))
    return path.read_text().strip()


def signing_key(secret: str) -> bytes:
    """The HMAC key: a `whsec_` secret decoded from base64, or the bytes of any other text."""
    if not secret.startswith(PREFIX):
        return secret.encode()
    encoded = secret.removeprefix(PREFIX).rstrip("=")
    with suppress(ValueError):
        if decoded := base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True):
            return decoded
    raise Refusal("bad-setting", f"The setting webhook_secret must have base64 after {PREFIX}.")


async def send(
    url: str, secret: str, notice: Notice, mission: Mission, outcome: str | None
) -> str | None:
    """Returns None if the notice was delivered, and otherwise what went wrong."""
    import httpx2

    payload = chat_webhooks.payload(url, notice.text) or _payload(notice, mission, outcome)
    body, now = json.dumps(payload).encode(), int(time.time())
    signature = hmac.digest(signing_key(secret), f"{notice.id}.{now}.".encode() + body, "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": notice.id,
        "webhook-timestamp": str(now),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    client = await asyncio.to_thread(httpx2.AsyncClient, timeout=TIMEOUT_S)  # reads CA files
    with suppressed("httpx2", "httpcore2.connection", "httpcore2.http11"):
        async with (
            asyncio.timeout(TIMEOUT_S),
            client,
            client.stream("POST", url, content=body, headers=headers) as response,
        ):
            return None if response.is_success else f"status {response.status_code}"


def _payload(notice: Notice, mission: Mission, outcome: str | None) -> dict[str, object]:
    return {
        "type": f"mission.{notice.kind}",
        "timestamp": instant(notice.at),
        "data": {
            "id": notice.id,
            "mission": mission.id,
            "node": notice.node,
            "title": mission.root.title,
            "outcome": outcome,
            "text": notice.text,
            "branch": mission.branch,
            "cost": mission.cost,
            "tokens": mission.tokens,
            "figures": dict(notice.figures),
        },
    }
