"""Two directories that are changed in turn, with and without a sync in between."""

import errno
import os
import random
import shutil
from itertools import count
from typing import get_args
from unittest.mock import Mock

import pytest

from mission_es.workspace.sync import two_way
from mission_es.workspace.sync.side import Entry, Side
from tests.support.cli import eventually


class Anything:
    def may_enter(self, path, file):
        return True

    def adapt(self, draft, path):
        pass

    def may_leave(self, path, stamp):
        return True

    def install_of(self, path):
        return "c" if path.startswith("c/") else None


class Pair:
    def __init__(self, place):
        self.owners, self.copy, self.kept = (place / name for name in ("owners", "copy", "kept"))
        self.owners.mkdir()
        self.copy.mkdir()
        self.record = {}

    def sync(self, meanwhile=lambda: None, installs="both-ways"):
        sides = Side(self.owners), Side(self.copy)
        scans = [dict(side.scan(lambda *_: False)) for side in sides]
        meanwhile()
        sync = two_way.TwoWaySync(*sides, self.record, Anything(), self.kept)
        sync.run(*scans, installs)
        self.is_unfinished = sync.is_unfinished
        return sync.errors


@pytest.fixture
def pair(tmp_path):
    return Pair(tmp_path)


def contents(top):
    """Of its files and links."""
    return {
        str(path.relative_to(top)): os.readlink(path) if path.is_symlink() else path.read_text()
        for path in top.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def remove(path):
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def change(chance, top, text):
    """Write, link, delete or make a directory, in place of whatever is there."""
    path = top
    for name in chance.choices("abc", k=chance.randint(1, 3)):
        if path.is_symlink() or not path.is_dir():
            remove(path)
            path.mkdir()
        path /= name
    remove(path)
    write, link = path.write_text, path.symlink_to
    chance.choice([write, write, write, link, lambda _: path.mkdir(), lambda _: None])(text)


@pytest.mark.parametrize("seed", range(30))
def test_they_end_up_the_same_and_nothing_of_the_owners_is_lost(pair, monkeypatch, seed):
    monkeypatch.setattr(two_way, "CLOCK_TICK_NS", 0)  # every text has a size of its own
    chance, numbers, owners_texts = random.Random(seed), count(1), set()
    for _ in range(25):
        before = set(contents(pair.owners).values())
        for _ in range(chance.randint(0, 3)):
            change(chance, pair.owners, "o" * next(numbers))
        after = set(contents(pair.owners).values())
        owners_texts = (owners_texts - (before - after)) | (after - before)
        for _ in range(chance.randint(0, 3)):
            change(chance, pair.copy, "w" * next(numbers))
        if chance.random() < 0.1:  # a crash before the record was saved
            record = dict(pair.record)
            pair.sync()
            pair.record = record
        pair.sync(installs=chance.choice(get_args(two_way.Installs)))
        assert owners_texts <= {*contents(pair.owners).values(), *contents(pair.kept).values()}
    assert pair.sync() == []
    assert contents(pair.owners) == contents(pair.copy)


def write_later(file, text, than):
    eventually(lambda: file.write_text(text) and file.stat().st_ctime_ns > than.stat().st_ctime_ns)


def test_of_two_changes_the_later_wins_and_the_other_is_kept(pair):
    for name in "abc":
        (pair.owners / name).write_text("first")
    pair.sync()
    (pair.owners / "a").write_text("owner")
    write_later(pair.copy / "a", "worker", than=pair.owners / "a")
    (pair.copy / "b").write_text("worker")
    write_later(pair.owners / "b", "owner", than=pair.copy / "b")
    (pair.copy / "c").write_text("worker")
    (pair.owners / "c").unlink()
    pair.sync()

    assert contents(pair.owners) == {"a": "worker", "b": "owner", "c": "worker"}
    assert contents(pair.kept) == {"replaced/a": "owner", "set-aside/b": "worker"}


def test_a_file_that_the_owner_has_only_linked_does_not_win(pair, tmp_path):
    for name in "ab":
        (pair.owners / name).write_text("first")
    pair.sync()
    (pair.copy / "a").write_text("worker")
    (pair.copy / "b").unlink()
    for name in "ab":
        os.link(pair.owners / name, tmp_path / name)
    pair.sync()
    assert contents(pair.owners) == {"a": "worker"}


def test_a_change_of_case_arrives_where_case_is_ignored(pair, monkeypatch):
    exact = Side.stamp
    monkeypatch.setattr(Side, "stamp", lambda side, p: exact(side, p) or exact(side, p.upper()))
    (pair.owners / "a").mkdir()
    (pair.owners / "a/b").write_text("text")
    pair.sync()
    (pair.copy / "a/b").rename(pair.copy / "a/B")
    (pair.copy / "a").rename(pair.copy / "A")
    pair.sync()
    assert contents(pair.owners) == {"A/B": "text"}


def test_only_the_owners_versions_are_kept(pair):
    for side, text in [(pair.owners, "1"), (pair.copy, "2"), (pair.copy, "3"), (pair.owners, "4")]:
        (side / "a").write_text(text)
        pair.sync()
    (pair.copy / "a").unlink()
    pair.sync()
    assert contents(pair.kept) == {"replaced/a": "1", "replaced-2/a": "4"}


def test_they_are_kept_on_another_file_system_too(pair, monkeypatch):
    monkeypatch.setattr(os, "link", Mock(side_effect=OSError(errno.EXDEV, "Another device")))
    (pair.owners / "a").write_text("text")
    (pair.owners / "b").symlink_to("a")
    pair.sync()
    for name in "ab":
        (pair.copy / name).unlink()
    pair.sync()
    assert contents(pair.owners) == {}
    assert contents(pair.kept) == {"replaced/a": "text", "replaced/b": "a"}


def test_a_file_that_the_owner_saves_during_a_sync_is_not_replaced(pair):
    (pair.owners / "a").write_text("first")
    pair.sync()
    (pair.copy / "a").write_text("worker")
    pair.sync(meanwhile=lambda: (pair.owners / "a").write_text("just now"))
    assert contents(pair.owners) == {"a": "just now"}


@pytest.mark.parametrize("direction", ["in", "out"])
def test_a_directory_that_becomes_a_link_during_a_sync_is_not_followed(pair, tmp_path, direction):
    (outside := tmp_path / "outside").mkdir()
    (outside / "key").write_text("private")
    (pair.owners / "a").mkdir()
    pair.sync()
    ((pair.owners if direction == "in" else pair.copy) / "a/key").write_text("planted")

    pair.sync(meanwhile=lambda: remove(pair.copy / "a") or (pair.copy / "a").symlink_to(outside))
    assert contents(outside) == {"key": "private"}
    assert "private" not in contents(pair.owners).values()


def test_modes_and_times_arrive_but_no_setuid_bit(pair):
    (program := pair.copy / "program").write_text("#!/bin/sh")
    program.chmod(0o4755)
    os.utime(program, (1000, 1000))
    pair.sync()
    arrived = (pair.owners / "program").stat()
    assert (arrived.st_mode & 0o7777, arrived.st_mtime) == (0o755, 1000)


def test_a_replaced_file_has_its_owner_group_and_tags(pair):
    (file := pair.owners / "a").write_text("old")
    ids = (1234, 4321) if os.geteuid() == 0 else (os.getuid(), [os.getgid(), *os.getgroups()][-1])
    os.chown(file, *ids)
    os.setxattr(file, "user.tag", b"red")
    pair.sync()
    (pair.copy / "a").write_text("newer")
    pair.sync()

    assert (file.read_text(), os.getxattr(file, "user.tag")) == ("newer", b"red")
    assert (file.stat().st_uid, file.stat().st_gid) == ids


def test_a_name_that_is_taken_in_another_case_is_an_error(pair, monkeypatch):
    def ignoring_case(entry):
        is_owners = os.path.samestat(os.fstat(entry.parent), pair.owners.stat())
        return os.lstat(
            "README" if is_owners and entry.name == "readme" else entry.name, dir_fd=entry.parent
        )

    (pair.owners / "README").write_text("old")
    pair.sync()
    (pair.copy / "readme").write_text("new")
    monkeypatch.setattr(Entry, "status", ignoring_case)

    assert pair.sync() == ["readme: Another file there has this name in a different case"]
    assert contents(pair.owners) == {"README": "old"}


@pytest.mark.parametrize("is_edited", [True, False])
def test_in_an_install_one_conflict_undoes_all_of_the_workers_changes(pair, tmp_path, is_edited):
    (pair.owners / "c").mkdir()
    for name in ("c/both", "c/deleted"):
        (pair.owners / name).write_text("first")
    pair.sync()
    os.link(pair.owners / "c/both", tmp_path / "link")
    if is_edited:
        (pair.owners / "c/both").write_text("owner's")
    (pair.copy / "c/deleted").unlink()
    for name in ("c/both", "c/new", "beside"):
        write_later(pair.copy / name, "w", than=pair.owners / "c/both")
    pair.sync()

    install = {"both": "owner's", "deleted": "first"} if is_edited else {"both": "w", "new": "w"}
    assert contents(pair.owners / "c") == install and (pair.owners / "beside").exists()
    assert contents(pair.copy) == contents(pair.owners)


def test_changes_in_an_install_wait_for_a_pass_that_goes_their_way(pair):
    (pair.owners / "c").mkdir()
    pair.sync()
    for top, name in ((pair.owners, "c/mine"), (pair.copy, "c/its"), (pair.copy, "beside")):
        (top / name).write_text("")
    pair.sync(installs="neither-way")
    assert set(contents(pair.copy)) == {"c/its", "beside"}
    pair.sync(installs="inward")
    assert set(contents(pair.owners)) == {"c/mine", "beside"}
    assert set(contents(pair.copy)) == {"c/mine", "c/its", "beside"}

    pair.sync()
    assert set(contents(pair.owners)) == set(contents(pair.copy)) == {"c/mine", "c/its", "beside"}


def test_the_same_content_on_both_sides_is_no_clash(pair):
    for top in (pair.owners, pair.copy):
        (top / "c").mkdir()
        (top / "c/both").write_text("same")
    os.utime(pair.owners / "c/both", (0, 0))
    (pair.copy / "c/new").write_text("w")
    pair.sync()

    assert contents(pair.owners) == {"c/both": "same", "c/new": "w"}


def test_a_pass_that_the_owner_gets_ahead_of_says_that_it_is_unfinished(pair):
    (pair.copy / "a").write_text("w")
    pair.sync(meanwhile=lambda: (pair.owners / "a").write_text("owner's"))
    assert pair.is_unfinished
    pair.sync()
    assert not pair.is_unfinished


@pytest.mark.parametrize(("deleter", "left"), [("owners", []), ("copy", ["new", "old"])])
def test_deleting_an_install_clashes_with_adding_to_it(pair, deleter, left):
    (pair.owners / "c").mkdir()
    (pair.owners / "c/old").write_text("")
    pair.sync()
    for top in (pair.owners, pair.copy):
        (top / "c/new").write_text("")
    shutil.rmtree(getattr(pair, deleter) / "c")
    pair.sync(installs="inward")
    pair.sync()

    assert sorted(contents(pair.owners / "c")) == sorted(contents(pair.copy / "c")) == left


def test_a_directory_that_moved_during_a_pass_does_not_come_back(pair, monkeypatch):
    def missing_for_a_moment(*_):
        raise FileNotFoundError

    (pair.copy / "a").mkdir()
    (pair.copy / "a/file").write_text("w")
    with monkeypatch.context() as patch:
        patch.setattr(two_way, "_make_directory", missing_for_a_moment)
        pair.sync()
    (pair.copy / "a").rename(pair.copy / "b")
    pair.sync()

    assert os.listdir(pair.owners) == os.listdir(pair.copy) == ["b"]


def test_a_pass_that_holds_installs_back_can_still_undo_one(pair):
    for top in (pair.owners, pair.copy):
        (top / "c").mkdir()
    (pair.copy / "c/both").write_text("w")
    pair.sync(installs="inward-and-undo")
    assert contents(pair.owners) == {}

    (pair.owners / "c/both").write_text("owner's")
    pair.sync(installs="inward-and-undo")
    assert contents(pair.copy) == {"c/both": "owner's"}
