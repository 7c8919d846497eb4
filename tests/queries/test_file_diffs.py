"""Each file gets its own lines, whatever its name and whatever happened to it."""

import os

from mission_es.queries import file_diffs
from mission_es.workspace.git import Git
from tests.workspace.repository import Repository

POEM = "".join(f"verse {n}\n" for n in range(20))
ODD_NAMES = ['a "b"\n.txt', ":(top)*", "-x", os.fsdecode(b"caf\xe9")]


def test_every_kind_of_change(tmp_path, monkeypatch):
    repository = Repository(tmp_path / "repository")
    repository.commit({"poem": POEM, "retyped": "text\n", "tree": "leaf\n", "long": "0\n"})
    for name in "poem", "retyped", "tree":
        (repository.path / name).unlink()
    (repository.path / "retyped").symlink_to("target")
    repository.write({name: f"in {n}\n" for n, name in enumerate(ODD_NAMES)})
    repository.write({"song": f"{POEM}chorus\n", "tree/inner": "diff --git a/x b/x\n"})
    repository.write({"twin1": "same\n", "twin2": "same\n", "empty": "", "long": "1\n" * 20})
    repository.git("add", "-A")
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    repository.git("commit", "-qm", "All at once")
    monkeypatch.setattr(file_diffs, "MAX_LINES", 10)

    git = Git(repository.path)
    files = file_diffs.files(git, "HEAD^", "HEAD")
    together = file_diffs.hunks(git, "HEAD^", "HEAD", files, whole=False)

    assert together == [file_diffs.hunks(git, "HEAD^", "HEAD", [f], False)[0] for f in files]
    changed = {
        file.path: [line for line in hunks.lines if line[0] in "+-"]
        for file, hunks in zip(files, together, strict=True)
    }
    assert changed == {name: [f"+in {n}"] for n, name in enumerate(ODD_NAMES)} | {
        "empty": [],
        "long": ["-0", *["+1"] * 8],
        "module": [f"+Subproject commit {'1' * 40}"],
        "retyped": ["-text", "+target"],
        "song": ["+chorus"],
        "tree": ["-leaf"],
        "tree/inner": ["+diff --git a/x b/x"],
        "twin1": ["+same"],
        "twin2": ["+same"],
    }
    for file, hunks in zip(files, together, strict=True):
        assert file.added + file.removed == len(changed[file.path]) + hunks.omitted

    found = file_diffs.search(git, "HEAD^", "HEAD", files, "T")
    assert {
        file.path: each.lines for file, each in zip(files, found, strict=True) if each.lines
    } == {
        "module": ["@@ -0 +1 @@", f"+Subproject commit {'1' * 40}"],
        "retyped": ["@@ -1 +0 @@", "-text", "@@ -0 +1 @@", "+target"],
        "tree/inner": ["@@ -0 +1 @@", "+diff --git a/x b/x"],
    }
    monkeypatch.setattr(file_diffs, "MAX_FOUND", 1)
    some = [file for file in files if file.path in ("long", "song")]
    # The first line with a 1 is in a file with an odd name. Those beyond `MAX_LINES` count too.
    assert file_diffs.search(git, "HEAD^", "HEAD", some, "1") == [([], 20), ([], 3)]
