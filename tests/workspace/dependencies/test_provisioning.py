"""A copy has the owner's dependencies, a check tests the commit, and the owner's stay the same."""

import json
import os
import subprocess

import pytest

from tests.support.packages import Environment, contents, wheel
from tests.support.sandbox import machine, web_server

PROJECT = {
    ".gitignore": ".venv\n__pycache__\n_version.py\nnode_modules\n",
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\ndependencies = []\n',
    "src/calc/__init__.py": "def add(a, b): return a + b\n",
    "test_calc.py": "import calc\nassert calc.add(1, 2) == 3\n",
}
BREAK = "echo 'def add(a, b): return 0' > src/calc/__init__.py"
MEND = "echo 'def add(a, b): return b + a' > src/calc/__init__.py"


def break_then_mend(first=BREAK):
    mend = f"git checkout main -- src; {MEND}"
    return f"if grep -q 'failed its check'; then {mend}; else {first}; fi; echo ok"


def run(mission, *words, **options):
    return mission.json("run", "Change it", "--set", "in_place=false", *words, **options)


def sent_back(mission, done):
    return [event["cause"] for event in mission.events(done["id"]) if event["type"] == "reclaimed"]


def activate(mission, environment):
    mission.environment |= environment.activated(os.environ | mission.environment)


@pytest.mark.parametrize(("where", "confined"), [("inside", True), ("outside", False)])
def test_an_editable_install_leads_to_the_copy(mission, repo, mode, tmp_path, where, confined):
    repo.commit(PROJECT | {"test_calc.py": PROJECT["test_calc.py"] + "import calc._version\n"})
    repo.write({"src/calc/_version.py": "version = '1'\n"})
    environment = Environment(repo.path / ".venv" if where == "inside" else tmp_path / "env")
    (environment.site / "__editable__.calc.pth").write_text(f"{repo.path}/src\n", "utf-8")
    environment.add_script("unit", "import runpy; runpy.run_path('test_calc.py')")
    if where == "inside":  # a script's first line can't hold the space in the repository's name
        (environment.path / "bin/unit").write_text('#!/bin/sh\nexec "${0%/*}/python" test_calc.py')
    activate(mission, environment)
    before = contents(environment.path), repo.checkout()
    damage = 'rm -rf "$VIRTUAL_ENV"/lib/*/site-packages/*.pth; touch "$VIRTUAL_ENV/new"; '

    words = ("--set", f"sandbox={confined}", "--check", "unit")
    done = run(mission, *words, "--command", damage + break_then_mend())

    assert (done["trial"]["outcome"], sent_back(mission, done)) == ("passed", ["check-failed"])
    assert repo.read(done["branch"], "src/calc/__init__.py").endswith("b + a")
    assert repo.files(done["branch"]) == repo.files("main")
    assert (contents(environment.path), repo.checkout()) == before


def test_a_copy_of_the_project_in_the_environment_does_not_stand_in(mission, repo, mode, tmp_path):
    repo.commit(PROJECT)
    environment = Environment(tmp_path / "env")
    old = wheel(tmp_path / "built", "calc", PROJECT["src/calc/__init__.py"])
    subprocess.run(["python", "-m", "zipfile", "-e", old, environment.site], check=True)
    activate(mission, environment)
    command = break_then_mend("git rm -rq src")
    done = run(mission, "--check", "python test_calc.py", "--command", command)
    assert (done["trial"]["outcome"], sent_back(mission, done)) == ("passed", ["check-failed"])


