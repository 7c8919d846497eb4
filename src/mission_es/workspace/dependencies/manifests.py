"""The commands that install what a copy's manifests declare beyond those of the mission's base."""

import hashlib
import json
import os
import re
import shlex
import tomllib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath

from mission_es.workspace.dependencies import requirements
from mission_es.workspace.files import read_text
from mission_es.workspace.git import Git, GitError
from mission_es.workspace.trees import Change

_LOCKS = {
    "uv.lock": "uv sync --inexact || uv sync --inexact --offline",
    # Poetry refuses a stale lock file, but a fresh clone has none if git ignores it.
    "poetry.lock": "{ ! git check-ignore -q poetry.lock || poetry lock; } && poetry install",
    "Pipfile.lock": "pipenv install --dev",
    "pnpm-lock.yaml": "pnpm install",
    "yarn.lock": "yarn install",
    "bun.lock": "bun install",
    "package-lock.json": "npm install --no-audit --no-fund",
    "Gemfile.lock": "bundle install",
    # Composer installs from a stale lock file with only a warning.
    "composer.lock": "if git check-ignore -q composer.lock; then composer update; "
    "else composer validate --no-check-all --no-check-publish && composer install; fi",
    # Builds fetch for themselves and may need less. These are for a check that runs offline.
    "Cargo.lock": "cargo fetch --locked || true",
    "go.sum": "if test -f vendor/modules.txt && git check-ignore -q vendor/modules.txt; "
    "then go mod vendor; else go mod download || true; fi",
}
_LOCKS_OF = {
    "pyproject.toml": ("uv.lock", "poetry.lock"),
    "Pipfile": ("Pipfile.lock",),
    "package.json": ("pnpm-lock.yaml", "yarn.lock", "bun.lock", "package-lock.json"),
    "pnpm-workspace.yaml": ("pnpm-lock.yaml",),
    "Gemfile": ("Gemfile.lock",),
    "composer.json": ("composer.lock",),
    "go.mod": ("go.sum",),
}
_OTHER_LOCKS = (
    *("pdm.lock", "pixi.lock", "npm-shrinkwrap.json"),
    *("bun.lockb", "deno.lock", "mix.lock", "pubspec.lock", "Podfile.lock", "Package.resolved"),
    *("packages.lock.json", "gradle.lockfile", "flake.lock", ".terraform.lock.hcl"),
)
_NOT_THE_PROJECT = {
    *("doc", "docs", "example", "examples", "fixtures", "__fixtures__", "templates", "testdata")
}
_NAMES = (*_LOCKS, *_LOCKS_OF, "setup.py", "setup.cfg", "requirements.txt")
_PATTERNS = (*_NAMES, "*requirements*.txt", "requirements/*.txt")
_MOVABLE = ("package.json", "composer.json", "Gemfile", "go.mod", "mix.exs")
_SETUP_REQUIRES = re.compile(r"(?:install_requires|extras_require)\s*=.*?(?:\n\s*\n|\Z)", re.DOTALL)


def tracked(git: Git, directory: str) -> list[str]:
    """Where manifests are, or may appear. `directory` is the mission's, from the project's top."""
    near = [str(PurePath(place, name)) for place in (".", directory) for name in _NAMES]
    found = git.paths("ls-files", "--", *(f":(glob)**/{name}" for name in _PATTERNS))
    return list(dict.fromkeys([*near, *filter(is_manifest, found)]))


def is_manifest(path: str) -> bool:
    file = PurePath(path)
    is_named = file.name in _NAMES or (file.suffix == ".txt" and any(map(file.match, _PATTERNS)))
    return is_named and _NOT_THE_PROJECT.isdisjoint(file.parts)


def lock_files(setup: str) -> list[str]:
    """Pathspecs for all but those that the command names, which it must mean to change."""
    return [f":(glob)**/{name}" for name in (*_LOCKS, *_OTHER_LOCKS) if name not in setup]


def moved_packages(changes: list[Change], project: Path, copy: Path) -> dict[PurePath, PurePath]:
    """The new directory of each, by its old one. Python's environments can't be moved."""
    own = [each for each in changes if each.path.rpartition("/")[2] in _MOVABLE]
    removed = [PurePath(each.path) for each in own if not each.new]
    added = [PurePath(each.path) for each in own if not each.old]
    moved = {}
    for old in removed:
        before = read_text(project, str(old))
        alike = [new for new in added if new.name == old.name]
        same = [new for new in alike if read_text(copy, str(new)) == before]
        if same or len(alike) == len(removed) == 1:
            added.remove(new := (same or alike)[0])
            moved[old.parent] = new.parent
    return moved


