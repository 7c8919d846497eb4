"""Which of a project's lock files the owner did not install from.

Many use pip or npm whatever the project's authors prefer. The lock file's own manager may then be
missing, and knows nothing of the owner's index.
"""

from pathlib import Path, PurePath

from mission_es.workspace.files import read_text

_PYTHON = ("uv.lock", "poetry.lock")
_NPM = "package-lock.json"
_RECORDS = {
    _NPM: (".package-lock.json",),
    "pnpm-lock.yaml": (".modules.yaml",),
    "yarn.lock": (".yarn-integrity", ".yarn-state.yml"),
}
"""What each manager leaves in `node_modules`."""


def unused_locks(project: Path, manifests: list[str], sites: list[Path]) -> set[PurePath]:
    """One that the work adds is never among them, since the work may be to change managers."""
    locks = [PurePath(path) for path in manifests if (project / path).is_file()]
    unused = {each for each in locks if each.name in _RECORDS and _is_bypassed(project / each)}
    if (of_python := {each for each in locks if each.name in _PYTHON}) and _is_pips_alone(sites):
        unused |= of_python
    return unused


def _is_pips_alone(sites: list[Path]) -> bool:
    packages = (each for site in sites for each in site.glob("*.dist-info"))
    return {read_text(each, "INSTALLER").strip() for each in packages} - {""} == {"pip"}


def _is_bypassed(lock: Path) -> bool:
    modules = lock.with_name("node_modules")
    used = {name for name, files in _RECORDS.items() if any((modules / f).exists() for f in files)}
    # Only npm is run without a lock file of its own.
    return lock.name not in used and any(n == _NPM or lock.with_name(n).exists() for n in used)
