"""What a check uses in the owner's checkout is there in a copy too."""

import base64
import hashlib
import json
import os
from pathlib import Path

import pytest

from mission_es.workspace.dependencies import discovery, python
from mission_es.workspace.git import Git
from mission_es.workspace.sandbox import toolchains
from tests.support.packages import Environment, fill
from tests.workspace.dependencies.missions import accepts, put_on_path
from tests.workspace.repository import Repository


def test_the_environment_of_a_package_in_a_subdirectory_is_found(tmp_path):
    package = tmp_path / "project/backend"
    digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(package)).digest()).decode()[:8]
    poetry = tmp_path / f".cache/pypoetry/virtualenvs/backend-{digest}-py3.12"
    pipenv, other = tmp_path / "envs/backend-1", tmp_path / "envs/other-1"
    for each, project in ((poetry, ""), (pipenv, package), (other, tmp_path)):
        (each / "conda-meta").mkdir(parents=True)
        (each / ".project").write_text(str(project))
    variables = {"HOME": str(tmp_path), "WORKON_HOME": str(tmp_path / "envs"), "PATH": "/nowhere"}
    assert python.active_environments(package.parent, [package], variables) == [poetry, pipenv]


def test_generated_code_is_judged_by_its_text_and_not_its_name(repo):
    wanted = {
        "generated/reset_password_request.py": "fields = {'password': 'Optional[str]'}",
        "generated/id_token.py": "routes = {'token': '/oauth2/token'}",
        "generated/credentials.ts": "export interface Credentials {}",
        "generated/secrets/api.py": "",
    }
    unwanted = {
        "generated/secrets.ts": "export const maps = 'plainword'",
        "generated/db_password.py": "password = 'hunter22'",
        "generated/credentials.json": "{}",
        "passwords.py": "",
    }
    repo.commit({".gitignore": "generated\npasswords.py"})
    repo.write(wanted | unwanted)
    assert set(discovery.discover(Git(repo.path), []).files) == set(wanted)


