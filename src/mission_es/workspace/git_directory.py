"""Writing the git directory that a worker gets. It borrows objects, and nothing else.

The files are written directly: that takes a fraction of the time of `git clone`, and runs nothing
in a directory that a worker has had.
"""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from mission_es.workspace import files
from mission_es.workspace.git import identity
from mission_es.workspace.repository import Repository

_BORROWED = "borrowed"
_INHERITED = ("core.autocrlf", "core.eol", "core.ignorecase", "core.precomposeunicode")
_FIXED = {
    "core.filemode": "true",
    "core.logallrefupdates": "true",
    "core.fsmonitor": "false",
    "commit.gpgsign": "false",
    "tag.gpgsign": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}


ObjectSource = Callable[[Repository, str, Iterable[str]], list[Path]]
"""Gives object directories that have all that a commit, and some other objects, lead to."""


def all_objects(repository: Repository, head: str, others: Iterable[str]) -> list[Path]:
    """The owner's own directories, which cost nothing to lend."""
    lines = _text_of(repository.objects / "info/alternates").split("\n")
    alternates = (line for line in lines if line and line[0] != "#")
    return [repository.objects, *((repository.objects / line).resolve() for line in alternates)]


def write(
    directory: Path,
    repository: Repository,
    stores: Sequence[Path],
    head: str,
    index: Path,
    refs: Mapping[str, str],
    stashes: Sequence[str] = (),
) -> dict[Path, str]:
    """Replace the directory. Returns the directories that it borrows, with the place for each.

    `head` is a commit or the name of a ref; `stashes` are oldest first. Only `modules` stays, which
    holds the submodules that a set-up or the worker has cloned.
    """
    borrowed = {store: f"{_BORROWED}/objects{n or ''}" for n, store in enumerate(stores)}
    if files.is_directory(directory):
        directory.chmod(0o700)
        for name in {*os.listdir(directory)} - {"modules"}:
            files.delete(directory / name)
    else:
        files.delete(directory)
    texts = {
        "HEAD": f"ref: {head}\n" if head.startswith("refs/") else f"{head}\n",
        "config": "".join(_config_lines(repository, stores[0])),
        "packed-refs": "".join(f"{id} {name}\n" for name, id in refs.items()),
        "info/exclude": _excludes(repository),
        "info/attributes": _text_of(repository.common_directory / "info/attributes"),
        **_alternates(borrowed),
    }
    if shallow := _text_of(repository.common_directory / "shallow"):
        texts["shallow"] = shallow
    if stashes:
        pairs = zip(["0" * len(stashes[0]), *stashes], stashes, strict=False)
        entry = "{} {} mission <mission@localhost> 1 +0000\tFrom an earlier round\n"
        texts["logs/refs/stash"] = "".join(entry.format(*pair) for pair in pairs)
        texts["refs/stash"] = f"{stashes[-1]}\n"
    is_owners = stores[0] == repository.objects
    lfs = repository.lfs_objects if is_owners else stores[0].with_name("lfs") / "objects"
    if lfs.is_dir():
        borrowed[lfs] = f"{_BORROWED}/lfs/objects"
    empty = ["hooks", "refs/heads", "refs/tags", *borrowed.values()]
    for name in sorted({*empty, *map(os.path.dirname, texts)}):
        os.makedirs(directory / name, exist_ok=True)
    for name, text in texts.items():
        (directory / name).write_bytes(os.fsencode(text))
    shutil.copy2(index, directory / "index")  # git compares the index's time with the files'
    if (keys := repository.git_directory / "git-crypt").is_dir():
        # Without them the worker's commits would have the decrypted files.
        shutil.copytree(keys, directory / "git-crypt")
    return borrowed


def _alternates(stores: Mapping[Path, str]) -> dict[str, str]:
    """Each place points to its object directory, until a sandbox mounts that on top of it."""
    texts = {f"{place}/info/alternates": f"{store}\n" for store, place in stores.items()}
    return texts | {"objects/info/alternates": "".join(f"../{p}\n" for p in stores.values())}


def _config_lines(repository: Repository, store: Path) -> Iterator[str]:
    for name, value in _config(repository, store).items():
        section, _, rest = name.partition(".")
        subsection, _, key = rest.rpartition(".")
        yield f"[{section}{f' {_quoted(subsection)}' if subsection else ''}]\n"
        yield f"\t{key} = {_quoted(value)}\n"


def _config(repository: Repository, store: Path) -> dict[str, str]:
    """Only settings that are known to hold no credentials."""
    owners = repository.config
    config = {"core.repositoryformatversion": "0", **_FIXED, **identity(owners)}
    if algorithm := owners.get("extensions.objectformat"):
        config |= {"core.repositoryformatversion": "1", "extensions.objectformat": algorithm}
    variables = repository.environment.variables if repository.environment else os.environ
    for key in ("name", "email"):
        config[f"user.{key}"] = variables.get(f"GIT_AUTHOR_{key.upper()}") or config[f"user.{key}"]
    for name, value in owners.items():
        if name in _INHERITED or name.startswith(("filter.git-crypt", "diff.git-crypt")):
            config[name] = value
        elif remote := re.fullmatch(r"(remote\..+)\.url", name):  # link checkers and builds read it
            config[name] = re.sub(r"(?<=://)[^/]*@|[?#].*", "", value)
            config[f"{remote[1]}.pushurl"] = "a private copy can't push"
    if "lfs" in repository.filters:
        # Git LFS looks for its objects beside each alternate, but resolves no relative one.
        stores = f'"$PWD"/.git/{_BORROWED}/objects:{shlex.quote(str(store))}'
        command = f"GIT_ALTERNATE_OBJECT_DIRECTORIES={stores} git-lfs filter-process"
        config |= {"filter.lfs.process": command, "filter.lfs.required": "true"}
    return config


def _excludes(repository: Repository) -> str:
    """With the owner's global ones, since a confined worker can't read their home directory."""
    variables = repository.environment.variables if repository.environment else os.environ
    home = variables.get("HOME", "")
    usual = f"{variables.get('XDG_CONFIG_HOME') or '~/.config'}/git/ignore"
    named = repository.config.get("core.excludesfile", usual)
    personal = repository.top / (home + named[1:] if named.startswith("~/") else named)
    return f"{_text_of(personal)}\n{_text_of(repository.common_directory / 'info/exclude')}\n"


def _text_of(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
