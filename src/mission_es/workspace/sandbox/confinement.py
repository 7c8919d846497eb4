"""The file system and the network of a confined process."""

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mission_es.domain import access
from mission_es.domain.access import Host
from mission_es.workspace import mounts
from mission_es.workspace.files import delete
from mission_es.workspace.mounts import Mount
from mission_es.workspace.placing import clear_way, clone_tree, write_afresh
from mission_es.workspace.sandbox import toolchains, variables
from mission_es.workspace.sandbox.in_place import Guarded
from mission_es.workspace.sandbox.machine import MissionMachine
from mission_es.workspace.secret_patterns import without_logins

_FIRST_UNPRIVILEGED_PORT = 1024
_ORDER = "order.json"


@dataclass(frozen=True)
class Needs:
    """What one kind of process needs, beyond what every process of its mission gets."""

    programs: Sequence[Path] = ()
    """Files to run or to read, wherever they are."""
    in_home: Sequence[Mount] = ()
    """Their targets are relative to the home directory."""
    files: Mapping[str, bytes] | None = None
    """Put into the home directory for as long as the process runs."""
    variables: Sequence[str] = ()
    """Names or patterns of secret variables that it gets."""
    withheld: Sequence[str] = ()
    """Variables that would lead it away from what it has in the home directory."""
    hosts: Sequence[Host] = ()
    trusted_hosts: Sequence[Host] = ()
    """Those that the owner has configured as a provider, which may be on a private network."""
    served_ports: Sequence[int] = ()
    """Where it listens for the engine."""


