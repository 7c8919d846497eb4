"""Small Python packages and environments, and an index to install from, with no network."""

import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path


def wheel(index, name, code="", version="1.0", needs=()):
    """Add a package with one module to the index, which is a directory to serve."""
    directory, info = index / name, f"{name}-{version}.dist-info"
    directory.mkdir(parents=True, exist_ok=True)
    contents = {
        f"{name}/__init__.py": code,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {each}\n" for each in needs),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    contents[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*contents, f"{info}/RECORD"])
    with zipfile.ZipFile(path := directory / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for member, text in contents.items():
            archive.writestr(member, text)
    return path


def fill(directory):
    """Give a directory as many files as a real one has: a tiny one would just be copied."""
    directory.mkdir(parents=True, exist_ok=True)
    for number in range(120):
        (directory / f"{number}.txt").touch()


class Environment:
    """A virtualenv. With `pip`, it borrows that of the tests, which is quicker than installing."""

    def __init__(self, path, pip=False):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", path], check=True)
        self.path, [self.site] = path, path.glob("lib/*/site-packages")
        fill(self.site / "other")
        if pip:  # with its files' times, or its bytecode would be stale
            subprocess.run(["cp", "-pR", Path(sysconfig.get_path("purelib"), "pip"), self.site])

    def activated(self, variables):
        return {"VIRTUAL_ENV": str(self.path), "PATH": f"{self.path}/bin:{variables['PATH']}"}

    def add_script(self, name, code):
        (self.path / "bin" / name).write_text(f"#!{self.path}/bin/python\n{code}\n")
        (self.path / "bin" / name).chmod(0o755)


def contents(directory):
    """Every file and link below a directory, to tell that nothing there has changed."""
    return {
        path: path.readlink() if path.is_symlink() else path.read_bytes()
        for path in directory.rglob("*")
        if path.is_symlink() or path.is_file()
    }
