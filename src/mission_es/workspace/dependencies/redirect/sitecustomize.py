"""Make any Python import the private copy's code and packages where it would import the owner's.

This directory is put on PYTHONPATH: without mounts, for editable installs in interpreters that were
not cloned for the copy, and with a layer over a shared Python, which also loads this file as
`usercustomize`. It runs in the project's Python, which may be an old one.
"""

import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader

_PROJECT = os.environ.get("PRIVATE_COPY_OF", "\0") + os.sep
_COPY = os.environ.get("PRIVATE_COPY", "\0") + os.sep
_LAYER = os.environ.get("PRIVATE_PYTHON")
_HERE = os.path.dirname(__file__)


def _is_the_owners(path: str) -> bool:
    real = os.path.realpath(path) + os.sep
    installed = "site-packages" in real or real.startswith((sys.prefix + os.sep, _COPY))
    return real.startswith(_PROJECT) and not installed


def _redirected(path: str) -> str:
    return _COPY + os.path.realpath(path)[len(_PROJECT) :] if _is_the_owners(path) else path


def _refuse_the_owners_code() -> None:
    """For the ways of installing that are not redirected: failing beats testing the wrong code."""
    load = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> object:
        if _is_the_owners(self.path):
            raise ImportError(self.path + " is in the owner's checkout, not in this copy of it")
        return load(self, fullname)

    setattr(SourceFileLoader, "get_code", get_code)  # noqa: B010


def _use_the_copys_code() -> None:
    sys.path[:] = map(_redirected, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools' finder, for a layout without src/
            places = getattr(module, "MAPPING", {})
            places.update({package: _redirected(path) for package, path in places.items()})
    _refuse_the_owners_code()


def _use_the_copys_packages(layer: str) -> None:
    """See `shared_python.py` for what the layer holds."""
    installed = layer + "/env/lib/python{}.{}/site-packages".format(*sys.version_info)
    for path in list(sys.path):
        if os.path.isdir(view := layer + "/sites" + os.path.realpath(path) + ".kept"):
            at = sys.path.index(path)
            sys.path[at : at + 1] = [view] if installed in sys.path else [installed, view]


def _main() -> None:
    if __name__ == "sitecustomize":
        sys.path[:] = [path for path in sys.path if path != _HERE]
    if "PRIVATE_COPY" in os.environ:
        _use_the_copys_code()
    if _LAYER:
        _use_the_copys_packages(_LAYER)
    hidden = PathFinder.find_spec(__name__, [path for path in sys.path if path != _HERE])
    if hidden and hidden.loader:
        from importlib.util import module_from_spec

        hidden.loader.exec_module(module_from_spec(hidden))


if __name__ in ("sitecustomize", "usercustomize"):
    _main()
