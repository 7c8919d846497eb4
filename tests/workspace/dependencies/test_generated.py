"""No check passes on a generated file of the owner's that the commit would not yield."""

import json
import os

import pytest

from mission_es.workspace.dependencies import discovery, generated
from mission_es.workspace.git import Git
from tests.support.cli import eventually
from tests.support.packages import Environment, contents, fill
from tests.workspace.dependencies.missions import (
    CONFINED,
    accepts,
    put_on_path,
    sends_back_then_accepts,
)

HEADER = "# Generated. Do not edit.\n"
USERS = {
    "app.py": "import models_gen\nprint(open('other.json').read(), 'models_gen.py')\n",
    "main.c": '#include "models_gen.py"\n',
    "README.md": "Run `tool other.json > models_gen.py`.",
    "pyproject.toml": '[tool.ruff]\nexclude = ["models_gen.py", "other.json"]\n',
    "tests/data.json": "",
    "other.json": "",
}
"""They use or name the file, and none of them makes it."""
MAKEFILE = """OUT = models_gen.py
SPEC := api/schema.json
.PHONY: test
$(OUT): $(SPEC)
\ttool $< > $@

test: $(OUT) app.py
\tcheck other.json -o $(OUT).log
clean:
\trm -f $(OUT) other.json
"""


def scripts(**lines):
    return json.dumps({"scripts": lines})


@pytest.mark.parametrize(
    ("files", "sources", "command"),
    [
        ({"Makefile": MAKEFILE}, [], "make models_gen.py"),
        (
            {"Makefile": "%_gen.py: api/schema.json %.txt\n\ttool\n%.py: %.ui\n", "models.txt": ""},
            ["models.txt"],
            "make models_gen.py",
        ),
        ({"justfile": "models:\n  tool api -o models_gen.py\n"}, [], "just models"),
        (
            {"package.json": scripts(types="tool api/*.json --out models_gen.py", lint="x app.py")},
            ["api/added.json"],
            "npm run types",
        ),
        (
            {
                "codegen.yml": "schema: ./api/schema.json\ngenerates:\n  models_gen.py: {}",
                "package.json": scripts(codegen="tool", dev="tool && serve", **{"gen:watch": "t"}),
            },
            ["codegen.yml"],
            "npm run codegen",
        ),
        (
            {
                "tools/gen.py": "import names\nOUT = TOP / 'models_gen.py'\nTOP / 'schema.json'",
                "tools/names.py": "",
            },
            ["tools/gen.py", "tools/names.py"],
            "python3 tools/gen.py",
        ),
        (
            {
                "build.py": "open('models_gen.py', 'w').write(sys.argv[1])",
                "Makefile": "all:\n\tpython build.py api/schema.json\nlint:\n\tx build.py app.py",
            },
            ["build.py"],
            "make all",
        ),
        ({"a.go": "//go:generate tool -o models_gen.py api/schema.json\n"}, [], "go generate a.go"),
        ({"setup.cfg": "[tool]\ninput = api/schema.json\noutput = models_gen.py"}, [], None),
        ({}, ["other.json", "api/added.json", "codegen.sh"], None),
    ],
)
def test_the_sources_of_a_file_are_told_from_its_users(repo, tmp_path, files, sources, command):
    files = {".gitignore": "models_gen.py", "api/schema.json": "", **USERS, **files}
    repo.commit(files)
    repo.write({"models_gen.py": HEADER})
    git, copy = Git(repo.path), tmp_path / "copy"
    outputs = generated.find(git, discovery.discover(git, []), [])

    def is_stale(path, text):
        repo.write({copy / path: text})
        return bool(generated.stale(outputs, {path}, repo.path, copy))

    edited = {p for p in {*files, *sources} if is_stale(p, f"{files.get(p, '')}\n\n ")}
    assert edited == {"api/schema.json", *sources}
    for path in (path for path, text in files.items() if "api" in text):  # the recipe itself
        assert is_stale(path, files[path].replace("api", "elsewhere"))
    found = [each.removeprefix("cd ./ && ") for each in outputs[0].origin.commands]
    assert found == ([command] if command else [])


@pytest.mark.slow_after_first
@pytest.mark.parametrize("mode", ["overlays", "no-mounts"], indirect=True)
def test_the_projects_own_command_makes_it_again(mission, repo, mode):
    rule = "generate:\n\t(echo '# Generated'; cat schema.json) > models.py\n"
    repo.commit({".gitignore": "models.py", "schema.json": "true", "Makefile": rule})
    repo.write({"models.py": f"{HEADER}true"})
    broken, good = "echo false > schema.json", "echo : > schema.json"
    assert sends_back_then_accepts(mission, "sh models.py", broken, good)


