"""The log as an application of the `eventsourcing` library, in which a mission is an aggregate."""

from collections.abc import Iterable
from typing import Any, cast

from eventsourcing.application import Application, Repository
from eventsourcing.persistence import InfrastructureFactory
from eventsourcing.popo import POPOFactory
from eventsourcing.utils import Environment, EnvType

from mission_es.domain.events import ENGINE, Record
from mission_es.domain.evolve import fold
from mission_es.domain.refusal import Refusal
from mission_es.domain.state import Mission
from mission_es.store import schema
from mission_es.store.codec import RecordMapper
from mission_es.store.connection import connect
from mission_es.store.database import Database
from mission_es.store.recorder import LogRecorder


class MissionRepository(Repository[str]):
    def get(  # type: ignore[override]  # narrowed to the one type of aggregate that there is
        self, aggregate_id: str, *, version: int | None = None, **options: Any
    ) -> Mission:
        """The mission with this whole id, now or as of a version of its stream.

        Raises the library's `AggregateNotFoundError` if there is none.
        """
        options.setdefault("projector_func", _fold_mission)
        return cast(Mission, super().get(aggregate_id, version=version, **options))


def _fold_mission(mission: Mission | None, records: Iterable[Record]) -> Mission | None:
    return fold(mission, (record for record in records if record.stream != ENGINE))


class MissionApplication(Application[str]):
    """Reads a store from any process, with or without an engine.

    It finds the store as `mission` does. `MISSION_DATABASE_URL` and `MISSION_HOME` in `env` come
    first. Its domain events are `Record`s. `save` is refused, except on the engine's own instance.
    The library's own variables, such as `PERSISTENCE_MODULE`, don't apply to it.

    A mission has `id`, `version`, `owner`, `root`, and `nodes` by id. A node has `id`, `title`,
    `description`, `status`, `result`, `children` and `attempts`. Their other attributes may change
    between releases.

    ```python
    import asyncio

    from mission_es import Engine, MissionApplication


    async def greet() -> str:
        async with Engine(worker=lambda task: "Hello") as engine:
            mission = await engine.create("Greet", "Say hello.")
            await mission.wait()
            return mission.id


    id = asyncio.run(greet())

    with MissionApplication() as missions:
        mission = missions.repository.get(id)
        assert (mission.root.status, mission.root.result) == ("done", "Hello")
        assert missions.repository.get(id, version=1).root.status == "ready"
    ```

    The library's `ProjectionRunner` gives a projection every event, in its latest version, and then
    each new one. A record's position is the library's notification id. Without `topics`, the
    engine's own events come too. If the connection is lost, or an event is from a newer release,
    the runner raises a `Refusal`. With a view in a database, a new runner goes on from there.

    ```python
    from eventsourcing.popo import POPOTrackingRecorder
    from eventsourcing.projection import Projection, ProjectionRunner

    from mission_es import MissionApplication
    from mission_es.domain.events import Submitted


    class Results(Projection):
        topics = (Submitted.topic,)

        def process_event(self, record, tracking):
            print(record.stream, record.event.node, record.event.result)
            self.view.insert_tracking(tracking)


    with ProjectionRunner(
        application_class=MissionApplication,
        projection_class=Results,
        view_class=POPOTrackingRecorder,
    ) as runner:
        runner.run_forever(timeout=1)
    ```
    """

    recorder: LogRecorder

    def __init__(self, env: EnvType | None = None, *, recorder: LogRecorder | None = None) -> None:
        """`recorder` is for this project's own use: it lends a database that is open already."""
        self._own_database: Database | None = None
        if recorder is None:
            self._own_database = _open_database(env or {})
            recorder = LogRecorder(self._own_database)
        self.recorder = recorder
        super().__init__()

    @property
    def repository(self) -> MissionRepository:
        return cast(MissionRepository, super().repository)

    def construct_env(self, name: str, env: EnvType | None = None) -> Environment:
        """Empty: variables such as `PERSISTENCE_MODULE` are meant for the follower's own view."""
        return Environment(name, {})

    def construct_factory(self, env: Environment) -> InfrastructureFactory[Any]:
        """The factory that opens nothing. The mapper and the recorder don't come from it."""
        return POPOFactory(env)

    def construct_mapper(self) -> RecordMapper:
        return RecordMapper()

    def construct_recorder(self) -> LogRecorder:
        return self.recorder

    def construct_repository(self) -> MissionRepository:
        return MissionRepository(self.events)

    def close(self) -> None:
        super().close()
        if self._own_database:
            self._own_database.close()


def _open_database(env: EnvType) -> Database:
    from mission_es.config import settings  # slow to import, and the engine doesn't come here

    given = {"database_url": env.get("MISSION_DATABASE_URL"), "home": env.get("MISSION_HOME")}
    found = settings.load(given)
    if found.server and not found.database_url:
        raise Refusal("bad-setting", "This reads the store itself; set MISSION_DATABASE_URL.")
    database = connect(found.database_url, found.home)
    try:
        schema.prepare(database, upgrade=False)
    except BaseException:
        database.close()
        raise
    return database
