"""An answer reaches only a question that was shown, and the log says who gave it."""

import asyncio

import pytest

from mission_es import Engine, Refusal, Worker


class AsksTwice(Worker):
    def __init__(self):
        self.asked = asyncio.Queue()

    async def run(self, claim):
        for action in ("run `make`", "run `git push --force`"):
            if not await claim.permit(action):
                return self.asked.put_nowait(action)
        return "done"


@pytest.mark.parametrize("way", ["show", "number", "refusal"])
async def test_a_repeated_yes_grants_nothing_until_the_new_question_was_shown(way):
    worker = AsksTwice()
    async with Engine(worker=worker, memory_floor=0) as engine:
        mission = await engine.create("Ship", "Ship it.", owner="alice")
        await worker.asked.get()
        await engine.answer(mission.id, "yes")
        await worker.asked.get()
        await engine.show(mission.id, owner="alice")  # which shows the operator nothing
        if way == "refusal":
            with pytest.raises(Refusal, match="git push --force"):
                await engine.answer(mission.id, "yes")
        elif way == "show":
            await engine.show(mission.id)
        await engine.answer(mission.id, "yes", 2 if way == "number" else None)
        assert (await mission.wait()).result == "done"
        actors = {(x["by"], x["via"]) for x in await engine.events(mission.id) if "by" in x}
        assert actors == {("local", "python")}


async def test_the_operator_is_not_taken_for_the_owner():
    worker = AsksTwice()
    async with Engine(worker=worker, memory_floor=0) as engine:
        mission = await engine.create("Ship", "Ship it.", owner="alice")
        await engine.cancel(mission.id)
        assert (await mission.wait()).result == "Cancelled by the operator."
        [entry] = (await engine.why(mission.id))["meanwhile"]
        assert entry["text"] == "It was cancelled by the operator through Python."


async def test_the_operators_changes_are_not_told_as_the_owners():
    worker = AsksTwice()
    async with Engine(worker=worker, memory_floor=0) as engine:
        mission = await engine.create("Ship", "Ship it.", owner="alice")
        await worker.asked.get()
        await engine.configure(mission.id, check="true")
        told = str((await engine.why(mission.id))["meanwhile"])
        assert "changed by the operator through Python" in told
        assert "The owner" not in told + str(await engine.events(mission.id))
