"""The README's command with default settings and nobody answering, on projects of the usual kinds.

A real agent runs the tests, renames and deletes files and commits. Its first commit is broken, and
must be sent back although the owner's checkout, with all that is installed and built there, passes.
"""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field

from tests.support.agents import Shell, real_agents, submit
from tests.support.packages import Environment, contents, wheel
from tests.support.sandbox import web_server
from tests.workspace.repository import Repository
from tests.workspace.sandbox.test_secret_files import write

BACKEND = '''
"""The smallest build backend that can make an editable install, so that no index is needed."""
import pathlib, tomllib, zipfile

def build_editable(directory, *_, **__):
    needs = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]["dependencies"]
    about = "Metadata-Version: 2.1\\nName: calc\\nVersion: 1\\n"
    with zipfile.ZipFile(f"{directory}/calc-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("calc.pth", str(pathlib.Path("src").resolve()))
        wheel.writestr("calc-1.dist-info/METADATA", about + "".join(f"Requires-Dist: {n}\\n" for n in needs))
        wheel.writestr("calc-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("calc-1.dist-info/RECORD", "calc.pth,,\\ncalc-1.dist-info/RECORD,,\\n")
    return "calc-1-py3-none-any.whl"
'''  # noqa: E501
PYTHON = {
    ".gitignore": ".venv\n__pycache__\n_version.py\n",
    "backend.py": BACKEND,
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\ndependencies = []\n'
    '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "src/calc/__init__.py": "def add(a, b): return a + b\n",
    "test_calc.py": "import calc\nassert calc.add(1, 2) == 3\n",
}
NPM = {
    ".gitignore": "node_modules\n",
    "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "node t.js"}}),
    "packages/calc/package.json": json.dumps({"name": "calc", "version": "1.0.0"}),
    "packages/calc/index.js": "exports.add = (a, b) => a + b\n",
    "t.js": "require('assert').equal(require('calc').add(1, 2), 3)\n",
}
C = {
    ".gitignore": "*.o\nunit\n",
    "Makefile": "test: unit\n\t./unit\nunit: unit.o calc.o\n",
    "calc.c": "int add(int a, int b) { return a + b; }\n",
    "unit.c": "int add(int, int);\nint main(void) { return add(1, 2) != 3; }\n",
}


@dataclass
class Project:
    files: dict
    install: str
    check: str
    source: str
    generated: dict = field(default_factory=dict)


PIP = "python -m pip install -q --no-index --no-build-isolation -e ."
PROJECTS = {
    "editable": Project(PYTHON, PIP, "python test_calc.py", "src/calc/__init__.py"),
    "generated": Project(
        PYTHON | {"test_calc.py": "import calc._version\n" + PYTHON["test_calc.py"]},
        PIP,
        "python test_calc.py",
        "src/calc/__init__.py",
        {"src/calc/_version.py": "version = '1'\n"},
    ),
    "uv": Project(PYTHON, "uv sync -q", "uv run python test_calc.py", "src/calc/__init__.py"),
    "npm": Project(NPM, "npm install --offline --silent", "npm test", "packages/calc/index.js"),
    "c": Project(C, "make -s", "make test", "calc.c"),
}


def prepare(kind, mission, tmp_path):
    """The project as its owner has it: installed, built, with a stash and a hook of their own."""
    project, repo = PROJECTS[kind], Repository(tmp_path / kind)
    repo.commit(project.files | {"old.txt": "old\n", "gone.txt": "gone\n"})
    repo.write(project.generated)
    mission.directory, variables = repo.path, {"PATH": os.environ["PATH"], "VIRTUAL_ENV": ""}
    if project.install == PIP:
        place = repo.path / ".venv" if kind == "editable" else tmp_path / "elsewhere"
        variables = Environment(place, pip=True).activated(os.environ)
    mission.environment |= variables | {"UV_PYTHON": os.path.realpath(sys.executable)}
    variables = os.environ | mission.environment
    subprocess.run(project.install, shell=True, cwd=repo.path, env=variables, check=True)
    repo.git("add", "--all")
    repo.git("commit", "--quiet", "--allow-empty", "--message=Lock")
    repo.write({"old.txt": "a draft\n", ".git/hooks/pre-commit": "#!/bin/sh\nexit 1\n"})
    (repo.path / ".git/hooks/pre-commit").chmod(0o755)
    repo.git("stash", "--quiet")
    return project, repo


