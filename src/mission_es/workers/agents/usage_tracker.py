"""One attempt's tokens and cost, from the several ways in which agents report them."""

from dataclasses import dataclass
from typing import Any, Self

from mission_es.config.settings import Prices
from mission_es.engine.claim import Claim
from mission_es.workers.agents.presets import Agent
from mission_es.workers.agents.transport import Json, dig


@dataclass(frozen=True)
class Tokens:
    """Three counts that don't overlap."""

    input: int = 0
    cached_input: int = 0
    output: int = 0

    @property
    def total(self) -> int:
        return self.input + self.cached_input + self.output

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(
            self.input + other.input,
            self.cached_input + other.cached_input,
            self.output + other.output,
        )

    def since(self, earlier: "Tokens") -> "Tokens":
        return self + Tokens(-earlier.input, -earlier.cached_input, -earlier.output)

    def cost(self, prices: Prices) -> float:
        cached_price = prices.input if prices.cached_input is None else prices.cached_input
        inputs = self.input * prices.input + self.cached_input * cached_price
        return (inputs + self.output * prices.output) / 1e6

    @classmethod
    def from_protocol(cls, usage: Any) -> Self:
        """Agents differ on whether `inputTokens` holds the cached ones, but not on the total."""
        cached, output = count(usage, "cachedReadTokens"), count(usage, "outputTokens")
        total = count(usage, "totalTokens") or count(usage, "inputTokens") + output
        return cls(max(0, total - cached - output), cached, output)

    @classmethod
    def from_anthropic(cls, usage: Any) -> Self:
        fresh = count(usage, "input_tokens") + count(usage, "cache_creation_input_tokens")
        return cls(fresh, count(usage, "cache_read_input_tokens"), count(usage, "output_tokens"))


def amount(value: Any) -> float | None:
    usable = isinstance(value, int | float) and 0 <= value < 1e15
    return float(value) if usable else None


def count(value: Any, *keys: str) -> int:
    return int(amount(dig(value, *keys)) or 0)


class UsageTracker:
    """Counts each turn from its model calls as they stream, until the turn's own total comes."""

    def __init__(self, claim: Claim, agent: Agent) -> None:
        self._claim, self._agent = claim, agent
        self._cost_before = sum(
            attempt.usage.cost or 0
            for attempt in claim.node.attempts
            if attempt.usage and attempt.conversation == claim.conversation
        )
        self._cost: float | None = None
        self._earlier_turns = Tokens()
        self._calls = self._estimate = self._turn = Tokens()
        self._context_tokens = 0
        self._message_id: object = None

    def hear_update(self, update: Json) -> None:
        if update.get("sessionUpdate") == "usage_update":
            if self._agent.preset.reports_context_per_call:
                self._estimate_call(count(update, "used"))
            if dig(update, "cost", "currency") == "USD":
                self._total_cost(amount(dig(update, "cost", "amount")))
        elif usage := update.get("usage") or dig(update, "_meta", "usage"):
            self._calls += Tokens.from_protocol(usage)
        else:
            return
        self._report()

    def hear_claude(self, message: Any) -> None:
        if dig(message, "type") == "result":
            self._turn += Tokens.from_anthropic(dig(message, "usage"))
        elif (id := dig(message, "message", "id")) and id != self._message_id:
            self._message_id = id  # it comes once for each block of an answer
            self._calls += Tokens.from_anthropic(dig(message, "message", "usage"))
        self._report()

    def hear_totals(self, attempt_tokens: Tokens, conversation_cost: float | None) -> None:
        self._earlier_turns = attempt_tokens
        self._total_cost(conversation_cost)
        self._report()

    def end_turn(self, usage: Any) -> None:
        if not self._agent.preset.has_status_server:
            self._turn = _larger(self._turn, Tokens.from_protocol(usage))
        self._earlier_turns = self._tokens
        self._calls = self._estimate = self._turn = Tokens()
        self._report()

    @property
    def _tokens(self) -> Tokens:
        reported = _larger(self._turn, self._calls)
        return self._earlier_turns + (reported if reported.total else self._estimate)

    def _estimate_call(self, context_tokens: int) -> None:
        """A call known only by its size. What the one before it held is taken to be cached."""
        cached = min(self._context_tokens, context_tokens)
        self._estimate += Tokens(context_tokens - cached, cached)
        self._context_tokens = context_tokens

    def _total_cost(self, conversation_cost: float | None) -> None:
        """The figure includes earlier attempts. It is zero for a model without a known price."""
        if not conversation_cost:
            return
        if conversation_cost < self._cost_before - 1e-6:  # this agent counts anew in each process
            self._cost_before = 0
        self._cost = max(self._cost or 0, conversation_cost - self._cost_before)

    def _report(self) -> None:
        tokens, cost, prices = self._tokens, self._cost, self._agent.profile.prices
        if prices and tokens.total:
            cost = tokens.cost(prices)
        cost = cost and round(cost, 8)
        if tokens.total:
            self._claim.used(tokens.input + tokens.cached_input, tokens.output, cost)
        elif cost:
            self._claim.used(None, None, cost)


def _larger(one: Tokens, other: Tokens) -> Tokens:
    return one if one.total >= other.total else other
