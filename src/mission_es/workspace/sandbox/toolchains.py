"""What a confined process may read of the machine: the system, and the owner's toolchains.

It is a list of what is shown, not of what is hidden, so other projects stay out wherever they are.
"""

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from mission_es.workspace.files import read_text

SYSTEM = (
    (
        *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
        *("/nix/store", "/gnu/store", "/snap", "/run/current-system", "/home/linuxbrew/.linuxbrew"),
        *("/var/cache/fontconfig", "/var/lib/ca-certificates", "/var/lib/dpkg"),
    )
    if sys.platform == "linux"
    else (
        *("/usr", "/bin", "/sbin", "/opt", "/Library", "/Applications", "/nix/store", "/etc"),
        *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot"),
        *("/var/db/dyld", "/var/db/timezone", "/var/db/xcode_select_link", "/var/select"),
    )
)
IN_HOME = (
    *(".pyenv", ".nvm", ".fnm", ".volta", ".bun/bin", ".deno/bin", ".asdf", ".rbenv", ".rvm"),
    *(".rustup", ".sdkman/candidates", ".ghcup", ".opam", ".dotnet", ".nix-profile"),
    *(".local/lib", ".local/pipx", ".cache/ms-playwright", "Library/Caches/ms-playwright"),
    *(f".local/share/{name}" for name in ("uv/python", "uv/tools", "pipx", "mise", "fnm", "gem")),
)
"""Version managers, and what they and other installers have installed."""
PACKAGE_STORES = (
    *(".cargo/registry", ".cargo/git", "go/pkg/mod", ".m2/repository", ".gradle/caches"),
    *(".gradle/wrapper", ".nuget/packages", ".pub-cache/hosted", ".cache/node/corepack"),
    *(".cargo/bin", "go/bin"),
)
"""Where the dependencies of these languages live. A build needs them even if it can't write."""
_STORES_BY_MANIFEST = {"Cargo.toml": (".cargo/registry", ".cargo/git"), "go.mod": ("go/pkg/mod",)}
CACHES = (
    *(".cache/pip", ".cache/uv", ".npm/_cacache", ".npm/_npx", ".cache/yarn", ".cache/go-build"),
    *(".yarn/berry/cache", ".local/share/pnpm/store", ".bun/install/cache", ".cache/pre-commit"),
    *(".cache/pypoetry/artifacts", ".cache/pypoetry/cache"),
)
"""They only save time, and their tools fail unless they can write to them."""
SETTINGS = (
    *(".npmrc", ".yarnrc.yml", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml"),
    *(".cargo/config.toml", ".config/go/env", ".tool-versions", ".config/mise/config.toml"),
    *(".config/pypoetry/config.toml", ".config/git/ignore", ".m2/settings.xml"),
)
"""They name package indexes and versions, and may hold logins."""
INSTALLATION_VARIABLES = (
    *("RUSTUP_HOME", "GOROOT", "PYENV_ROOT", "NVM_DIR", "FNM_DIR", "VOLTA_HOME", "N_PREFIX"),
    *("ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "RBENV_ROOT", "NODENV_ROOT", "GOENV_ROOT"),
    *("SDKMAN_CANDIDATES_DIR", "OPAMROOT", "DOTNET_ROOT", "ANDROID_HOME", "ANDROID_SDK_ROOT"),
    *("FLUTTER_ROOT", "PIPX_HOME", "UV_PYTHON_INSTALL_DIR", "UV_TOOL_DIR", "VCPKG_ROOT"),
    "PLAYWRIGHT_BROWSERS_PATH",
)
"""Each names a directory like those `IN_HOME`, wherever it is."""
STORE_VARIABLES = {
    "GOMODCACHE": "go/pkg/mod",
    "GOPATH": "go",
    "CARGO_HOME": ".cargo",
    "GRADLE_USER_HOME": ".gradle",
    "NUGET_PACKAGES": ".nuget/packages",
    "PUB_CACHE": ".pub-cache",
    "COREPACK_HOME": ".cache/node/corepack",
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
}
"""Each moves a part of the home directory that may also hold logins, and must be writable.

So a sandbox gets the stores, caches and settings from there, but at their usual places.
"""

_PARTS_OF_A_PREFIX = (
    *("bin", "sbin", "lib", "lib64", "libexec", "include", "share", "ssl", "conf", "jmods"),
    *("pyvenv.cfg", "conda-meta"),
)
_WHOLE_INSTALLATIONS = ("conda-meta", "pkg/tool", "jmods")
"""Conda, Go and Java keep more beside `bin` than the usual parts."""
_CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT"),
    *("CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NIX_SSL_CERT_FILE"),
)
_PLACES_FOR_PROJECTS = ("/opt", "/usr/src", "/usr/local/src")
_MAX_LINKS = 16
_PNPM_RECORD = "node_modules/.modules.yaml"
_PNPM_STORE = re.compile(r"""^[ "]*storeDir"?: ["']?(/.*/v\d+)["',]*$""", re.MULTILINE)
PNPM_STORE_VARIABLES = ("pnpm_config_store_dir", "npm_config_store_dir")
"""From version 11 on, and before."""


def readable(variables: Mapping[str, str], home: Path) -> list[Path]:
    """The system, every program on the PATH with what it needs, and the trusted certificates."""
    found = [*map(Path, SYSTEM), *(located(name, variables, home) for name in IN_HOME)]
    named = (Path(variables[name]) for name in INSTALLATION_VARIABLES if name in variables)
    found += [each for each in named if not (home / ".local").is_relative_to(each.resolve())]
    found += [Path(variables[name]) for name in _CERTIFICATE_VARIABLES if name in variables]
    if "JAVA_HOME" in variables:
        found += _installation(Path(variables["JAVA_HOME"], "bin"), home)
    for directory in dict.fromkeys(map(Path, os.get_exec_path(variables))):
        if directory.is_absolute() and directory not in (home, *home.parents):
            found += _installation(directory, home)
            for link in _links_in(directory):
                found += needed_by(link, home)
    return [path for path in dict.fromkeys(found) if path.is_absolute() and path.exists()]


def located(name: str, variables: Mapping[str, str], home: Path) -> Path:
    """Where the owner has what is usually at that path in the home directory."""
    for variable, usual in STORE_VARIABLES.items():
        moved = variables.get(variable, "").partition(os.pathsep)[0]
        if moved.startswith("/") and f"{name}/".startswith(f"{usual}/"):
            place = Path(moved + name.removeprefix(usual))
            if place.exists():
                return place
    return home / name


def stores_written_for(directories: Sequence[Path]) -> tuple[str, ...]:
    """Those of `PACKAGE_STORES` into which a project's new dependency is downloaded."""
    used = (name for name in _STORES_BY_MANIFEST if any((d / name).exists() for d in directories))
    return tuple(store for manifest in used for store in _STORES_BY_MANIFEST[manifest])


def pnpm_store(directories: Iterable[Path]) -> Path | None:
    """The store that `node_modules` came from. With any other, pnpm refuses to add or remove.

    Left to itself it would choose another, since no hard link leads from one mount to the next.
    """
    for directory in directories:
        for record in (directory / _PNPM_RECORD, *directory.glob(f"*/{_PNPM_RECORD}")):
            found = _PNPM_STORE.search(read_text(record.parent, record.name))
            # A worker in place can write the record, so it must lead to nothing but a store.
            real = Path(found[1]).resolve() if found else None
            if found and real and real.match("v[0-9]*") and (real / "files").is_dir():
                return Path(found[1])
    return None


def needed_by(program: Path, home: Path) -> Iterator[Path]:
    """A program, each link on the way to it, and the installation that it belongs to."""
    for _ in range(_MAX_LINKS):
        if program.parent.name == "bin" or "node_modules" in program.parts:
            yield from _installation(program.parent, home)
        yield program
        if not program.is_symlink():
            return
        program = Path(os.path.normpath(program.parent.resolve() / program.readlink()))


def off_limits(needed: Iterable[Path]) -> list[Path]:
    """What lies within the system's directories, but is a project, or is for root alone."""
    projects = [
        marker.parent for place in _PLACES_FOR_PROJECTS for marker in Path(place).glob("*/.git")
    ]
    hidden = [each for each in projects if not any(path.is_relative_to(each) for path in needed)]
    return [*hidden, *(_secrets_of_the_system() if os.geteuid() == 0 else ())]


def _installation(directory: Path, home: Path) -> list[Path]:
    """A directory of programs, and those of its neighbours that make up an installation."""
    if "node_modules" in directory.parts:
        return [Path(*directory.parts[: directory.parts.index("node_modules") + 1])]
    prefix = directory.parent
    if directory.name != "bin" or prefix in (home, home / ".local", *home.parents):
        return [directory]
    if any((prefix / marker).is_dir() for marker in _WHOLE_INSTALLATIONS):
        return [prefix]
    if (prefix / ".git").exists():  # another project, whose scripts are on the PATH
        return [directory]
    return [prefix / part for part in _PARTS_OF_A_PREFIX]


def _links_in(directory: Path) -> list[Path]:
    """Those that lead out of the system's directories. /usr/bin has many, and none that does."""
    if str(directory) in ("/bin", "/sbin", "/usr/bin", "/usr/sbin"):
        return []
    system = tuple(f"{place}/" for place in SYSTEM)
    try:
        with os.scandir(directory) as entries:
            links = [entry for entry in entries if entry.is_symlink() and entry.is_file()]
    except OSError:
        return []
    targets = {os.path.realpath(link): link for link in links}
    return [Path(link) for target, link in targets.items() if not target.startswith(system)]


@cache
def _secrets_of_the_system() -> list[Path]:
    return list(_for_root_alone("/etc"))


def _for_root_alone(directory: str) -> Iterator[Path]:
    with suppress(OSError), os.scandir(directory) as entries:
        for entry in entries:
            if entry.is_symlink():
                continue
            if not entry.stat(follow_symlinks=False).st_mode & stat.S_IROTH:
                yield Path(entry)
            elif entry.is_dir():
                yield from _for_root_alone(entry.path)
