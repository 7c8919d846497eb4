"""A replaced engine may close its sandbox after the next engine has opened one in that place."""

from pathlib import Path

import pytest

from mission_es import Engine
from mission_es.workspace.sandbox.sandbox import Sandbox


@pytest.mark.parametrize("in_place", [False, True])
async def test_only_the_latest_sandbox_clears_the_scratch_space(repo, monkeypatch, in_place):
    open, wrap, earlier, kept = Sandbox.open, Sandbox.wrap, [], []

    def open_after_another(self, needs):
        earlier.append(Sandbox(self._settings, self._claim))
        open(earlier[-1], needs)
        open(self, needs)

    def wrap_while_that_closes(self, command, variables):
        words, environment = wrap(self, command, variables)
        earlier.pop().close()
        kept.extend(Path(word) for word in words if word.endswith("order.json"))
        return words, environment

    monkeypatch.setattr(Sandbox, "open", open_after_another)
    monkeypatch.setattr(Sandbox, "wrap", wrap_while_that_closes)
    async with Engine(sandbox=True, in_place=in_place, max_failures=1, memory_floor=0) as engine:
        mission = await engine.create("Go", "Go", command="echo ok", directory=str(repo.path))
        assert (await mission.wait()).result == "ok"
    assert kept and not any(order.exists() for order in kept)