def install_commands(
    git: Git,
    base: str,
    copy: Path,
    manifests: list[str],
    python_for: Callable[[PurePath], str | None],
    moved: Mapping[PurePath, PurePath] | None = None,
    unused_locks: Collection[PurePath] = (),
) -> list[str]:
    """Each runs at the copy's top. `python_for` gives the interpreter that pip may install into."""
    commands, origins = [], {new: old for old, new in (moved or {}).items()}
    for path in map(PurePath, manifests):
        content, old = read_text(copy, str(path)), path
        # A package takes its dependencies along, but a workspace's links to it must be made anew.
        if path.parent in origins and _workspace_of(copy, path) == path.parent:
            old = origins[path.parent] / path.name
        is_deleted = path.name == "package.json" and not content
        if is_deleted and _workspace_of(copy, path) != path.parent:
            content = "{}"  # the workspace's install prunes what only this member needed
        # The owner's dependencies were installed for the files of their checkout.
        if content in ("", read_text(Path(git.directory), str(old))):
            continue
        original = text_at(git, base, old)
        before, now = _declared(path.name, original), _declared(path.name, content)
        if before == now:
            continue
        if managed := by_package_manager(copy, path, unused_locks):
            commands.append(managed)
            if path.name == "pyproject.toml" and _LOCKS["uv.lock"] in managed:
                commands += _uv_sync_of_additions(path, content, now - before)
            elif _LOCKS["poetry.lock"] in managed and path.name == "pyproject.toml":
                commands += _poetry_install_of_additions(path, original, content)
        elif python := python_for(path):
            commands += _without_lock(python, path, content, now - before, unused_locks)
    return list(dict.fromkeys(commands))


def uv_upgrades(git: Git, base: str, copy: Path, lock: PurePath) -> dict[str, str]:
    """The new version of each package that the work has locked at another."""
    before, now = map(_locked_by_uv, (text_at(git, base, lock), read_text(copy, str(lock))))
    return {name: now[name] for name in now if before.get(name, now[name]) != now[name]}


def _locked_by_uv(content: str) -> dict[str, str]:
    """Those from an index, unless the version depends on the platform."""
    try:
        packages = tomllib.loads(content).get("package", [])
        counts = Counter(each["name"] for each in packages)
        plain = (p for p in packages if counts[p["name"]] == 1 and "registry" in p["source"])
        return {str(each["name"]): str(each["version"]) for each in plain}
    except (ValueError, KeyError, TypeError, RecursionError):
        return {}  # uv will say what is wrong with the file


def pip_install(python: str, arguments: str) -> str:
    return _pip(python, "install", "install", arguments)


def pip_uninstall(python: str, names: list[str]) -> str:
    return _pip(python, "uninstall --yes", "uninstall", shlex.join(["--", *names]))


def _pip(python: str, verb: str, verb_of_uv: str, arguments: str) -> str:
    """The environments of uv, PDM and Hatch may have no pip."""
    exe = shlex.quote(python)
    pip = f"{exe} -m pip"
    return (
        f"if {pip} --version >/dev/null 2>&1; then {pip} {verb} {arguments}; "
        f"elif command -v uv >/dev/null; then uv pip {verb_of_uv} --python {exe} {arguments}; "
        f"else {exe} -m ensurepip >/dev/null && {pip} {verb} {arguments}; fi"
    )


def digest(copy: Path, manifests: list[str]) -> str:
    total = hashlib.sha256()
    for path in manifests:
        total.update(os.fsencode(f"{path}\0{read_text(copy, path)}\0"))
    return total.hexdigest()


def text_at(git: Git, commit: str, path: PurePath | str) -> str:
    with suppress(GitError):
        return git("cat-file", "blob", f"{commit}:{path}")
    return ""


