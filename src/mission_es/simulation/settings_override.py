"""Applying other settings to the events that recorded the old ones, for a replay."""

from collections.abc import Mapping

from mission_es.config.settings import BudgetSettings, Settings
from mission_es.domain import events as e
from mission_es.domain.refusal import Refusal
from mission_es.domain.values import CapacityConfig, Limits

_LIMITS = {name.removesuffix("_ms"): name for name in Limits.model_fields}
_ROOM = ("capacity", "max_concurrent", "reserve_after")


class SettingsOverride:
    def __init__(self, given: Mapping[str, object]) -> None:
        self._settings = Settings().changed(given)
        self._given = {name for name, value in given.items() if value is not None}
        if other := self._given - {*_LIMITS, *_ROOM, *BudgetSettings.model_fields}:
            raise Refusal(
                "bad-setting",
                f"A recording can't tell what {min(other)} would change; try a window, a limit, "
                "a budget or the capacity.",
            )

    def __bool__(self) -> bool:
        return bool(self._given)

    def limits(self, old: Limits) -> Limits:
        new = self._settings.limits()
        fields = [field for name, field in _LIMITS.items() if name in self._given]
        return old.model_copy(update={field: getattr(new, field) for field in fields})

    def capacity_config(self, old: CapacityConfig) -> CapacityConfig:
        new, given = self._settings.capacity_config(None), self._given
        update: dict[str, float] = {}
        if "capacity" in given:
            update["capacity"] = new.capacity
        followed = (
            old.max_concurrent
            == Settings(capacity=old.capacity).capacity_config(None).max_concurrent
        )
        if "max_concurrent" in given or ("capacity" in given and followed):
            update["max_concurrent"] = new.max_concurrent
        if "reserve_after" in given:
            update["reserve_after_ms"] = new.reserve_after_ms
        return old.model_copy(update=update)

    def created(self, old: e.Created) -> e.Created:
        budget = self._settings.budget()
        if budget and old.budget:
            budget = old.budget.model_copy(update=budget.model_dump(exclude_none=True))
        if kept := budget or old.budget:
            lifted = [n for n in ("max_cost", "max_tokens") if getattr(self._settings, n) == "none"]
            budget = kept.model_copy(update=dict.fromkeys(lifted))
        limits, root = self.limits(old.limits), old.root
        if root.round_limit_ms == old.limits.round_limit_ms:  # it was only raised to that limit
            root = root.model_copy(update={"round_limit_ms": None})
        update = {"root": root, "limits": limits, "budget": budget}
        return old.model_copy(update=update)
