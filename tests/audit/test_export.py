import io
import json
import re
from contextlib import suppress
from functools import partial
from random import Random

import pytest

from mission_es import Refusal
from mission_es.audit.explain import prompt
from mission_es.audit.export import hashed_lines, import_checks, incident, redaction, replay
from mission_es.domain import events as e
from mission_es.domain.prompts import continuation
from mission_es.domain.values import Value
from mission_es.domain.world import World
from mission_es.projections import rows
from mission_es.queries import audit
from mission_es.queries.mission import tree
from mission_es.testing import MemoryStore, Scenario, Script
from tests.support import logs
from tests.support.logs import MINE, THEIRS

LOG = logs.every_event()
FILE = logs.exported(LOG)
LINES = FILE.splitlines(keepends=True)


def read(content):
    return incident.read(io.BytesIO(content))


def refusal(content):
    with pytest.raises(Refusal) as raised:
        read(content)
    return raised.value.message


def forged(change):
    """The file with its objects changed, under hashes that are right."""
    objects = [re.sub(rb',"hash":"\w+"}\n', b"}", line) for line in LINES]
    return b"".join(hashed_lines.with_hashes(change(objects)))


def replacing(old, new):
    assert old in FILE
    return forged(lambda objects: [line.replace(old, new) for line in objects])


def test_a_mission_comes_back_whole():
    assert read(FILE).records == [record for record in LOG if record.stream == MINE]


def test_replay_gives_what_the_store_gave_at_every_position(database_url, mission_home):
    with logs.store_of(database_url, mission_home, LOG) as queries:
        taken = read(b"".join(audit.export(queries, None, MINE[:7] + "0")))
        for record in taken.records:
            at = record.position
            assert replay.show(taken, at) == tree(queries, None, MINE, position=at)
            assert replay.why(taken, at) == audit.why(queries, None, MINE, str(at))


def test_a_wait_for_another_mission_is_explained_without_its_words():
    waiting = replay.show(read(FILE), logs.position_of(LOG, e.Reserved))["nodes"][0]["waiting_for"]
    assert (waiting["reason"], waiting["holder"]) == ("unit", THEIRS)
    assert b"theirs" not in FILE
    kept = {record.event.name for record in read(FILE).context if record.stream == THEIRS}
    assert kept == {"created", "dispatched", "submitted"}


def test_a_named_owner_learns_not_even_the_ids_of_others(mission_home):
    at = str(logs.position_of(LOG, e.Reserved))
    with logs.store_of(None, mission_home, LOG) as queries:
        content = b"".join(audit.export(queries, "mine-owner", MINE))
        why = audit.why(queries, "mine-owner", MINE, at)
        with pytest.raises(Refusal):
            audit.export(queries, "theirs-owner", MINE)
    assert THEIRS not in content.decode() + json.dumps(why)
    assert "another owner's node holds a unit" in why["summary"]
    assert replay.why(read(content), at)["waiting_for"]["reason"] == "unit"


def test_redaction_leaves_no_free_text_and_the_same_shape():
    content = logs.exported(LOG, redact=True)
    assert not re.search(rb"mine|theirs|srv|shared", content)
    plain, redacted = read(FILE), read(content)

    def shape(taken, at):
        return [
            (n["id"], n["status"], n["attempts"], (n["waiting_for"] or {}).get("reason"))
            for n in replay.show(taken, at)["nodes"]
        ]

    for record in plain.records:
        assert shape(redacted, record.position) == shape(plain, record.position)
    assert redacted.redacted and import_checks.checked_records(redacted)


def test_redaction_keeps_equal_texts_equal_and_the_baseline_true():
    world = read(logs.exported(LOG, redact=True)).world()
    nodes = list(world.missions[MINE].nodes.values())
    assert len({node.description for node in nodes}) == 1
    assert len({node.title for node in nodes}) == len(nodes)
    assert nodes[0].attempts[0].baseline.fingerprint == continuation.fingerprint(nodes[0])


def test_a_new_field_is_redacted_without_being_named():
    class Later(e.Event):
        remark: str
        more: dict[str, tuple[str, ...]]

    record = e.Record(1, MINE, 1, 0, Later(remark="secret", more={"secret": ("secret",)}))
    assert "secret" not in repr(list(redaction.Redactor().redact_mission([record])))


def test_only_these_fields_are_taken_for_structure():
    """A new field of text under one of these names would go out as it is."""
    kinds = {type(part) for record in LOG for part in redaction.nested_values(record.event)}
    assert all(issubclass(kind, Value) for kind in kinds)
    exempt = redaction.STRUCTURE - redaction.IDS
    assert {f"{k.__name__}.{name}" for k in kinds for name in exempt & set(k.model_fields)} == {
        *("Notified.notice", "WorkerSpec.kind", "Outage.kind", "Evidence.signal"),
        *("EngineStarted.kinds", "EngineStarted.release", "Dispatched.waited"),
    }


@pytest.mark.parametrize(
    "content",
    [FILE.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + FILE, FILE[:-1], FILE + b"\n\n"],
    ids=["crlf", "bom", "no final newline", "blank lines at the end"],
)
def test_what_an_editor_does_on_saving_changes_nothing(content):
    assert read(content) == read(FILE)


def test_a_file_that_went_through_a_json_tool_is_told_so():
    reformatted = "".join(json.dumps(json.loads(line)) + "\n" for line in LINES)
    assert "line 1: it was edited or reformatted" in refusal(reformatted.encode())


