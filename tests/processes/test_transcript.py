import os
import stat
import time

import pytest

from mission_es.processes.masking import Secrets
from mission_es.processes.transcript import Transcript, prune, read

NO_SECRETS = Secrets({})


def texts(path):
    return [entry["text"] for entry in read(path)]


def test_entries_are_read_back_from_private_files(tmp_path):
    path = tmp_path / "transcripts" / "mission" / "node-1.jsonl"
    with Transcript(path, NO_SECRETS) as transcript:
        transcript.write("tool", "héllo \ud800\n", arguments={"n": [1]})
    [entry] = read(path)
    assert entry | {"at": 0} == {
        "at": 0,
        "kind": "tool",
        "text": "héllo \ud800\n",
        "arguments": {"n": [1]},
    }
    modes = [stat.S_IMODE(each.stat().st_mode) for each in (path, *path.parents[:2])]
    assert modes == [0o600, 0o700, 0o700]


def test_secrets_are_masked_in_text_and_details(tmp_path):
    environment = {
        "OPENAI_API_KEY": 'sk-"quoted"-hunter',
        "PRIVATE_KEY": "first-hunter-line\nsecond-hunter-line",
        "DATABASE_URL": "postgresql://me:hunter%40two@host/db",
    }
    path = tmp_path / "a.jsonl"
    with Transcript(path, Secrets(environment, "hunter-token")) as transcript:
        transcript.write("stdout", "second-hunter-line hunter@two hunter-token")
        transcript.write("tool", str(environment), input={"env": [environment], "hunter-token": 1})
    assert "hunter" not in path.read_text()
    assert texts(path)[0] == "[secret] [secret] [secret]"


def test_ordinary_values_are_not_masked():
    environment = {
        "PWD": "/home/me/code",
        "GIT_AUTHOR_NAME": "Some One",
        "SSH_AUTH_SOCK": "/run/agent",
        "MAX_TOKENS": "1000000",
        "SECRET_FILE": "/run/file",
        "USE_TOKEN": "true",
    }
    assert Secrets(environment).mask(str(environment)) == str(environment)


def test_a_long_transcript_keeps_its_head_and_tail_and_says_so(tmp_path):
    path = tmp_path / "a.jsonl"
    with Transcript(path, NO_SECRETS, max_bytes=3000) as transcript:
        for number in range(5000):
            transcript.write("stdout", str(number))
    entries = list(read(path))
    assert (entries[0]["text"], entries[-1]["text"]) == ("0", "4999")
    assert [entry["kind"] for entry in entries].count("omitted") == 1
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 3300


def test_a_huge_entry_is_cut(tmp_path):
    path = tmp_path / "a.jsonl"
    with Transcript(path, NO_SECRETS) as transcript:
        transcript.write("message", "a" + "x" * 20_000_000 + "z", raw={"y": "y" * 1_000_000})
    [text] = texts(path)
    assert path.stat().st_size < 300_000 and (text[0], text[-1]) == ("a", "z")


def test_a_follower_sees_every_entry_and_ends_with_the_writer(tmp_path):
    path = tmp_path / "a.jsonl"
    with Transcript(path, NO_SECRETS, max_bytes=3000) as transcript:
        follower = read(path, follow=True)
        for number in range(90):
            transcript.write("stdout", str(number))
            assert next(follower)["text"] == str(number)
    assert list(follower) == []


def test_a_line_torn_by_a_crash_is_left_out(tmp_path):
    path = tmp_path / "a.jsonl"
    with Transcript(path, NO_SECRETS) as transcript:
        transcript.write("stdout", "whole")
    with path.open("a") as file:
        file.write('{"at": 1, "ki')
    assert texts(path) == ["whole"]


def test_a_disk_that_fails_is_logged_and_raises_nothing(tmp_path, caplog):
    (tmp_path / "file").touch()
    with Transcript(tmp_path / "file" / "a.jsonl", NO_SECRETS) as transcript:
        transcript.write("stdout", "lost")
    assert "stops here" in caplog.text


def test_pruning_takes_the_old_then_the_oldest_and_spares_the_running(tmp_path):
    def write(name, age_days):
        transcript = Transcript(tmp_path / "mission" / f"{name}.jsonl", NO_SECRETS, max_bytes=3)
        for _ in range(2):
            transcript.write("stdout", "x" * 150)
        for file in tmp_path.rglob(f"{name}.*"):
            os.utime(file, (0, time.time() - age_days * 86400))
        return transcript

    def left():
        return {file.name.partition(".")[0] for file in tmp_path.rglob("*.jsonl*")}

    with write("running", 50):
        for name, age_days in [("ancient", 40), ("older", 2), ("newer", 1)]:
            write(name, age_days).close()
        assert prune(tmp_path, max_age_s=30 * 86400, max_total_bytes=10**6) == 1
        assert left() == {"running", "older", "newer"}
        assert prune(tmp_path, max_age_s=30 * 86400, max_total_bytes=1000) == 1
        assert left() == {"running", "newer"}
    with pytest.raises(FileNotFoundError):
        texts(tmp_path / "mission" / "older.jsonl")
