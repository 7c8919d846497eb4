"""Counts of tokens, and reading numbers that an agent may have left out."""

from dataclasses import dataclass
from typing import Any, Self

from mission_es.config.settings import Prices
from mission_es.workers.agents.transport import get_in


@dataclass(frozen=True)
class Tokens:
    """Three counts that don't overlap: `input` does not include `cached_input`."""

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
    def from_total(cls, all_input: int, cached: int, total: int) -> Self:
        return cls(max(0, all_input - cached), cached, max(0, total - all_input))

    @classmethod
    def from_protocol(cls, usage: Any, thoughts_apart: bool = False) -> Self:
        """Agents differ on whether `inputTokens` holds the cached ones, but not on the total.

        With `thoughts_apart`, neither the output nor the total holds the tokens spent on thinking.
        """
        cached, output = count(usage, "cachedReadTokens"), count(usage, "outputTokens")
        total = count(usage, "totalTokens") or count(usage, "inputTokens") + output
        inputs, thought = count(usage, "inputTokens"), count(usage, "thoughtTokens")
        if thoughts_apart:
            return cls(max(0, inputs - cached), cached, output + thought)
        return cls(max(0, total - cached - output), cached, output)


def amount(value: Any) -> float | None:
    """A number that an agent reported, or None if it is missing, negative or absurdly large."""
    usable = isinstance(value, int | float) and 0 <= value < 1e15
    return float(value) if usable else None


def count(value: Any, *keys: str) -> int:
    """The whole number under the nested keys, or 0 if there is no usable one."""
    return int(amount(get_in(value, *keys)) or 0)