def test_a_file_that_is_cut_anywhere_is_refused_with_its_line():
    for number, line in enumerate(LINES, 1):
        before = b"".join(LINES[: number - 1])
        assert f"line {number}:" in refusal(before)
        assert f"line {number}:" in refusal(before + line[: len(line) // 2])


def test_an_edited_removed_or_repeated_line_is_refused_with_its_number():
    for index, line in enumerate(LINES):
        before, after = b"".join(LINES[:index]), b"".join(LINES[index + 1 :])
        edited = re.sub(rb'"(at|events)":', rb'"\1":1', line, count=1)
        assert f"line {index + 1}:" in refusal(before + edited + after)
        assert f"line {index + 1}:" in refusal(before + after)
        assert f"line {index + 2}:" in refusal(before + line + line + after)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (b'export","version":1', b'export","version":0', "version 0"),
        (b"reserved.v1", b"reserved", "not the type of an event"),
        (b'"waited_ms":60000', b'"waited_ms":"long"', "waited_ms"),
        (b'"waited_ms":60000', b'"waited_ms":' + b"[" * 100_000, "recursion limit"),
        (b'"input_tokens":1000', b'"input_tokens":' + b"9" * 30, "out of range"),
        (b'"cost":0.25', b'"cost":-1e3', "out of range"),
        (b"mine analysis", b"mine \\u0000", "NUL"),
        (b"mine analysis", b"mine \\ud800", "Invalid JSON"),
        (b"aaaa0003", b"../a\\t3", "not an id"),
        (b"aaaa0003", b"aaaa0001", "two nodes one id"),
        (b'"unit":"/srv/mine', b'"unit":"srv/mine', "not an absolute path"),
        (b'"owner":"mine', b'"owner":"' + b"m" * 200, "more than 200 characters"),
        (b'"attempt":2', b'"attempt":7', "out of turn"),
        (b'"mission":"aaaa0000"', b'"mission":"aaaa0009"', "not in the file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_right_hashes_do_not_make_nonsense_acceptable(old, new, complaint):
    assert re.search(rf"line \d+: .*{complaint}", refusal(replacing(old, new)))


def test_an_endless_line_is_refused_at_the_limit(monkeypatch):
    monkeypatch.setattr(hashed_lines, "MAX_LINE", 2**20)
    with open("/dev/zero", "rb") as endless, pytest.raises(Refusal, match=r"Line 1 .* 1 MiB"):
        incident.read(endless)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (b'"max_depth":8', b'"max_depth":1', "lies too deep"),
        (b"mine-base", b"--output=notes.txt", "for an option"),
    ],
)
def test_what_no_engine_could_have_written_replays_but_is_not_imported(old, new, complaint):
    taken = read(replacing(old, new))
    with pytest.raises(Refusal, match=complaint):
        import_checks.checked_records(taken)


def adopt(records):
    """Import the records into a running engine, which must go on and start no worker."""
    worker = Script()
    workers = {"agent": worker, "review": worker}
    with Scenario(workers=workers, store=MemoryStore(checked=False)) as scenario:
        scenario.run(scenario.engine.import_mission(records))
        scenario.advance(60)
        assert scenario.node(MINE).mission.settled or scenario.show(MINE)["paused"]
        assert not worker.turns


def test_a_mission_is_imported_at_rest_whatever_it_was_doing():
    within_a_decision = logs.position_of(LOG, e.GaveUp)
    for count in range(logs.position_of(LOG, e.Created, 2), len(LOG)):
        if count != within_a_decision:
            adopt(import_checks.checked_records(read(logs.exported(LOG[:count]))))


def mutated(dice, objects):
    tokens = [*re.findall(rb'"[^"]{0,20}"|\d+|true', FILE), b"null", b"-1", b"0", b"[]", b'""']
    tokens += [b"1e308", b"9" * 18] * 20
    for _ in range(dice.randint(1, 2)):
        index = dice.randrange(len(objects))
        start, end = dice.choice(
            [m.span() for m in re.finditer(rb'(?<=[:\[])(?:"[^"]*"|[\d.]+|true)', objects[index])]
        )
        objects[index] = objects[index][:start] + dice.choice(tokens) + objects[index][end:]
    if dice.random() < 0.4:  # a mission that is unfinished
        del objects[dice.randrange(5, len(objects)) :]
        objects.append(b'{"end":true,"events":%d}' % (len(objects) - 1))
    return objects


def test_a_forged_file_is_refused_or_can_be_explained_and_imported():
    accepted = 0
    for seed in range(600):
        try:
            taken = read(forged(partial(mutated, Random(seed))))
            for node in replay.show(taken)["nodes"]:
                json.dumps([node, replay.why(taken, node=node["id"])], allow_nan=False)
            world = World(import_checks.checked_records(taken))
        except Refusal:
            continue
        accepted += 1
        rows.of_missions(world, world.missions.values())
        adopt(taken.records)
        with suppress(Refusal):
            prompt.prompt(history := replay.mission_history(taken), history.mission.root)
    assert accepted > 40


def test_damaged_bytes_are_always_refused():
    dice = Random(0)
    for _ in range(500):
        content = bytearray(FILE)
        content[dice.randrange(len(FILE) - 1)] ^= dice.randrange(1, 256)
        assert "line" in refusal(bytes(content))
