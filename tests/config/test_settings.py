import pytest

from mission_es import Engine
from mission_es.config import settings
from mission_es.config.settings import Settings, load
from mission_es.domain.values import Budget, Limits
from tests.support.story import HOUR, MINUTE, SECOND, refused


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / settings.FILE


def test_the_defaults():
    limits, config = load().limits(), load().capacity_config(cores=4)
    assert limits == Limits() and load().budget() is None
    assert (limits.max_failures, limits.max_failed_starts, limits.inline_result) == (5, 5, 2_000)
    assert (limits.max_depth, limits.max_nodes, limits.max_children) == (8, 200, 6)
    assert (limits.stale_after_ms, limits.round_limit_ms) == (30 * MINUTE, HOUR)
    assert (limits.longest_round_ms, limits.cooldown_ms) == (24 * HOUR, 30 * SECOND)
    assert (config.reserve_after_ms, config.memory_floor) == (5 * MINUTE, 256 * 1024**2)


@pytest.mark.parametrize(
    ("given", "cores", "capacity", "workers"),
    [
        ({}, None, 3, 6),
        ({}, 0.5, 1, 6),
        ({}, 16, 15, 15),
        ({}, 256, 64, 64),
        ({"capacity": 200}, 2, 200, 200),
        ({"capacity": 0.5, "max_concurrent": 2}, 16, 0.5, 2),
    ],
)
def test_capacity_leaves_one_core_free_unless_it_is_configured(given, cores, capacity, workers):
    config = load(given).capacity_config(cores)
    assert (config.capacity, config.max_concurrent) == (capacity, workers)


def test_flags_override_the_environment_which_overrides_the_files(file, mission_home, monkeypatch):
    (mission_home / settings.FILE).write_text("max_nodes = 1\nmax_depth = 3")
    assert load().max_nodes == 1
    file.write_text("max_nodes = 2")
    assert load().max_nodes == 2
    monkeypatch.setenv("MISSION_MAX_NODES", " ")
    assert load().max_nodes == 2
    monkeypatch.setenv("MISSION_MAX_NODES", "3")
    assert load({"max_nodes": None}).max_nodes == 3
    assert (load({"max_nodes": 4}).max_nodes, load().max_depth) == (4, 3)


def test_a_projects_agent_profiles_add_to_the_users(file, mission_home):
    (mission_home / settings.FILE).write_text("[agents.a]\nmodel = 'x'\n[agents.b]\nmodel = 'x'")
    file.write_text("[agents.b]\nmodel = 'y'")
    assert {name: each.model for name, each in load().agents.items()} == {"a": "x", "b": "y"}


def test_durations_and_sizes_are_typed_as_people_type_them(file, monkeypatch):
    file.write_text('\ufeffround_limit = "1h30m"\nmemory_floor = "1 GiB"\ndeadline = 90')
    monkeypatch.setenv("MISSION_STALE_AFTER", "0.2")
    loaded = load()
    assert (loaded.limits().round_limit_ms, loaded.limits().stale_after_ms) == (90 * MINUTE, 200)
    assert (loaded.memory_floor, loaded.budget()) == (1024**3, Budget(deadline_ms=90 * SECOND))


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("max_node = 5", r"max_node in .*mission.toml is unknown; did you mean max_nodes\?"),
        ("[agents.a]\nmodle = 'x'", r"agents.a.modle in .* is unknown; did you mean model\?"),
        ("max_nodes = 100001", "max_nodes in .* is not valid: .*100000"),
        ("max_nodes = true", "max_nodes in .* must be a number"),
        ("capacity = nan", "capacity in .* is not valid"),
        ("stale_after = 0", "stale_after in .* greater than 0"),
        ("permissions = 'root'", "permissions in .*'read-only', 'edit' or 'all'"),
        ("agents = 3", "agents in .* is not valid"),
        ("capacity = ", "mission.toml can't be read"),
    ],
)
def test_a_mistake_in_the_file_is_named(file, text, saying):
    file.write_text(text)
    with refused("bad-setting", saying):
        load()


def test_a_file_in_another_encoding_is_refused(file):
    file.write_text("capacity = 2", "utf-16")
    with refused("bad-setting", "not UTF-8"):
        load()


@pytest.mark.parametrize(
    ("name", "value", "saying"),
    [
        ("MISSION_CAPACITY", "lots", "MISSION_CAPACITY is not valid"),
        ("MISSION_MAX_CONCURRENT", "0", "MISSION_MAX_CONCURRENT is not valid"),
        ("MISSION_ROUND_LIMIT", "soon", "MISSION_ROUND_LIMIT .* such as 90s"),
        ("MISSION_CAPACTY", "2", "did you mean MISSION_CAPACITY"),
    ],
)
def test_a_mistake_in_the_environment_is_named(monkeypatch, name, value, saying):
    monkeypatch.setenv(name, value)
    with refused("bad-setting", saying):
        load()


def test_the_variables_of_a_worker_are_no_mistake(monkeypatch):
    for name in ("URL", "TOKEN", "NODE", "PROCESS_TREE"):
        monkeypatch.setenv(f"MISSION_{name}", "x")
    assert load().max_nodes == 200


def test_an_engines_keyword_is_checked_like_any_setting():
    with refused("bad-setting", "capasity is unknown; did you mean capacity"):
        Engine(capasity=2)


def test_changing_settings_keeps_the_rest():
    changed = Settings().changed({"stale_after": "5m"}).changed({"capacity": 2, "model": None})
    assert (changed.stale_after, changed.capacity) == (300, 2)


def test_secrets_show_neither_in_a_repr_nor_in_an_error():
    secret = "hunter2"
    given = dict.fromkeys(["database_url", "notify", "webhook_secret", "owner_token"], secret)
    assert secret not in repr(load(given | {"agents": {"a": {"env": {"KEY": secret}}}}))
    with refused("bad-setting", f"^(?!.*{secret})"):
        load({"agents": {"a": {"env": secret}}})