def owners_state(repo, tmp_path):
    hooks, environment = contents(repo.path / ".git/hooks"), contents(tmp_path / "elsewhere")
    return repo.checkout(), repo.git("stash", "list"), hooks, environment


def run_readme_command(agent, mission, project, goal, *words):
    budget = ["--max-cost", "20"] if agent.name in ("claude", "opencode") else []
    words = ("--agent", agent.name, "--check", project.check, *budget, *words)
    done = mission.json("run", goal, *words)
    log = mission.events(done["id"])
    assert not {"asked", "denied"} & {event["type"] for event in log}
    assert done["trial"]["outcome"] == "passed"
    return done, [event["cause"] for event in log if event["type"] == "reclaimed"]


def breaks_and_mends(kind, agent, mission, tmp_path):
    project, repo = prepare(kind, mission, tmp_path)
    before = owners_state(repo, tmp_path)
    work = f"git mv old.txt new.txt && rm gone.txt && sed -i 's/a + b/a - b/' {project.source}"
    tests = f"({project.check}) >/dev/null 2>&1 && echo tests-$((1+1))-pass"
    commit = "git commit -qam Work && echo commit-$((1+1))-made"
    agent.model.on("You are the worker", Shell(f"{tests}; {work} && {commit}"), submit("broken"))
    mend = f"sed -i 's/a - b/b + a/' {project.source} && {commit}"
    agent.model.on("failed its check", Shell(mend), submit("mended"))

    done, sent_back = run_readme_command(agent, mission, project, f"Tidy {kind}")

    assert (done["result"], sent_back) == ("mended", ["check-failed"])
    heard = agent.model.requests[-1].text
    assert "tests-2-pass" in heard and heard.count("commit-2-made") >= 2
    assert repo.files(done["branch"]) ^ repo.files("main") == {"old.txt", "new.txt", "gone.txt"}
    assert "b + a" in repo.read(done["branch"], project.source)
    assert owners_state(repo, tmp_path) == before


@real_agents("claude")
def test_python_with_an_editable_install_and_c(agent, mission, tmp_path):
    for kind in ("editable", "c"):
        breaks_and_mends(kind, agent, mission, tmp_path)


@real_agents("opencode")
def test_python_with_a_generated_file_or_uv_and_npm(agent, mission, tmp_path):
    for kind in ("generated", "uv", "npm"):
        breaks_and_mends(kind, agent, mission, tmp_path)


@real_agents("claude", slow=["opencode"])
def test_a_directory_outside_git(agent, mission, tmp_path):
    mission.directory = top = tmp_path / "plain"
    write(top, C | {"gone.txt": "gone", ".env": "PASSWORD=correct-horse"})
    work = "rev .env; rm gone.txt; sed -i 's/a + b/a - b/' calc.c"
    agent.model.on("You are the worker", Shell(work), submit("broken"))
    agent.model.on("failed its check", Shell("sed -i 's/a - b/b + a/' calc.c"), submit("mended"))

    done = mission.json("run", "Tidy", "--agent", agent.name, "--check", "make test")

    assert done["result"] == "mended" and not agent.model.heard("tcerroc")
    assert "b + a" in (top / "calc.c").read_text() and not (top / "gone.txt").exists()
    kept = mission.home / "kept" / done["id"] / "replaced"
    assert {file.name: file.read_text() for file in kept.iterdir()} == {
        "calc.c": C["calc.c"],
        "gone.txt": "gone",
    }


@real_agents("claude")
def test_work_that_adds_a_dependency(agent, mission, tmp_path):
    project, repo = prepare("uv", mission, tmp_path)
    before = owners_state(repo, tmp_path)
    wheel(tmp_path / "index", "extra")
    add = "uv add extra && echo 'import extra' >> test_calc.py"
    tests = f"{project.check} && echo tests-$((1+1))-pass"
    agent.model.on("Use extra", Shell(f"{add} && {tests}"), submit("added"))
    with web_server(tmp_path / "index") as index:
        mission.environment["UV_DEFAULT_INDEX"] = index.url
        allow = ("--allow", f"fetch:{index.url}")
        done, sent_back = run_readme_command(agent, mission, project, "Use extra", *allow)
    assert (done["result"], sent_back) == ("added", [])
    assert agent.model.heard("tests-2-pass")
    assert owners_state(repo, tmp_path) == before
