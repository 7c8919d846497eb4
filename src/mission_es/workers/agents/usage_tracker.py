"""One attempt's tokens and cost, from the several ways in which agents report them."""

from typing import Any

from mission_es.engine.claim import Claim
from mission_es.workers.agents.claude_usage import ClaudeCalls, Rates
from mission_es.workers.agents.presets import Agent
from mission_es.workers.agents.saved_usage import SavedUsage
from mission_es.workers.agents.tokens import Tokens, amount, count
from mission_es.workers.agents.transport import Json, get_in


class UsageTracker:
    """Counts each turn from its model calls as they stream, until the turn's own total comes.

    Codex and Gemini stream only each call's size, so their saved history counts where it is found.
    """

    def __init__(self, claim: Claim, agent: Agent, rates: Rates) -> None:
        self._claim, self._agent = claim, agent
        self._earlier_attempts = [
            attempt.usage
            for attempt in claim.node.attempts
            if attempt.usage and attempt.conversation == claim.conversation
        ]
        self._cost_before = sum(usage.cost or 0 for usage in self._earlier_attempts)
        self._attached_cost = sum(
            attempt.usage.cost or 0
            for attempt in claim.node.attempts
            if attempt.attached and attempt.usage and attempt.conversation == claim.conversation
        )
        self._claude = ClaudeCalls(rates)
        self._claude_before: Tokens | None = None
        self._cost: float | None = None
        self._earlier_turns = Tokens()
        self._calls = self._estimate = self._turn = Tokens()
        self._context_tokens = 0
        self._estimates: list[Tokens] = []
        self._saved = self._own_count = Tokens()

    @property
    def cost_is_unknown(self) -> bool:
        """Whether there are calls that only the end of the turn would put a price on."""
        return self._agent.profile.prices is None and self._claude.lacks_rate

    def on_saved(self, saved: SavedUsage, tokens: Tokens) -> None:
        """The agent's saved history has just been read, and has these tokens for the attempt."""
        if self._agent.preset.reports_context_per_call and tokens.total:
            unsaved = self._estimates[saved.calls :] * self._agent.preset.saves_only_usable_answers
            self._saved = sum(unsaved, tokens)
        if saved.cost_so_far:
            call, cost = saved.cost_so_far
            if self._claude.on_priced(call, cost - (self._cost or 0)):
                self._cost = max(self._cost or 0, cost)
        self._report()

    def on_own_count(self, tokens: Tokens) -> None:
        """The agent's count for the attempt, which has calls that it doesn't stream."""
        self._own_count = tokens
        self._report()

    def on_update(self, update: Json) -> None:
        if update.get("sessionUpdate") == "usage_update":
            if self._agent.preset.reports_context_per_call:
                self._estimate_call(count(update, "used"))
                return  # it counts only if the saved history, which is read soon, lacks the call
            if get_in(update, "cost", "currency") == "USD":
                self._total_cost(amount(get_in(update, "cost", "amount")))
        elif usage := update.get("usage") or get_in(update, "_meta", "usage"):
            self._calls += Tokens.from_protocol(usage)
        else:
            return
        self._report()

    def on_claude_message(self, message: Any) -> None:
        if get_in(message, "type") == "stream_event":
            if self._claude.on_stream_event(get_in(message, "event")):
                self._report()
        elif get_in(message, "type") == "result" and (totals := self._claude.on_result(message)):
            if self._claude_before is None:
                self._claude_before = self._included_in(totals)
            self._claude.clear()
            cost = amount(get_in(message, "total_cost_usd"))
            self.on_totals(totals.since(self._claude_before), cost)

    def _included_in(self, totals: Tokens) -> Tokens:
        """The part of a conversation's first totals that is from its earlier attempts."""
        recorded = sum(usage.tokens or 0 for usage in self._earlier_attempts)
        counted = self._tokens
        # After a kill Claude may have saved less than was recorded, or nothing.
        if totals.total - counted.total <= recorded:
            return totals.since(counted)
        output = sum(usage.output_tokens or 0 for usage in self._earlier_attempts)
        cached = min(totals.cached_input - counted.cached_input, recorded - output)
        return Tokens(recorded - output - cached, cached, output)

    def on_totals(self, attempt_tokens: Tokens, conversation_cost: float | None) -> None:
        self._earlier_turns = attempt_tokens
        self._total_cost(conversation_cost)
        self._report()

    def end_turn(self, usage: Any) -> None:
        preset = self._agent.preset
        if not preset.reports_cost:  # those that do also give totals, which are more complete
            self._turn = Tokens.from_protocol(usage, preset.reports_thoughts_apart)
        self._earlier_turns += self._this_turn
        self._calls = self._estimate = self._turn = Tokens()
        self._report()

    @property
    def _tokens(self) -> Tokens:
        if self._saved.total:
            return self._saved
        streamed = self._earlier_turns + self._this_turn + self._claude.tokens
        return _larger(self._own_count, streamed)

    @property
    def _this_turn(self) -> Tokens:
        reported = _larger(self._turn, self._calls)
        return reported if reported.total else self._estimate

    def _estimate_call(self, context_tokens: int) -> None:
        """A call known only by its size. What the one before it held is taken to be cached."""
        cached = min(self._context_tokens, context_tokens)
        self._estimates.append(Tokens(context_tokens - cached, cached))
        self._estimate += self._estimates[-1]
        self._context_tokens = context_tokens

    def _total_cost(self, conversation_cost: float | None) -> None:
        """The figure includes earlier attempts. It is zero for a model without a known price."""
        if not conversation_cost:
            return
        if self._attached_cost and conversation_cost < self._cost_before - 1e-6:
            # The owner, when attached, also spent in other conversations, which this figure lacks.
            before_any_call = self._agent.preset.has_status_server
            self._cost_before -= self._attached_cost
            self._cost_before = conversation_cost if before_any_call else self._cost_before
            self._attached_cost = 0
        if conversation_cost < self._cost_before - 1e-6:  # this agent counts anew in each process
            self._cost_before = 0
        self._cost = max(self._cost or 0, conversation_cost - self._cost_before)

    def _report(self) -> None:
        tokens, cost, prices = self._tokens, self._cost, self._agent.profile.prices
        if prices and tokens.total:
            cost = tokens.cost(prices)
        elif estimate := self._claude.estimated_cost:
            cost = (cost or 0) + estimate
        cost = cost and round(cost, 8)
        if tokens.total:
            self._claim.used(tokens.input + tokens.cached_input, tokens.output, cost)
        elif cost:
            self._claim.used(None, None, cost)


def _larger(one: Tokens, other: Tokens) -> Tokens:
    return one if one.total >= other.total else other
