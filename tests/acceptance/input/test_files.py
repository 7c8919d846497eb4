"""Files as people, editors and models write them."""

import json
from pathlib import Path

import pytest

from mission_es import Child, Refusal
from mission_es.cli import terminal
from mission_es.config import settings
from mission_es.server.worker_api import children

CHILDREN = json.dumps([{"title": "café", "description": "Do it."}], indent=1, ensure_ascii=False)
SAVED = {
    "mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def decomposed(content):
    Path("children.json").write_bytes(content.encode())
    return children.parse(terminal.read_file("children.json"))


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_settings_are_the_same_however_they_were_saved(save):
    Path(settings.FILE).write_bytes(save('max_cost = 2\nguidance = """é\nb"""\n').encode())
    assert (settings.load().max_cost, settings.load().guidance) == (2, "é\nb")


@pytest.mark.parametrize("save", [*SAVED.values(), "```json\n{}\n```\n".format])
def test_children_are_the_same_however_they_were_saved(save):
    assert decomposed(save(CHILDREN)) == [Child("café", "Do it.", after=[])]


@pytest.mark.parametrize(
    ("content", "saying"),
    [
        ('[{"title": "a"},]', r"line 1 column \d+ .* near .*},]"),
        ("Here are the children:\n[]", "not 'Here are the children"),
        ("", "must be an array .* not ''"),
        (f'[{{"weight": {"9" * 5_000}}}]', "not valid JSON"),
    ],
    ids=["comma", "prose", "empty", "digits"],
)
def test_a_fault_in_the_children_is_shown(content, saying):
    with pytest.raises(Refusal, match=saying):
        decomposed(content)


@pytest.mark.parametrize(
    ("content", "saying"),
    [
        ("#" * (settings.MAX_FILE_BYTES + 1), "larger than 1 MiB"),
        ("a" + '."a".b' * 100_000 + " = 1", "more than 32 parts"),
        ("a = " + "[" * 100_000, "nested too deeply"),
        ("max_nodes = " + "9" * 5_000, "can't be read"),
        ('home = "~nobody-at-all/state"', "home .* known user"),
        ('home = "a\\u0000"', "home .* must be a path"),
    ],
    ids=lambda value: value[:12],
)
def test_settings_that_would_hang_or_crash_the_reader_are_refused(content, saying, monkeypatch):
    monkeypatch.delenv("MISSION_HOME")
    Path(settings.FILE).write_text(content)
    with pytest.raises(Refusal, match=saying):
        settings.load()


@pytest.mark.parametrize("read", [terminal.read_file, lambda _: settings.load()])
def test_a_file_without_an_end_is_refused(read):
    Path(settings.FILE).symlink_to("/dev/zero")
    with pytest.raises(Refusal, match="is larger than"):
        read(settings.FILE)