def test_a_submodule_has_its_own_dependencies(mission, repo, tmp_path):
    library = Repository(tmp_path / "library")
    library.commit({".gitignore": "node_modules\n_version.py\ndata\n.env"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "sub")
    repo.commit({".worktreeinclude": "sub/data\n"})
    repo.write({"sub/_version.py": "", "sub/data/a": "", "sub/.env": ""})
    fill(repo.path / "sub/node_modules")
    check = "cd sub && cat node_modules/1.txt _version.py data/a && ! test -e .env"
    assert accepts(mission, check, "touch new")


@pytest.mark.slow_after_first
@pytest.mark.parametrize("mode", ["overlays", "no-mounts"], indirect=True)
def test_a_package_that_is_moved_keeps_its_dependencies(mission, repo, mode):
    repo.commit({".gitignore": "node_modules", "front/package.json": '{"name": "a"}'})
    fill(repo.path / "front/node_modules")
    assert accepts(mission, "cat */node_modules/1.txt", "git mv front web")


def test_a_new_package_gets_its_dependencies(mission, repo, tmp_path):
    put_on_path(mission, tmp_path / "tools", "npm", "mkdir node_modules")
    add = """mkdir web; echo '{"dependencies": {"a": "1"}}' > web/package.json"""
    assert accepts(mission, "! test -e web || test -e web/node_modules", add)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("mode", ["overlays", "no-mounts"], indirect=True)
def test_toolchains_are_found_by_their_variables(mission, repo, mode, tmp_path):
    places = {name: tmp_path / name.lower() for name in ("RUSTUP_HOME", "CARGO_HOME")}
    for name in ("rustup_home/toolchains", "cargo_home/registry"):
        fill(tmp_path / name)
    (login := places["CARGO_HOME"] / "credentials.toml").write_text("token = 'made-up'")
    mission.environment |= {name: str(place) for name, place in places.items()}
    check = 'cat "$RUSTUP_HOME/toolchains/1.txt" "$CARGO_HOME/registry/1.txt"'
    check += f' && touch "$CARGO_HOME/lock" && ! cat {login} && ! cat "$CARGO_HOME/{login.name}"'
    assert accepts(mission, check, "touch new")
    assert not (places["CARGO_HOME"] / "lock").exists()


def test_the_source_gets_the_extension_modules_of_the_install_that_it_replaces(
    mission, repo, tmp_path
):
    repo.commit({"pyproject.toml": '[project]\nname = "q"', "src/q/__init__.py": "", "src/c.c": ""})
    environment = Environment(tmp_path / "env")
    installed = {"q/__init__.py": "", "q/_c.abi3.so": "", "q-1.dist-info/RECORD": "q/__init__.py,,"}
    repo.write({environment.site / name: text for name, text in installed.items()})
    mission.environment |= environment.activated(os.environ | mission.environment)
    assert accepts(mission, "test -e src/q/_c.abi3.so", "touch new")
    assert "src/q/_c.abi3.so" not in repo.git("log", "--all", "--name-only")


def test_the_environments_of_hatch_and_pdm_are_found(tmp_path):
    project, data = Path("/home/me/app"), tmp_path / ".local/share"
    sha256, md5 = (
        base64.urlsafe_b64encode(hashlib.new(name, bytes(project)).digest()).decode()[:8]
        for name in ("sha256", "md5")
    )
    own = [data / f"hatch/env/virtual/app/{sha256}/test", data / f"pdm/venvs/app-{md5}-3.12"]
    for each in (*own, data / "hatch/env/virtual/app/12345678/test"):
        (each / "conda-meta").mkdir(parents=True)
    general = Environment(tmp_path / "general").path
    variables = {"HOME": str(tmp_path), "PATH": str(general / "bin")}
    assert python.active_environments(project, [], variables) == [*own, general]


def test_a_check_that_runs_tox_gets_its_environments(mission, repo, tmp_path):
    repo.commit({".gitignore": ".tox"})
    fill(Environment(repo.path / ".tox/py").site)
    put_on_path(mission, tmp_path / "tools", "tox", "cat .tox/py/lib/*/site-packages/1.txt")
    assert accepts(mission, "tox -e py", "touch new")


def test_what_pythonpath_names_can_be_imported_and_no_more_of_it_read(mission, repo, tmp_path):
    other = tmp_path / "other"
    repo.write({other / name: "" for name in ("a.py", "space/b/__init__.py", ".env")})
    mission.environment["PYTHONPATH"] = str(other)
    check = f"python3 -c 'import a, space.b' && ! test -e {other}/.env"
    assert accepts(mission, check, "touch new")


def test_an_editable_install_follows_a_move_into_src(mission, repo, tmp_path):
    files = {"pyproject.toml": '[project]\nname = "q"', "q/__init__.py": ""}
    repo.commit({".gitignore": "__pycache__", **files})
    environment = Environment(tmp_path / "env")
    origin = json.dumps({"url": repo.path.as_uri(), "dir_info": {"editable": True}})
    repo.write({environment.site / "q-1.dist-info/direct_url.json": origin})
    (environment.site / "q.pth").write_text(str(repo.path), "utf-8")
    mission.environment |= environment.activated(os.environ | mission.environment)
    assert accepts(mission, "python -I -c 'import q'", "mkdir src; git mv q src")


def test_a_check_can_read_the_address_of_a_remote_and_not_push_there(mission, repo, tmp_path):
    repo.git("remote", "add", "origin", "https://me:made-up@example.invalid/a.git?key=made-up")
    repo.git("init", "--quiet", "--bare", near := tmp_path / "near.git")
    repo.git("remote", "add", "near", near)
    check = "test $(git remote get-url origin) = https://example.invalid/a.git"
    command = "! git push near HEAD:refs/heads/a && touch new"
    assert accepts(mission, check, command, "--set", "sandbox=false")


def test_what_a_build_or_a_test_run_leaves_does_not_send_the_work_back(mission, repo):
    repo.commit({".gitignore": "*.d.ts\n*.map\ncoverage\nmodels.py"})
    command = """printf 'export {}\\n//# sourceMappingURL=a.d.ts.map' > a.d.ts; echo {} > a.d.ts.map
        mkdir -p coverage/lcov-report; touch coverage/lcov.info coverage/lcov-report/index.html
        echo '# Generated by a tool.' > models.py; touch new"""
    assert accepts(mission, "true", command)


@pytest.mark.slow_after_first
@pytest.mark.parametrize("in_place", [False, True])
def test_pnpm_is_led_to_the_store_that_its_modules_came_from(mission, repo, tmp_path, in_place):
    store = tmp_path / "elsewhere/v10"
    repo.commit({".gitignore": "node_modules", "web/package.json": "{}"})
    repo.write({"web/node_modules/.modules.yaml": f"storeDir: {store}\n", store / "files/old": ""})
    command = 'cd "$pnpm_config_store_dir/v10/files" && touch new && ls'
    words = ("--set", "sandbox=true", "--set", f"in_place={in_place}", "--command", command)

    assert mission("run", "Go", *words).stdout.split() == ["new", "old"]
    assert not (store / "files/new").exists()


def test_a_record_that_names_no_store_opens_nothing(repo, tmp_path):
    (tmp_path / "v10").symlink_to(tmp_path / "private")
    repo.write({tmp_path / "private/files/key": ""})
    repo.write({"node_modules/.modules.yaml": f'  "storeDir": "{tmp_path}/v10",\n'})
    assert toolchains.pnpm_store([repo.path]) is None


def test_gos_vendor_directory_can_be_removed_to_be_made_anew(mission, repo):
    repo.commit({".gitignore": "vendor"})
    repo.write({"vendor/modules.txt": ""})
    fill(repo.path / "vendor")
    assert accepts(mission, "test -e vendor/1.txt", "rm -r vendor && touch new")
