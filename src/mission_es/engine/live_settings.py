"""Which settings of a live mission can change, and validating new values as any setting is."""

from dataclasses import replace

from mission_es.config.settings import BudgetSettings, MissionSettings
from mission_es.domain.commands import Configure
from mission_es.domain.refusal import Refusal
from mission_es.domain.values import Budget, Limits

_OWN_FIELDS = ("agent", "model", "permissions", "check")
CHANGEABLE = frozenset(
    {*_OWN_FIELDS, "allow", *BudgetSettings.model_fields}
    | {name.removesuffix("_ms") for name in Limits.model_fields}
)


def validated(command: Configure) -> Configure:
    """The same command, with `settings` in the names and units of `Limits` and `Budget`."""
    own = {name: getattr(command, name) for name in _OWN_FIELDS}
    given = {**(command.settings or {}), **{k: v for k, v in own.items() if v is not None}}
    given = {name: value for name, value in given.items() if value is not None}
    if fixed := (given.keys() & MissionSettings.model_fields.keys()) - CHANGEABLE:
        raise Refusal(
            "bad-setting",
            f"The setting {min(fixed)} is fixed once a mission has started; give it to a "
            "follow-up, with `mission run GOAL --from ID`.",
        )
    if not given and not command.allow:
        raise Refusal("bad-input", "Name a setting to change; see `mission configure --help`.")
    parsed = MissionSettings().changed(given)
    values = parsed.limits().model_dump() | (parsed.budget() or Budget()).model_dump()
    values["allow"] = parsed.allow
    return replace(
        command,
        allow=list(MissionSettings().changed({"allow": command.allow}).allow),
        settings={name: v for name, v in values.items() if name.removesuffix("_ms") in given},
        **{name: getattr(parsed, name) for name in _OWN_FIELDS if name in given},
    )