class Confinement:
    """`workspace` are the mounts of its directory, and `allow` the owner's entries."""

    def __init__(
        self,
        machine: MissionMachine,
        workspace: Sequence[Mount],
        scratch: Path,
        allow: Sequence[str],
        needs: Needs,
    ) -> None:
        self._machine, self._scratch, self._needs = machine, scratch, needs
        self._mounted = bool(machine.support.bubblewrap)
        self._private_home, self._temporary = scratch / "home", scratch / "tmp"
        # An empty home directory would cover a project that is the owner's whole home directory.
        in_own_place = self._mounted and not machine.owners_home.is_relative_to(workspace[0].target)
        self.home = machine.owners_home if in_own_place else self._private_home
        self.hosts = [*access.hosts(allow), *needs.hosts]
        local = [host for host in (*self.hosts, *needs.trusted_hosts) if host.is_loopback]
        # Nothing inside may listen on a low port to stand for the owner's, so the proxy must serve.
        low = [
            each for each in local if self._mounted and (each.port or 0) < _FIRST_UNPRIVILEGED_PORT
        ]
        self._ports = list({host.port for host in local if host not in low})
        self._direct = [name for name in access.LOOPBACK_NAMES if name not in dict(low)]
        self._direct.append("0.0.0.0")  # where a test's own server says that it listens
        self.log = scratch / "blocked"
        self.scratch_mounts = [self._private_home, self._temporary]
        self.scratch_mounts += [each.source for each in needs.in_home if each.kind == "write"]
        for directory in self.scratch_mounts:
            directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.log.write_bytes(b"")
        own = [*self._scratch_space(), *workspace, *self._in_home(allow), *self._allowed(allow)]
        own += self._pnpm_store(own)
        # Without mounts, a link on the PATH must not open the checkout that the copy stands for.
        provided = [*(mount.target for mount in workspace), *machine.copied]
        system = mounts.read_only(self._readable(), provided)
        spellings = [machine.variables.get(name, "") for name in ("HOME", "PWD", "VIRTUAL_ENV")]
        spellings += self._allowed_paths(allow, "read") + self._allowed_paths(allow, "edit")
        spellings.append(str(machine.pnpm_store or ""))
        shown = [*system, *mounts.links_to(spellings, [*system, *workspace]), *own]
        hidden = mounts.hidden(machine.off_limits, shown)
        # Of mounts at one place the last is on top, and what is hidden may be the project itself.
        self.mounts = [*hidden, *shown]
        self._fill_home()

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        passed = [*self._machine.pass_env, *self._needs.variables]
        direct = ",".join(self._direct)
        temporary = "/tmp" if self._mounted else str(self._temporary)
        own = {
            "HOME": str(self.home),
            "TMPDIR": temporary,
            "NO_PROXY": direct,
            "no_proxy": direct,
        }
        if not self._mounted:  # these are the two that don't go by TMPDIR
            own |= {"TMPPREFIX": f"{temporary}/zsh", "CLAUDE_CODE_TMPDIR": temporary}
        given = {name: given[name] for name in given.keys() - set(self._needs.withheld)}
        given |= {
            k: str(self.home / v) for k, v in toolchains.STORE_VARIABLES.items() if k in given
        }
        return variables.NO_UPDATE_CHECKS | variables.confined(given, passed) | own

    def order(
        self, given: Mapping[str, str], bubblewrap: Sequence[str], guarded: Guarded | None
    ) -> Path:
        """Write the launcher's order. `given` are the variables before any was left out."""
        trusted, served = self._needs.trusted_hosts, self._needs.served_ports
        upstream = {
            scheme: url if "://" in url else f"http://{url}"
            for scheme in ("http", "https")
            if (url := given.get(f"{scheme}_proxy") or given.get(f"{scheme.upper()}_PROXY"))
        }
        direct = (given.get("no_proxy") or given.get("NO_PROXY") or "").replace(",", " ").split()
        proxy = {"allowed": self.hosts, "trusted": trusted, "log": str(self.log)}
        order = json.dumps(
            {
                "bubblewrap": bubblewrap,
                "paths": {} if bubblewrap else mounts.allowed_paths(self.mounts),
                "guarded": guarded,
                "ports": self._ports,
                "served": served,
                "proxy": proxy | {"upstream": upstream, "direct": direct},
            }
        )
        write_afresh(self._scratch, _ORDER, order.encode())
        return self._scratch / _ORDER

    def may(self, kind: str, path: Path) -> bool:
        """Whether a path, as seen inside, can be read (`read`) or written (`edit`) there."""
        if self._mounted:
            mount = mounts.covering(path, self.mounts)
            if mount and mount.kind == "link":
                return self.may(kind, mount.source / path.relative_to(mount.target))
            usable = ("write", "overlay") if kind == "edit" else ("write", "overlay", "read")
            found = mount is not None and mount.kind in usable
            return found or path.parts[1:2] in (("dev",), ("proc",))
        granted, real = mounts.allowed_paths(self.mounts).items(), Path(os.path.realpath(path))
        return any(real.is_relative_to(each) and (may or kind == "read") for each, may in granted)

    def stands_in(self, path: Path) -> bool:
        """Whether the path is in the scratch space that takes the place of the owner's."""
        mount = mounts.covering(path, self.mounts)
        return self._mounted and mount is not None and mount.source in self.scratch_mounts[:2]

    def has(self, path: Path) -> bool:
        """Whether a path for which scratch space `stands_in` exists in there."""
        mount = mounts.covering(path, self.mounts)
        return mount is not None and os.path.lexists(mount.source / path.relative_to(mount.target))

    def close(self) -> None:
        """A set-up that runs here later may reach the public network, so no login stays behind."""
        delete(self._scratch / _ORDER)
        for name in self._needs.files or ():
            delete(clear_way(self._private_home, name))

    def _scratch_space(self) -> Iterator[Mount]:
        for target in ("/tmp", "/var/tmp") if self._mounted else (self._temporary,):
            yield Mount("write", self._temporary, Path(target))
        yield Mount("write", self._private_home, self.home)

    def _readable(self) -> list[Path]:
        home, package = self._machine.owners_home, Path(__file__).parents[2]
        pythons = (sys.executable, self._machine.environment.python)
        programs = (*map(Path, pythons), *self._needs.programs)
        linked = (
            self._machine.dependencies.linked_sources if self._machine.created.workspace else []
        )
        paths = [*self._machine.toolchains, *linked, package, *package.iterdir()]
        # To import a package, Python lists the directory above it.
        paths += [] if self._mounted else [package.parent]
        paths += [path for program in programs for path in toolchains.needed_by(program, home)]
        return [path for path in paths if path.exists()]

    def _in_home(self, allow: Sequence[str]) -> Iterator[Mount]:
        overlays = self._machine.support.overlays
        writable: Sequence[str] = ()
        if overlays:
            writable = (*toolchains.PACKAGE_STORES, *toolchains.CACHES)
        elif access.hosts(allow):  # cloning is slow, and only a download needs it
            places = (Path(self._machine.created.directory), self._machine.repository)
            writable = toolchains.stores_written_for(places)
        caches = [
            Mount(
                "overlay" if name in writable else "read", self._owners(name).resolve(), Path(name)
            )
            for name in dict.fromkeys((*toolchains.PACKAGE_STORES, *writable))
        ]
        for kind, source, target, *_ in (*caches, *self._needs.in_home):
            if not source.exists():
                continue
            layer = mounts.layer_for(self._scratch, source) if kind == "overlay" else None
            if layer and not overlays:
                if not (layer / "clone").exists():
                    clone_tree(source, layer / "clone")
                kind, source, layer = "write", layer / "clone", None
            yield Mount(kind, source, self.home / target, layer)

    def _pnpm_store(self, others: Sequence[Mount]) -> list[Mount]:
        """It must be at the owner's path, even if that is not the usual one."""
        if not (self._mounted and self._machine.pnpm_store):
            return []
        store = self._machine.pnpm_store.resolve()
        around = mounts.covering(store, others)
        if around and around.source not in self.scratch_mounts:
            return []
        layer = mounts.layer_for(self._scratch, store)
        if self._machine.support.overlays:
            return [Mount("overlay", store, store, layer)]
        layer.mkdir(parents=True, exist_ok=True)
        return [Mount("write", layer, store)]

    def _owners(self, name: str) -> Path:
        return toolchains.located(name, self._machine.variables, self._machine.owners_home)

    def _allowed(self, allow: Sequence[str]) -> Iterator[Mount]:
        """Where there is a copy, a path within the project means the copy's own file."""
        directory = Path(self._machine.created.directory).resolve()
        for prefix in ("read", "edit"):
            for path in (Path(each).resolve() for each in self._allowed_paths(allow, prefix)):
                if any(map(path.is_relative_to, self._machine.copied)):
                    continue
                # Leave to read a part of its own directory must not take away the right to write.
                if path.exists() and not (prefix == "read" and path.is_relative_to(directory)):
                    yield Mount("read" if prefix == "read" else "write", path, path)

    def _allowed_paths(self, allow: Sequence[str], prefix: str) -> list[str]:
        home, directory = self._machine.owners_home, self._machine.created.directory
        return [
            f"{home}{given[1:]}" if given.split("/")[0] == "~" else os.path.join(directory, given)
            for given in access.targets(allow, prefix)
        ]

    def _fill_home(self) -> None:
        home = self._private_home
        if not self._mounted:  # so that `~/.pyenv` and the like still lead somewhere
            for mount in sorted(self.mounts, key=lambda mount: len(mount.target.parts)):
                self._link(mount)
        identity = self._machine.git_identity
        lines = [
            f"{key[5:]} = {json.dumps(value, ensure_ascii=False)}"
            for key, value in identity.items()
        ]
        texts = {".gitconfig": "\n".join(["[user]", *lines, ""])}
        for name in toolchains.SETTINGS:
            if (file := self._owners(name)).is_file():
                texts[name] = without_logins(os.fsdecode(file.read_bytes()))
        for name, text in texts.items():
            write_afresh(home, name, os.fsencode(text))
        for name, content in (self._needs.files or {}).items():
            write_afresh(home, name, content)

    def _link(self, mount: Mount) -> None:
        root, owners = self._private_home, self._machine.owners_home
        if root in mount.target.parents:
            # An agent's directory is a link itself, and what belongs in it goes where that leads.
            parent = mounts.covering(mount.target.parent, self.mounts)
            assert parent
            link = clear_way(parent.source, mount.target.relative_to(parent.target))
        elif mount.kind in ("read", "link") and owners in mount.target.parents:
            link = clear_way(root, mount.target.relative_to(owners))
        else:
            return
        delete(link)
        link.symlink_to(mount.source)
