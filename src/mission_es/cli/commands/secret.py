"""`mission secret`: the secret with which a receiver verifies webhooks."""

from argparse import Namespace

from mission_es.cli import options, terminal
from mission_es.domain.refusal import Refusal

secret_arguments = options.common


def secret(arguments: Namespace) -> None:
    from mission_es.notify.webhooks import kept_secret

    settings = options.session(arguments).settings
    if settings.server:
        raise Refusal("bad-setting", "A server's secret is shown on the server alone.")
    value = settings.webhook_secret or kept_secret(settings.home)
    if arguments.json:
        terminal.print_json({"webhook_secret": value})
    else:
        print(value)
