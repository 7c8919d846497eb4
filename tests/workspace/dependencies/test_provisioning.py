"""A copy has the owner's dependencies, a check tests the commit, and the owner's stay the same."""

import json
import os
import subprocess

import pytest

from mission_es.workspace.dependencies import manifests
from mission_es.workspace.git import Git
from tests.support.packages import Environment, contents, fill, wheel
from tests.support.sandbox import machine, web_server
from tests.workspace.dependencies.missions import accepts, put_on_path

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


@pytest.mark.slow_after_first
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


@pytest.mark.slow_after_first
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
        "config.h": "/* Generated by configure. */",
        "gen/password_pb2.py": "ACCESS_TOKEN = 'access_token'",
        "fixtures/big.bin": "\0",
        ".env.test": "A=1",
    }
    unwanted = {
        ".env": "A=1",
        "deploy.pem": key,
        "keys.py": f"'''{key}'''",
        "local_settings.py": "SECRET_KEY = 'k3y-k3y-k3y'",
        "wp-config.php": "<?php // generated\ndefine('DB_PASSWORD', 'a$b-1234');",
        ".mcp.json": '{"headers": {"Authorization": "Bearer 0123456789abcdef"}}',
        "mine.py": "",
        "index.js": "// generated",
        "notes.txt": "mine",
        "dist/app.js": "",
        "web/lib/index.js": "",
        "web/src/main.js": "",
        "main.o": "\0",
        "private/plan.py": "",
    }
    ignored = [
        "node_modules",
        "generated",
        "dist",
        "web/lib",
        "private",
        "fixtures",
        ".claude",
        "gen",
    ]
    ignored += [name for name in (*wanted, *unwanted) if name.count("/") != 1]
    tracked = {
        "web/src/main.ts": "",
        "src/index.ts": "",
        ".worktreeinclude": "fixtures/\n.env.test\n",
    }
    repo.commit({**tracked, ".gitignore": "\n".join(ignored)})
    repo.write(wanted | unwanted)

    done = run(mission, "--command", "find . -name .git -prune -o -type f -printf '%P\\n'")

    assert set(done["result"].split()) - repo.files("main") == set(wanted)
    assert repo.files(done["branch"]) == repo.files("main")


@pytest.mark.slow_after_first
@pytest.mark.parametrize("allowed", [True, False])
def test_the_check_gets_a_new_dependency_once_its_index_is_allowed(
    mission, repo, tmp_path, allowed
):
    repo.commit({**PROJECT, "uv.lock": ""})  # which an owner who installs with pip has no use for
    environment = Environment(tmp_path / "env", pip=True)
    repo.write({environment.site / "other-1.dist-info/INSTALLER": "pip\n"})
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


@pytest.mark.slow_after_first
@pytest.mark.parametrize("confined", [True, False])
def test_no_other_name_for_the_project_leads_to_the_checkout(
    mission, repo, mode, tmp_path, confined
):
    repo.write({"bin/tool": "#!/bin/sh\n"})
    (repo.path / "bin/tool").chmod(0o755)
    repo.git("add", "bin")
    repo.commit({"a": ""})
    (home := tmp_path / "link").symlink_to(tmp_path)
    (home / "short").symlink_to(repo.path)
    (home / "programs").mkdir()
    (home / "programs/linked").symlink_to(repo.path / "bin/tool")
    path = (os.environ | mission.environment)["PATH"]
    mission.environment |= {"HOME": str(home), "PATH": f"{home}/short/bin:{home}/programs:{path}"}
    check = f'tool || linked || "$HOME/{repo.path.name}/bin/tool"'
    words = ("--set", f"sandbox={confined}", "--set", "max_failures=1", "--check", check)
    done = run(mission, *words, "--command", "echo 'exit 1' >> bin/tool; echo ok", status=1)
    assert (done["trial"]["outcome"], sent_back(mission, done)) == ("passed", ["check-failed"])


def test_a_nested_project_in_a_namespace_is_replaced_and_its_neighbours_stay(
    mission, repo, tmp_path
):
    repo.commit(
        {"backend/pyproject.toml": '[project]\nname = "q"', "backend/py/acme/q/__init__.py": ""}
    )
    environment, sibling = Environment(tmp_path / "env"), tmp_path / "sibling"
    installed = {"acme/q/__init__.py": "", "acme/core/__init__.py": "", "sibling.pth": str(sibling)}
    installed["q-1.dist-info/RECORD"] = "acme/q/__init__.py,,"
    files = {environment.site / name: text for name, text in installed.items()}
    for path, text in {**files, sibling / "helper/__init__.py": "", sibling / ".env": ""}.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    activate(mission, environment)
    check = f"python -c 'import acme.q, acme.core, helper' && ! test -e {sibling}/.env"
    words = ("--set", "sandbox=true", "--set", "max_failures=1", "--check", check, "--command")
    done = run(mission, *words, "echo 1/0 > backend/py/acme/q/__init__.py; echo ok", status=1)
    assert (done["trial"]["outcome"], sent_back(mission, done)) == ("passed", ["check-failed"])


def test_a_generated_file_does_not_outlast_its_source(mission, repo):
    repo.commit({".gitignore": "table.c\n", "table.in": "1", "Makefile": "%.c: %.in\n\tcp $< $@\n"})
    repo.write({"table.c": "/* Generated from table.in */"})
    words = ("--set", "max_failures=1", "--check", "make table.c")
    done = run(mission, *words, "--command", "test -e table.c && git rm table.in", status=1)
    assert sent_back(mission, done) == ["check-failed"]


