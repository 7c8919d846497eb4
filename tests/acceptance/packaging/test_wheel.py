"""The project as it is installed: a wheel, built from the source distribution."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import httpx2
import pytest

ROOT = Path(__file__).parents[3]
PACKAGE = ROOT / "src" / "mission_es"


def build(target, project, scratch):
    command = [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", scratch]
    subprocess.run(command, cwd=project, check=True, capture_output=True)
    [archive] = scratch.iterdir()
    shutil.unpack_archive(archive, scratch / "unpacked", "zip" if target == "wheel" else None)
    return scratch / "unpacked"


def files(package):
    """Those behind links too."""
    found = subprocess.check_output(["find", "-L", ".", "-type", "f"], cwd=package, text=True)
    return {name for name in found.splitlines() if "__pycache__" not in name}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    [source] = build("sdist", ROOT, tmp_path_factory.mktemp("sdist")).iterdir()
    return build("wheel", source, tmp_path_factory.mktemp("wheel"))


def test_it_has_every_file_and_runs_a_mission_and_the_panel(installed, mission):
    assert files(installed / "mission_es") == files(PACKAGE)
    mission.environment["PYTHONPATH"] = str(installed)
    (mission.directory / "where.py").write_text(
        "import mission_es\ndef work(task): return mission_es.__file__"
    )
    server = mission.serve()
    assert mission("run", "Where?", "--worker", "where:work").stdout.startswith(str(installed))
    assert "<script" in httpx2.get(server.url, trust_env=False).text


def test_the_dependencies_are_what_the_code_imports():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    required = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]}
    modules = {
        name.partition(".")[0]
        for file in files(PACKAGE)
        if file.endswith(".py")
        for node in ast.walk(ast.parse((PACKAGE / file).read_bytes()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in ([node.module] if hasattr(node, "module") else [a.name for a in node.names])
    }
    optional = {"ray", "opentelemetry", "pytest"}
    distributions = packages_distributions()
    imported = {
        distributions[module][0].lower().replace("_", "-")
        for module in modules - sys.stdlib_module_names - optional - {"mission_es"}
    }
    assert imported == required - {"httptools"}  # which uvicorn uses where it finds it
