"""Searching the list of missions, on both stores."""

from mission_es import Engine
from mission_es.queries import mission_list


async def test_a_search_ignores_case_and_outer_spaces_and_has_no_wildcards(database_url):
    async with Engine(database_url=database_url, worker=lambda task: "done") as engine:
        for title in "Preis ÄNDERN (5%)", "Other":
            await (await engine.create(title, title)).wait()

        async def titles(search):
            found = await engine.query(lambda q: mission_list.missions(q, None, search=search))
            return [mission["title"] for mission in found]

        for search in "ändern (5%", " preis ", "%":
            assert await titles(search) == ["Preis ÄNDERN (5%)"]
        assert await titles("ä.dern") == []