@pytest.mark.slow_after_first
def test_what_is_written_among_the_owners_files_is_merged_or_kept(mission, repo, mode):
    repo.commit({".gitignore": "vendor\ndata\n", ".worktreeinclude": "data\n"})
    for name in ("vendor", "data"):
        fill(repo.path / name)
    before = repo.checkout()
    command = (
        "echo 1 > vendor/new.c; git add -f vendor/new.c; echo 2 > data/report.md; rm -f data/1.txt"
    )
    ended = mission("run", "Go", "--set", "in_place=false", "--command", f"{command}; echo ok")
    [listed] = mission.json("list")
    assert repo.files(f"mission/{listed['id']}") - repo.files("main") == {"vendor/new.c"}
    assert "data/report.md" in ended.stderr and "2.txt" not in ended.stderr
    assert repo.checkout() == before


@pytest.mark.slow
def test_hundreds_of_small_dependency_directories_can_be_used_and_removed(mission, repo):
    repo.commit(
        {".gitignore": "node_modules\n", **{f"p/{n}/package.json": "{}" for n in range(450)}}
    )
    repo.write({f"p/{n}/node_modules/a/index.js": "" for n in range(450)})
    command = "ls p/*/node_modules/a/index.js | wc -l && rm -r p/7"
    assert run(mission, "--set", "sandbox=true", "--command", command)["result"] == "450"


@pytest.mark.parametrize(
    ("before", "path", "text", "expected"),
    [
        ({}, "web/package.json", '{"dependencies": {"a": "1"}}', "cd ./web && { npm install"),
        (
            {"package.json": '{"workspaces": ["web"]}', "yarn.lock": ""},
            "web/package.json",
            '{"dependencies": {"a": "1"}}',
            "cd ./. && { yarn install",
        ),
        ({}, "backend/requirements.txt", "extra\n", "install -r ./backend/requirements.txt"),
        ({"Pipfile.lock": ""}, "Pipfile", "extra = '*'\n", "pipenv install"),
        (
            {"uv.lock": ""},
            "pyproject.toml",
            '[project]\ndependencies = ["a"]\noptional-dependencies.gpu = ["a"]',
            "cd ./. && { uv sync --inexact ||",
        ),
        ({}, "docs/requirements.txt", "extra\n", None),
        ({}, "pyproject.toml", "[tool.ruff]\nline-length = 80\n", None),
    ],
)
def test_an_install_runs_where_the_changed_manifest_belongs(
    repo, tmp_path, before, path, text, expected
):
    repo.commit({**before, path: "{}" if path.endswith("json") else "\n"})
    repo.git("clone", "--quiet", ".", str(copy := tmp_path / "copy"))
    (copy / path).write_text(text)
    git = Git(repo.path)
    found = manifests.install_commands(
        git, "HEAD", copy, manifests.tracked(git, "."), lambda _: "py"
    )
    assert [expected in command for command in found] == ([True] if expected else [])


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (".", '[project.optional-dependencies]\ncpu = ["a"]\ngpu = ["a"]', "--extra=cpu ||"),
        (".", '[dependency-groups]\nlint = ["a"]', "--group=lint ||"),
        ("member", '[project]\ndependencies = ["a"]', "cd ./member && { uv sync --inexact ||"),
    ],
)
def test_uv_installs_an_addition_that_a_plain_sync_leaves_out(repo, tmp_path, path, text, expected):
    manifest = os.path.normpath(f"{path}/pyproject.toml")
    repo.commit({"uv.lock": "", "pyproject.toml": "[tool.uv.workspace]"})
    repo.git("clone", "--quiet", ".", str(copy := tmp_path / "copy"))
    (copy / path).mkdir(exist_ok=True)
    (copy / manifest).write_text(text)
    found = manifests.install_commands(Git(repo.path), "HEAD", copy, [manifest], lambda _: "py")
    assert expected in found[-1]


@pytest.mark.parametrize(
    ("locks", "record", "added", "expected"),
    [
        (["yarn.lock"], ".package-lock.json", None, "npm install"),
        (["yarn.lock", "package-lock.json"], ".yarn-integrity", None, "yarn install"),
        (["yarn.lock", "pnpm-lock.yaml"], ".yarn-state.yml", None, "yarn install"),
        (["yarn.lock"], "unknown", None, "yarn install"),
        ([], ".package-lock.json", "pnpm-lock.yaml", "pnpm install"),
    ],
)
@pytest.mark.slow
def test_an_install_uses_the_owners_package_manager(
    mission, repo, tmp_path, locks, record, added, expected
):
    repo.commit({".gitignore": "node_modules", "package.json": "{}", **dict.fromkeys(locks, "")})
    repo.write({f"node_modules/{record}": ""})
    for name in ("npm", "yarn", "pnpm"):
        put_on_path(mission, tmp_path / "tools", name, f"echo {name} $1 >> node_modules/ran")
    add = """echo '{"dependencies": {"a": "1"}}' > package.json""" + f"; touch {added or 'a'}"
    check = f"grep -x {{}} package.json || grep -x '{expected}' node_modules/ran"
    assert accepts(mission, check, add)


def test_a_program_that_a_build_leaves_is_merged_only_if_the_worker_adds_it(mission, repo):
    command = "cp /bin/sh left; cp /bin/sh added; git add added; echo 'int a;' > source.d; echo ok"
    done = run(mission, "--command", command)
    assert repo.files(done["branch"]) - repo.files("main") == {"added", "source.d"}
    assert sent_back(mission, done) == [] and list(mission.home.glob("kept/*/*/ignored/left"))
