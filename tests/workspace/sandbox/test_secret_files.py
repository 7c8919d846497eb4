"""The owner's secrets in a directory where a confined worker works in place."""

import json

import pytest

from mission_es.workspace.sandbox import secret_files
from tests.support.cli import eventually
from tests.support.sandbox import as_ordinary_user, machine

TOKEN = "API_TOKEN=hunter2-0f9a8b7c6d5e\n"
KEY = "-----BEGIN {0}-----\n{1}\n-----END {0}-----\n".format("PRIVATE KEY", "Ab1x" * 16)
RANDOM = "Zx81kq0Pw7Lm2Rt5"
SECRETS = {
    ".env": TOKEN,
    "web/.env.local": TOKEN,
    ".envrc": f"export {TOKEN}",
    "certs/server.pem": KEY,
    "deploy_ed25519": KEY,
    "config/master.key": "0f9a8b7c6d5e4f3a2b1c\n",
    ".aws/credentials": "[default]\naws_secret_access_key = invented\n",
    ".npmrc": "//index.invalid:4873/:_authToken=invented\n",
    "pip.conf": f"[global]\nindex-url = https://me:{RANDOM}@index.invalid/simple\n",
    "client_secret.json": '{"client_secret": "invented-1"}',
    "db_password.txt": "hunter22\n",
    "release.jks": "\0\1",
    "other/.env": TOKEN,
    "secrets/database": "correcthorse\n",
    "secrets/prod.yaml": "db_password: invented # rotate\r\n",
    "api_key.txt": RANDOM,
    "shop-4f2a9c1b7d3e.json": json.dumps({"private_key": KEY}),
    "terraform.tfvars": 'db_password = "hunter22!"\n',
    "kubeconfig": f"users:\n- user:\n    token: {RANDOM}\n",
    ".streamlit/secrets.toml": f'OPENAI = "{RANDOM}"\n',
    "secrets.properties": "db.password=hunter22\n",
    "secrets.py": f'WEATHER = "{RANDOM}"\n',
    "credentials.json.bak": '{"client_secret":"invented-1"}',
    "credentials.csv": f"User,Key\nme,AKIA{RANDOM.upper()}\n",
    ".docker/config.json": json.dumps({"auths": {"index.invalid": {"auth": RANDOM}}}),
    ".ssh/work": KEY,
    ".env.database": "DB_PASS=correcthorse\n",
    "local_settings.py": 'SECRET_KEY = "invented-7!"\n',
}
HARMLESS = {
    ".env.ports": "PORT=1\n",
    ".env.example": TOKEN,
    "certs/ca.pem": KEY.replace("PRIVATE KEY", "CERTIFICATE"),
    "deploy_ed25519.pub": "ssh-ed25519 AAAA\n",
    "web/.npmrc": "fund=false\n",
    "test_password.py": 'password = "hunter22!"\n',
    "passwords.md": "A password: what a user types.\n",
    "web/node_modules/tls/test.key": KEY,
    "other/.git/HEAD": "",
    "locales/password.json": '{\n"password": "Password",\n"new_password": "Passwort"}',
    "locales/credentials.json": '{\n"password": "Password"}',
    "password_reset.txt": "Reset your password: {{ url }}\n",
    "chart/secret.yaml": "password: {{ .Values.password }}\nurl: db://{{.user}}:{{.pass}}@db\n",
    "external-secret.yaml": "secretStoreRef:\n  name: vault\nsecretKey: password\n",
    "openapi/credentials.yaml": "password:\n  type: string\n",
    "design-tokens.json": '{"tokens":{"red":"#ff0000"}}',
    "tokenizer_config.json": '{\n"eos_token": "<|end_1|>"}',
    "secret-scan.yml": "GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}\n",
    "bin/reset-password": 'password="$1"\n',
    "ci/.npmrc": "init-author-name=Somebody\n//index.invalid/:_authToken=${NPM_TOKEN}\n",
    "credentials.example.json": '{"password": "change-me"}',
    "auth/credentials.py": '# As in db://me:pw@host\nTOKEN = "access_token"\ntoken = self.oauth2\n',
}
CONFINED = ("--in-place", "--set", "sandbox=true", "--command")


def write(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)


@pytest.fixture
def top(mission, tmp_path):
    mission.wrapper, mission.directory = as_ordinary_user(), tmp_path / "plain"
    write(mission.directory, {"web/.env": TOKEN})
    return mission.directory


def test_they_are_told_by_name_and_content(tmp_path):
    write(tmp_path, SECRETS | HARMLESS)
    assert secret_files.find(tmp_path, {}) == sorted(tmp_path / name for name in SECRETS)


