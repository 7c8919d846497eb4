"""No check passes on a generated file of the owner's that the commit would not yield."""

import json
import os

import pytest

from mission_es.workspace.dependencies import discovery, generated
from mission_es.workspace.git import Git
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