def test_the_worker_and_the_owner_are_told_of_one_that_nothing_makes(mission, repo, tmp_path):
    repo.commit({".gitignore": "models.py", "schema.json": "true"})
    repo.write({"models.py": f"{HEADER}true"})
    command = f"cat >> {tmp_path / 'told'}; echo : > schema.json; echo ok"
    words = ("--set", "in_place=false", "--check", "sh models.py", "--command", command)

    failed = mission.json("run", "Change it", *words, "--set", "max_failures=2", status=1)

    for text in ((tmp_path / "told").read_text(), mission("why", failed["id"]).stdout):
        text = " ".join(text.split())
        assert "models.py was left out: it may be made from schema.json" in text
        assert "a `setup` command that generates it" in text
    mission("run", "Change it", *words, "--set", "setup=cp schema.json models.py")
    repo.commit({".worktreeinclude": "models.py"})
    assert accepts(mission, "sh models.py", "echo : > schema.json")


@pytest.mark.parametrize("is_committed", [True, False])
def test_one_that_does_not_match_the_starting_commit_stops_the_trial(mission, repo, is_committed):
    repo.commit({".gitignore": "a_pb2.py", "a.proto": "false"})
    repo.write({} if is_committed else {"a.proto": "true"})
    repo.write({"a_pb2.py": "true"})
    if is_committed:
        os.utime(repo.path / "a_pb2.py", (1, 1))
    words = ("--check", "sh a_pb2.py", "--command", "touch new; echo ok")
    said = " ".join(mission("run", "Go", *CONFINED, *words, status=None).stderr.split())
    assert "can't start" in said
    assert ("older than a.proto" if is_committed else "a.proto, which differs") in said


@pytest.mark.slow_after_first
@pytest.mark.parametrize("mode", ["overlays", "no-mounts"], indirect=True)
def test_code_that_was_generated_into_node_modules_follows_its_schema(
    mission, repo, mode, tmp_path
):
    client = "node_modules/.prisma/client/index.js"
    repo.commit({".gitignore": "node_modules", "package.json": "{}", "db/schema.prisma": "true"})
    repo.write({client: "true"})
    fill(repo.path / "node_modules/other")
    generate = f"grep -q : $5 && mkdir -p {os.path.dirname(client)} && cp $5 {client}"
    put_on_path(mission, tmp_path / "tools", "npx", generate)
    before = repo.checkout()
    broken, good = "echo invalid > db/schema.prisma", "echo : > db/schema.prisma"
    assert sends_back_then_accepts(mission, f"sh {client}", broken, good)
    assert repo.checkout() == before


def test_code_that_was_generated_into_an_environment_does_not_stand_in(mission, repo, tmp_path):
    repo.commit({"api.yaml": "1"})
    environment = Environment(tmp_path / "env")
    installed = {"orm/__init__.py": HEADER, "orm/client.py": HEADER}
    installed["orm-1.dist-info/RECORD"] = "orm/__init__.py,,"
    repo.write({environment.site / name: text for name, text in installed.items()})
    mission.environment |= environment.activated(os.environ | mission.environment)
    before, change = contents(environment.path), "echo 2 > api.yaml"
    assert not accepts(mission, "python -B -c 'import orm.client'", change)
    assert accepts(mission, "python -B -c 'import orm'", change)
    assert contents(environment.path) == before


def test_a_postinstall_script_runs_again_once_what_it_names_has_changed(mission, repo, tmp_path):
    manifest = scripts(postinstall="cp shim.js node_modules/a/index.js")
    repo.commit({".gitignore": "node_modules", "package.json": manifest, "shim.js": "true"})
    repo.write({"node_modules/a/index.js": "true", "node_modules/a/package.json": "{}"})
    put_on_path(mission, tmp_path / "tools", "npm", "cp shim.js node_modules/a/index.js")
    broken, good = "echo false > shim.js", "echo : > shim.js"
    assert sends_back_then_accepts(mission, "sh node_modules/a/index.js", broken, good)


EXPORT = "from app import models\nprint('# Generated'); print(models.CHECK)\n"


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    "rule",
    [
        "client.py:\n\tpython3 -m app.export > client.py\n",
        "client.py: schema.json\n\tpython3 -m app.export > client.py\n",
        'client.py: api.json\n\tcp api.json client.py\napi.json:\n\tsh -c "$$(cat how)" > $@\n',
    ],
    ids=["alone", "with data", "through an ignored file"],
)
def test_one_that_is_made_from_code_follows_that_code(mission, repo, rule):
    package = {"app/__init__.py": "", "app/export.py": EXPORT, "app/models.py": "CHECK = 'true'"}
    others = {"schema.json": "", "how": "python3 -m app.export", "Makefile": rule}
    repo.commit({".gitignore": "client.py\napi.json\n__pycache__", **package, **others})
    repo.write({"client.py": f"{HEADER}true"})
    broken, good = (f"echo 'CHECK = \"{word}\"' > app/models.py" for word in ("false", ":"))
    assert sends_back_then_accepts(mission, "sh client.py", broken, good)


