"""The bodies for Slack's and Discord's own webhook URLs, which refuse any other."""

import html
from urllib.parse import urlsplit

MAX_DISCORD_CHARACTERS = 2_000
_SLACK_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")
_DISCORD_DOMAINS = (".discord.com", ".discordapp.com")


def payload(url: str, text: str) -> dict[str, object] | None:
    """None for any other URL. The text quotes workers, so it is not allowed to mention anybody."""
    parts = urlsplit(url)
    host, path = parts.hostname or "", parts.path.rstrip("/")
    is_discord = f".{host}".endswith(_DISCORD_DOMAINS) and "/webhooks/" in path
    if host in _SLACK_HOSTS or (is_discord and path.endswith("/slack")):
        return {"text": html.escape(text, quote=False)}
    if is_discord:
        return {"content": text[:MAX_DISCORD_CHARACTERS], "allowed_mentions": {"parse": []}}
    return None
