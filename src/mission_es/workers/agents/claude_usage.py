"""Claude's tokens and cost, from the messages of its SDK.

It reports tokens for each model call, but cost only when a turn ends, and one turn may be a whole
round. Under a limit its saved history has the cost too, but one call late. So that workers which
share a budget see each other's spending, the calls since then are priced at the rate that Claude
last charged for their model.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mission_es.config.private_files import atomic_write
from mission_es.workers.agents.tokens import Tokens, amount, count
from mission_es.workers.agents.transport import Json, get_in

# For each kind of token: its price as a multiple of a plain input token's, its field in a model
# call's usage, and its field in a turn's result.
_RELATIVE_PRICES = (
    (1, "input_tokens", "inputTokens"),
    (1.25, "cache_creation_input_tokens", "cacheCreationInputTokens"),
    (0.1, "cache_read_input_tokens", "cacheReadInputTokens"),
    (5, "output_tokens", "outputTokens"),
)
_HOUR_SURCHARGE = 0.75
"""Added to the price of a token that is cached for an hour."""


class Rates:
    """Dollars for one input token of each model. A file keeps them for later rounds."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rates: dict[str, float] = {}
        with suppress(OSError, ValueError, AttributeError):
            stored = json.loads(path.read_bytes())
            self._rates = {model: amount(rate) or 0 for model, rate in stored.items()}
        self._saved = dict(self._rates)

    def of(self, model: str) -> float:
        return self._rates.get(_plain(model), 0)

    def learn(self, model: str, cost: float, weight: float) -> None:
        """`weight` is the number of plain input tokens that would have cost as much."""
        if weight and cost > 0:
            self._rates[_plain(model)] = round(cost / weight, 12)

    def save(self) -> None:
        """Blocks on the disk."""
        if (rates := dict(self._rates)) != self._saved:
            with suppress(OSError):
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with atomic_write(self._path) as draft:
                    draft.write_text(json.dumps(rates))
                self._saved = rates


def _plain(model: str) -> str:
    """The model's name without a suffix such as `[1m]`, which totals have and calls don't."""
    return model.partition("[")[0]


@dataclass
class _Call:
    id: str
    model: str
    usage: Json = field(default_factory=dict)

    @property
    def tokens(self) -> Tokens:
        fresh, written, read, output = (count(self.usage, n) for _, n, _ in _RELATIVE_PRICES)
        return Tokens(fresh + written, read, output)

    @property
    def weight(self) -> float:
        plain = sum(price * count(self.usage, name) for price, name, _ in _RELATIVE_PRICES)
        for_an_hour = count(self.usage, "cache_creation", "ephemeral_1h_input_tokens")
        return plain + _HOUR_SURCHARGE * for_an_hour


class ClaudeCalls:
    """The model calls since Claude last gave its totals."""

    def __init__(self, rates: Rates) -> None:
        self._rates = rates
        self.clear()

    def clear(self) -> None:
        self._unpriced: list[_Call] = []
        self._priced_tokens = Tokens()

    @property
    def tokens(self) -> Tokens:
        return sum((call.tokens for call in self._unpriced), self._priced_tokens)

    @property
    def estimated_cost(self) -> float:
        """Of the calls that no cost from Claude includes yet."""
        return sum(call.weight * self._rates.of(call.model) for call in self._unpriced)

    @property
    def lacks_rate(self) -> bool:
        return any(call.weight and not self._rates.of(call.model) for call in self._unpriced)

    def on_stream_event(self, event: Any) -> bool:
        """Take in an event of the provider's stream, and say whether it has completed a call."""
        if get_in(event, "type") == "message_start":
            id, model = (str(get_in(event, "message", name)) for name in ("id", "model"))
            self._unpriced.append(_Call(id, model))
        usage = get_in(event, "message", "usage") or get_in(event, "usage")
        if isinstance(usage, dict) and self._unpriced:
            self._unpriced[-1].usage |= {name: value for name, value in usage.items() if value}
        return bool(get_in(event, "type") == "message_delta")

    def on_priced(self, message_id: str, added_cost: float) -> bool:
        """Claude has priced the calls up to this one. False if that is not one of these calls."""
        ids = [call.id for call in self._unpriced]
        if message_id not in ids:
            return False
        end = ids.index(message_id) + 1
        priced, self._unpriced = self._unpriced[:end], self._unpriced[end:]
        self._priced_tokens = sum((call.tokens for call in priced), self._priced_tokens)
        # The cost may include a compaction, so a rate from a turn's totals is the better one.
        if not self._rates.of(priced[-1].model):
            self._rates.learn(priced[-1].model, added_cost, sum(call.weight for call in priced))
        return True

    def on_result(self, result: Any) -> Tokens | None:
        """The conversation's tokens, with those of Claude's own calls, such as for compaction."""
        models, total = get_in(result, "modelUsage"), Tokens()
        for model, totals in models.items() if isinstance(models, dict) else ():
            fresh, written, read, output = (count(totals, n) for _, _, n in _RELATIVE_PRICES)
            total += Tokens(fresh + written, read, output)
            weight = sum(price * count(totals, name) for price, _, name in _RELATIVE_PRICES)
            weight += _HOUR_SURCHARGE * count(totals, "cacheCreationEphemeral1hInputTokens")
            self._rates.learn(model, amount(get_in(totals, "costUSD")) or 0, weight)
        return total if total.total else None
