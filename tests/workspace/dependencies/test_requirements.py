"""Requirements files, as editors save them."""

import pytest

from mission_es.workspace.dependencies import requirements


@pytest.mark.parametrize("start", ["", "\ufeff", "\t"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "  # why\n"])
def test_includes_and_pins_are_read_however_the_file_is_saved(tmp_path, start, end):
    (tmp_path / "requirements.txt").write_bytes(
        f"{start}-r base.txt{end}-c\tpins.txt{end}".encode()
    )
    assert requirements.included(tmp_path, ["requirements.txt"]) == ({"base.txt"}, {"pins.txt"})
    assert requirements.pins("pins.txt", f"{start}left==2{end}") == {"left==2"}