def _declared(name: str, content: str) -> set[str]:
    """What a file says about dependencies, so that its other edits need no install."""
    text = content.removeprefix("\ufeff").strip()
    if name == "pyproject.toml":
        return requirements.for_pip(name, text) | _of_poetry(text)
    if name == "setup.cfg":
        return requirements.for_pip(name, text)
    if name == "setup.py":
        return requirements.for_pip(name, text) | set(_SETUP_REQUIRES.findall(text))
    try:
        if name == "package.json":
            fields = json.loads(text or "{}").items()
            wanted = re.compile(
                "dependencies|workspaces|overrides|resolutions|^(name|bin|pnpm)$", re.I
            )
            return {json.dumps([k, v], sort_keys=True) for k, v in fields if wanted.search(k)}
    except (ValueError, AttributeError, TypeError, RecursionError):
        return set()  # the check will say what is wrong with the file
    return {line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"}


def _of_poetry(content: str) -> set[str]:
    tables = requirements.for_poetry(content)
    return {json.dumps(tables, sort_keys=True, default=str)} if tables else set()


def by_package_manager(
    copy: Path, manifest: PurePath, unused_locks: Collection[PurePath]
) -> str | None:
    """The lock file names the manager. For a workspace's member, it is at the workspace's top."""
    place = _workspace_of(copy, manifest)
    locks = (manifest.name,) if manifest.name in _LOCKS else _LOCKS_OF.get(manifest.name, ())
    used = (lock for lock in locks if place / lock not in unused_locks)
    commands = [_LOCKS[lock] for lock in used if (copy / place / lock).is_file()]
    if manifest.name == "package.json":
        commands.append("npm install --no-audit --no-fund --no-package-lock")
    return f"cd {shlex.quote(f'./{place}')} && {{ {commands[0]}; }}" if commands else None


def _workspace_of(copy: Path, manifest: PurePath) -> PurePath:
    above = (each for each in manifest.parents[1:] if _is_workspace(copy, each, manifest))
    return next(above, manifest.parent)


def _is_workspace(copy: Path, place: PurePath, member: PurePath) -> bool:
    declaration = {"package.json": '"workspaces"', "pyproject.toml": "[tool.uv.workspace]"}
    if member.name == "package.json" and (copy / place / "pnpm-workspace.yaml").exists():
        return True
    text = read_text(copy, str(place / member.name))
    return member.name in declaration and declaration[member.name] in text


def _uv_sync_of_additions(manifest: PurePath, content: str, added: set[str]) -> list[str]:
    """A plain sync leaves out extras, most groups, and the members that the top doesn't need."""
    if not added:
        return []
    document = tomllib.loads(content.removeprefix("\ufeff"))
    project = document.get("project", {})
    lists = {"": project.get("dependencies", [])}
    lists |= {f"--extra={k}": v for k, v in project.get("optional-dependencies", {}).items()}
    lists |= {f"--group={k}": v for k, v in document.get("dependency-groups", {}).items()}
    # Only the first that has each, since extras such as `cpu` and `gpu` may exclude each other.
    firsts = {next((option for option in lists if each in lists[option]), "") for each in added}
    options = sorted(firsts - {""})
    sync = shlex.join(["uv", "sync", "--inexact", *options])
    return [f"cd {shlex.quote(f'./{manifest.parent}')} && {{ {sync} || {sync} --offline; }}"]


def _poetry_install_of_additions(manifest: PurePath, before: str, now: str) -> list[str]:
    """A plain install leaves out extras and optional groups."""
    options = requirements.poetry_options(before, now)
    place = shlex.quote(f"./{manifest.parent}")
    return [f"cd {place} && poetry install {shlex.join(options)}"] if options else []


def _without_lock(
    python: str,
    manifest: PurePath,
    content: str,
    added: set[str],
    unused_locks: Collection[PurePath],
) -> Iterator[str]:
    if manifest.suffix == ".txt" or manifest.name not in _NAMES:  # another file may include it
        yield pip_install(python, shlex.join(["-r", f"./{manifest}"]))
        return
    place = shlex.quote(f"./{manifest.parent}")
    build = pip_install(python, f"-e {place}")  # only that tells all that these declare
    if added and manifest.name in ("setup.py", "poetry.lock"):
        yield build
    elif added & _of_poetry(content):
        is_pips = manifest.with_name("poetry.lock") in unused_locks
        poetry = f"cd {place} && poetry install && rm poetry.lock"
        yield (
            build
            if is_pips
            else f"if command -v poetry >/dev/null; then {poetry}; else {build}; fi"
        )
    if wanted := sorted(added & requirements.for_pip(manifest.name, content)):
        yield pip_install(python, shlex.join(["--", *wanted]))