@pytest.mark.parametrize("way", ["pth", "finder", "PYTHONPATH"])
def test_without_mounts_no_interpreter_imports_the_owners_code(mission, repo, tmp_path, way):
    repo.commit(PROJECT)
    environment, source = Environment(tmp_path / "not-active"), repo.path / "src"
    finder = (
        "import sys, importlib.machinery as m; sys.meta_path.append(type('F', (), {'find_spec': "
        f"lambda name, *_, m=m: m.PathFinder.find_spec(name, [{str(source)!a}])}}))"
    )
    if way != "PYTHONPATH":
        (environment.site / "calc.pth").write_text(
            finder if way == "finder" else str(source), "utf-8"
        )
    mission.environment |= machine("no-mounts", tmp_path) | {way: str(source)}
    check = f"{environment.path}/bin/python test_calc.py"
    assert (
        mission.environment.get("PYTHONPATH") or subprocess.run(check, shell=True).returncode == 0
    )

    words = ("--set", "max_failures=1", "--check", check, "--command", f"{BREAK}; echo ok")
    done = run(mission, *words, status=1)
    assert done["trial"]["outcome"] == ("failed" if way == "finder" else "passed")


def test_secrets_and_old_build_output_stay_out_unless_named(mission, repo):
    key = "-----BEGIN PRIVATE KEY-----\n" + "A" * 64
    wanted = {
        "node_modules/dep/index.js": "",
        "web/node_modules/dep/index.js": "",
        "web/src/generated/schema.json": "{}",
        "CLAUDE.local.md": "Be brief.",
        ".claude/rules/style.md": "Tabs.",
        "config.h": "#define A 1",
        "fixtures/big.bin": "\0",
        ".env.test": "A=1",
    }
    unwanted = {
        ".env": "A=1",
        "deploy.pem": key,
        "keys.py": f"'''{key}'''",
        "local_settings.py": "SECRET_KEY = 'k3y-k3y-k3y'",
        "notes.txt": "mine",
        "dist/app.js": "",
        "web/lib/index.js": "",
        "web/src/main.js": "",
        "main.o": "\0",
        "private/plan.py": "",
    }
    ignored = ["node_modules", "generated", "dist", "web/lib", "private", "fixtures", ".claude"]
    ignored += [name for name in (*wanted, *unwanted) if name.count("/") != 1]
    tracked = {"web/src/main.ts": "", ".worktreeinclude": "fixtures/\n.env.test\n"}
    repo.commit({**tracked, ".gitignore": "\n".join(ignored)})
    repo.write(wanted | unwanted)

    done = run(mission, "--command", "find . -name .git -prune -o -type f -printf '%P\\n'")

    assert set(done["result"].split()) - repo.files("main") == set(wanted)
    assert repo.files(done["branch"]) == repo.files("main")


@pytest.mark.parametrize("allowed", [True, False])
def test_the_check_gets_a_new_dependency_once_its_index_is_allowed(
    mission, repo, tmp_path, allowed
):
    repo.commit(PROJECT)
    environment = Environment(tmp_path / "env", pip=True)
    (environment.site / "calc.pth").write_text(f"{repo.path}/src", "utf-8")
    activate(mission, environment)
    wheel(tmp_path / "index", "extra")
    before = contents(environment.path)
    add = "sed -i 's/= \\[\\]/= [\"extra\"]/' pyproject.toml; echo 'import extra' >> test_calc.py"
    split = json.dumps([{"title": "Add it", "description": "Add it"}])
    command = (
        f"case $(cat) in *'Your children have'*) python -c 'import extra' && echo ok;; "
        f"*'node: Add it'*) {add}; echo ok;; "
        f"*) mission task note n; echo '{split}' | mission task decompose -;; esac"
    )
    with web_server(tmp_path / "index", "127.0.0.2") as index:
        mission.environment |= {"PIP_INDEX_URL": index.url, "PIP_TRUSTED_HOST": "127.0.0.2"}
        mission.environment |= {"PIP_CONFIG_FILE": os.devnull, "PIP_RETRIES": "0"}
        words = ["--set", "sandbox=true", "--set", "max_failures=1", "--command", command]
        words += ["--check", "python test_calc.py", *["--allow", f"fetch:{index.url}"] * allowed]
        ended = mission("run", "Go", "--set", "in_place=false", *words, status=int(not allowed))

    assert contents(environment.path) == before
    assert bool(index.requests) is allowed
    assert (f'allow = ["fetch:127.0.0.2:{index.server_port}"]' in ended.stderr) is not allowed
