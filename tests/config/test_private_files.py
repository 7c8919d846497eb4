import pytest

from mission_es.config.private_files import atomic_write


def test_a_draft_becomes_a_private_file(tmp_path):
    with atomic_write(path := tmp_path / "file") as draft:
        draft.write_text("new")
        assert not path.exists()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
    assert list(tmp_path.glob(".new-*")) == []


def test_a_draft_that_fails_or_comes_second_changes_nothing(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(ZeroDivisionError), atomic_write(path) as draft:
        draft.write_text(str(1 / 0))
    with atomic_write(path, replace=False) as draft:
        draft.write_text("second")
    assert path.read_text() == "old" and list(tmp_path.glob(".new-*")) == []
