"""Node packages that were installed from a patch or an archive which the project has committed.

Package managers take such a package to be up to date for as long as its version is the same.
"""

import re
import shlex
from collections.abc import Collection
from pathlib import Path, PurePath

from mission_es.workspace.dependencies.manifests import by_package_manager
from mission_es.workspace.files import read_text

_PATCHES = (".patch", ".diff")
_RECORDS = (".package-lock.json", ".yarn-integrity")
"""Without their record of the last install, npm and Yarn look at what is there."""
_PATCH_PACKAGE = re.compile(r'patch-package(?!"\s*:)( --patch-dir[ =][\w./-]+)?')
_NO_CACHE = 'export npm_config_cache="$(mktemp -d)" YARN_CACHE_FOLDER="$(mktemp -d)"'


def is_input(path: str) -> bool:
    return path.endswith((*_PATCHES, ".tgz", ".tar.gz", ".tar"))


def commands(
    copy: Path,
    base: str,
    changed: list[str],
    manifests: list[str],
    unused_locks: Collection[PurePath],
    is_new: bool,
) -> tuple[list[str], list[str]]:
    """What to run at the copy's top before any other install, and what to run after them all.

    `is_new`: the packages are still the owner's. Later they may hold a worker's next patch.
    """
    before, after = [], []
    for package in (
        PurePath(each) for each in manifests if changed and each.endswith("package.json")
    ):
        text, top = read_text(copy, str(package)), package.parent
        install = f"{by_package_manager(copy, package, unused_locks)}"
        modules = f"./{top / 'node_modules'}"
        for file in map(PurePath, changed):
            archive = (
                rf'"((?:@[\w.-]+/)?\w[\w.-]*)"\s*:\s*"(?:file:|\.)[^"]*{re.escape(file.name)}"'
            )
            if names := re.findall(archive, text):
                removal = shlex.join(
                    ["rm", "-rf", *(f"{modules}/{n}" for n in (*names, *_RECORDS))]
                )
                before.append(f"{removal} && {_NO_CACHE} && {install}")
            elif file.suffix not in _PATCHES:
                continue
            elif file.name in text + read_text(copy, str(top / "pnpm-workspace.yaml")):
                before.append(install)  # pnpm and Yarn notice a change of their own patches
            elif is_new and file.is_relative_to(top) and (found := _PATCH_PACKAGE.search(text)):
                old, place = shlex.quote(f"{base}:{file}"), shlex.quote(f"./{top}")
                undo = "git apply --reverse --include='*node_modules/*'"
                undo += f" --directory={shlex.quote(str(top))}" * bool(top.parts)
                before.append(f"{{ git show {old} | {undo} || true; }}")
                after.append(f"cd {place} && npx --no-install {found[0]} --error-on-fail")
    return before, after
