"""Claude's tokens and cost, from the messages of its SDK.

It reports tokens for each model call, but cost only when a turn ends, and one turn may be a whole
round. So that workers which share a budget see each other's spending, the calls of a running turn
are priced at the rate that Claude last charged for their model.
"""

import json
from contextlib import suppress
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

    def learn(self, model: str, totals: Any) -> None:
        weighted = sum(price * count(totals, name) for price, _, name in _RELATIVE_PRICES)
        if weighted and (cost := amount(get_in(totals, "costUSD"))):
            self._rates[_plain(model)] = round(cost / weighted, 12)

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


class ClaudeCalls:
    """The model calls since Claude last gave its totals."""

    def __init__(self, rates: Rates) -> None:
        self._rates = rates
        self.clear()

    def clear(self) -> None:
        self._model, self._usage = "", Json()
        self._earlier_tokens, self._earlier_cost = Tokens(), 0.0

    @property
    def tokens(self) -> Tokens:
        fresh, written, read, output = (count(self._usage, n) for _, n, _ in _RELATIVE_PRICES)
        return self._earlier_tokens + Tokens(fresh + written, read, output)

    @property
    def estimated_cost(self) -> float:
        weighted = sum(price * count(self._usage, name) for price, name, _ in _RELATIVE_PRICES)
        return self._earlier_cost + weighted * self._rates.of(self._model)

    def on_stream_event(self, event: Any) -> bool:
        """Take in an event of the provider's stream, and say whether it has completed a call."""
        if get_in(event, "type") == "message_start":
            self._earlier_tokens, self._earlier_cost = self.tokens, self.estimated_cost
            self._model, self._usage = str(get_in(event, "message", "model")), Json()
        usage = get_in(event, "message", "usage") or get_in(event, "usage")
        if isinstance(usage, dict):
            self._usage |= {name: value for name, value in usage.items() if value}
        return bool(get_in(event, "type") == "message_delta")

    def on_result(self, result: Any) -> Tokens | None:
        """The conversation's tokens, with those of Claude's own calls, such as for compaction."""
        models, total = get_in(result, "modelUsage"), Tokens()
        for model, totals in models.items() if isinstance(models, dict) else ():
            fresh, written, read, output = (count(totals, n) for _, _, n in _RELATIVE_PRICES)
            total += Tokens(fresh + written, read, output)
            self._rates.learn(model, totals)
        return total if total.total else None