def test_what_git_tracks_is_no_secret(repo):
    repo.commit({"tests/server.key": KEY})
    repo.write({"own.key": KEY})
    assert secret_files.find(repo.path, {}) == [repo.path / "own.key"]


def test_nor_is_what_a_checkout_within_the_directory_tracks(repo):
    repo.commit({"tests/server.key": KEY})
    repo.write({"own.key": KEY})
    assert secret_files.find(repo.path.parent, {}) == [repo.path / "own.key"]


@pytest.mark.parametrize("mode", ["overlays", "no-mounts"])
def test_in_a_subdirectory_those_of_the_whole_repository_are_hidden(mission, repo, tmp_path, mode):
    repo.commit({".gitignore": "local/\n"})
    repo.write({".env": TOKEN, "local/server.key": KEY, "api/.env": TOKEN})
    mission.environment |= machine(mode, tmp_path)
    mission.directory = repo.path / "lib"
    command = "cd ..; grep -ls . .env local/server.key api/.env .gitignore; :"

    ran = mission("run", "Go", "--allow", "read:../api", *CONFINED, command)
    assert ran.stdout.split() == ["api/.env", ".gitignore"]


def test_they_are_out_of_reach_until_they_are_allowed(mission, top):
    write(top, {"server.key": KEY, ".env.ports": "PORT=1\n"})
    command = "grep -ls . .env.ports server.key web/.env; rm -f server.key; touch web/new"

    assert mission("run", "Go", *CONFINED, command).stdout.split() == [".env.ports"]
    allowed = mission("run", "Go", "--allow", "read:web", *CONFINED, command)
    assert allowed.stdout.split() == [".env.ports", "web/.env"]
    assert (top / "server.key").read_text() == KEY


def test_a_workers_own_key_stays_readable_and_a_moved_secret_hidden(mission, top):
    write(top, {"secrets/database": RANDOM})
    command = f"mv web site; mv secrets old; mkdir web; echo '{TOKEN}' | tee own.env > web/.env"
    command += "; echo ok"
    check = "grep -q TOKEN own.env && test -e site/.env && ! grep -qs . site/.env old/database"
    assert mission("run", "Go", "--check", check, *CONFINED, command).stdout == "ok\n"


def test_between_rounds_a_new_one_is_the_owners(tmp_path, monkeypatch):
    monkeypatch.setattr(secret_files, "SEARCH_EVERY_S", 0)
    top, record = tmp_path / "plain", tmp_path / "record"
    write(top, {"first.key": KEY})
    before = secret_files.SecretFiles({}, record)
    before.known(top)
    with before.worker_running():
        write(top, {"workers.key": KEY})
        assert before.known(top) == [top / "first.key"]
    added = top / "added.key"
    eventually(lambda: added.write_text(KEY) and added.stat().st_ctime > record.stat().st_mtime)

    restarted = secret_files.SecretFiles({}, record)
    assert restarted.known(top) == [added, top / "first.key"]


def test_an_issued_token_that_the_owner_adds_is_hidden_during_the_round(mission, top):
    command = (
        "touch started; until test -e .env && ! test -f .env; do sleep 0.02; done; "
        "cat .env; echo tried"
    )
    id = mission.detach("Go", "--check", "! grep -q . .env", *CONFINED, command)
    eventually((top / "started").exists)
    write(top, {".env": f"MODEL_KEY=sk-proj-{RANDOM * 3}\n"})

    assert mission("wait", id).stdout == "tried\n"


def test_a_remotes_login_is_hidden_and_git_still_works(mission, repo):
    repo.git("remote", "add", "origin", "https://me:hunter22@git.invalid/shop.git")
    command = "git log -1 --format=%s; grep hunter .git/config; :"
    assert mission("run", "Go", *CONFINED, command).stdout == "By the user\n"


def test_one_that_the_owner_saves_is_hidden_again(mission, top):
    command = (
        "touch started; until test -e saved && ! test -f web/.env; do sleep 0.02; done; "
        "cat web/.env; echo tried"
    )
    id = mission.detach("Go", *CONFINED, command)
    eventually((top / "started").exists)
    write(top, {"draft": TOKEN * 2})
    (top / "draft").replace(top / "web/.env")
    (top / "saved").touch()

    assert mission("wait", id).stdout == "tried\n"
    assert (top / "web/.env").read_text() == TOKEN * 2


def test_without_mounts_the_mission_is_refused_with_the_fix(mission, top, tmp_path):
    mission.environment |= machine("no-mounts", tmp_path)
    words = ("run", "Go", *CONFINED, "grep -c TOKEN web/.env")

    assert "pass --allow read:web/.env." in mission(*words, status=2).stderr
    assert mission(*words, "--allow", "read:web/.env").stdout == "1\n"