def test_one_that_no_recorded_command_makes_does_not_outlast_the_code(mission, repo):
    code = {"models.py": "CHECK = 'true'", "app.py": "import client"}
    repo.commit({".gitignore": "client.py", **code})
    repo.write({"client.py": f"{HEADER}true"})
    os.utime(repo.path / "client.py", (1, 1))
    assert accepts(mission, "sh client.py", "echo 'print(1)' >> app.py")
    assert not accepts(mission, "sh client.py", "echo 'CHECK = \"false\"' > models.py")


@pytest.mark.parametrize(
    ("files", "output", "header", "is_stale"),
    [
        ({"a/b.go": "//go:generate stringer -type=Kind\n"}, "a/kind_string.go", HEADER, True),
        ({"a/b.go": ""}, "a/kind_string.go", HEADER, True),
        ({"a.py": "", "dump.py": "open('b.py', 'w').write(scan())"}, "b.py", HEADER, True),
        ({"a.py": "", "dump.py": ""}, "b.py", "# Generated by dump.py", True),
        ({"a.ts": ""}, "generated/b.ts", "", True),
        ({"a.ts": "import { b } from './generated/b'"}, "generated/b.ts", "", False),
        ({"a.py": "def late():\n    import b"}, "b.py", HEADER, True),
        ({"tests/a.py": ""}, "b.py", HEADER, False),
        ({"a.py": ""}, "b_pb2.py", HEADER, False),
        ({"a.py": ""}, "b.py", "# Generated from elsewhere.yaml", False),
        ({"a.py": ""}, "_version.py", HEADER, False),
        ({"a.py": ""}, "about.py", "# file generated by setuptools_scm", False),
        ({"a.py": "", "setup.py": "open('info.py', 'w').write(now)"}, "info.py", HEADER, False),
        ({"a.c": ""}, "config.h", "/* Automatically generated by configure */", False),
        ({"a.dart": "", "b.dart": ""}, "b.g.dart", "part of 'b.dart';", False),
        ({"a/b.dart": ""}, "a/b.g.dart", "part of 'b.dart';", True),
        ({"a/b.templ": ""}, "a/b_templ.go", HEADER, True),
        ({"a/b.ts": "", "Makefile": "a.gen.ts:\n\tt https://a.example"}, "a.gen.ts", "", False),
        ({"t.c": "", "d.csv": "", "Makefile": "a.h: t d.csv\n\t./t\nt: t.c"}, "a.h", HEADER, True),
        ({"u.c": "", "d.csv": "", "Makefile": "a.h: d.csv\n\tt\nu: u.c a.h"}, "a.h", HEADER, False),
        ({"t/b.go": "", "d.csv": "", "Makefile": "a.h: d.csv\n\tgo run ./t"}, "a.h", HEADER, True),
        ({"README.md": ""}, "a_gen.py", "# Generated: see README.md", False),
    ],
)
def test_which_edits_that_are_not_of_data_count(repo, tmp_path, files, output, header, is_stale):
    repo.commit({".gitignore": f"generated\n{output}", **files})
    repo.write({output: header, (copy := tmp_path / "copy") / (edited := next(iter(files))): "new"})
    git = Git(repo.path)
    outputs = generated.find(git, discovery.discover(git, []), [])
    assert output in discovery.discover(git, []).files
    assert bool(generated.stale(outputs, {edited}, repo.path, copy)) == is_stale


@pytest.mark.slow_after_first
@pytest.mark.parametrize(
    ("owners", "work", "passes"),
    [
        ({"a.proto": "true", "a_pb2.py": "true"}, "touch new", False),
        ({"a.proto": "exit 1"}, "printf 'exit 1' > a.proto; touch new", False),
        ({"a.proto": "exit 1"}, "touch new", True),
    ],
    ids=["generates it again", "makes the same edit", "only edits the source"],
)
def test_the_owner_goes_on_working_meanwhile(mission, repo, tmp_path, owners, work, passes):
    code = "false" if "a_pb2.py" in owners else "true"
    repo.commit({".gitignore": "a_pb2.py", "a.proto": code})
    repo.write({"a_pb2.py": code})
    (signals := tmp_path / "signals").mkdir()
    wait = f"touch {signals}/began; until test -e {signals}/go; do sleep 0.02; done"
    words = ("--allow", f"edit:{signals}", "--set", "max_failures=1", "--check", "sh a_pb2.py")
    id = mission.detach("Go", *CONFINED, *words, "--command", f"{wait}; {work}; echo ok")
    eventually((signals / "began").exists)
    repo.write(owners)
    (signals / "go").touch()
    mission("wait", id, status=0 if passes else 1)


def test_a_package_that_was_installed_as_an_egg_is_not_the_projects_output(repo, tmp_path):
    repo.commit({"api.yaml": "1"})
    site, git = tmp_path / "site", Git(repo.path)
    installed = {"a-1.dist-info/RECORD": "a.py,,", "b-1.egg-info/top_level.txt": "b\n"}
    repo.write({site / name: text for name, text in {**installed, "b/c.py": HEADER}.items()})
    assert not generated.find(git, discovery.discover(git, []), [site])
