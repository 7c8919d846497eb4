"""What must not land: secrets, dependency trees and changes of protected paths."""

import base64
import gzip
import io
import json
import random
import string
import zipfile

import pytest

from mission_es import Refusal
from mission_es.workspace import ignored
from tests.workspace.plays import complaints, finished, play, setbacks, split

SECRET = "tok_made_up_8c1Vq"


def made_up_key(kind="RSA ", seed=0):
    body = base64.encodebytes(random.Random(seed).randbytes(300)).decode()
    return f"-----BEGIN {kind}PRIVATE KEY-----\n{body}-----END {kind}PRIVATE KEY-----\n"


@pytest.fixture(autouse=True)
def variables(monkeypatch):
    monkeypatch.setenv("API_TOKEN", SECRET)
    monkeypatch.setenv("PEM", made_up_key())


def history(repo, id):
    return repo.git("log", "--patch", "--text", "-m", f"mission/{id}")


@pytest.mark.parametrize(
    "content",
    [
        *(made_up_key(kind) for kind in ("", "EC ", "OPENSSH ", "ENCRYPTED ")),
        json.dumps({"private_key": made_up_key()}),
        "\n".join(f'    "{line}\\n" +' for line in made_up_key().splitlines()),
        made_up_key().replace("\n", "\r\nProc-Type: 4,ENCRYPTED\r\nDEK-Info: AES,AB\r\n\r\n", 1),
        made_up_key("PGP ").replace("KEY-", "KEY BLOCK-"),
    ],
)
def test_private_keys_are_recognised(content):
    assert ignored.private_keys(content.encode())


def test_code_that_only_mentions_a_key_is_no_key():
    code = 'if line == "-----BEGIN PRIVATE KEY-----":\n    return parse(rest)\n'
    assert not ignored.private_keys((code + made_up_key().replace("PRIVATE", "PUBLIC")).encode())


async def test_secrets_go_back_by_file_and_never_by_value(repo, lfs, engine):
    repo.write({".env": 'export DB_PASSWORD="from-the-0wners-file"\n'})
    leak = """printf "\\0$API_TOKEN" > data.dat; echo "$PEM" > deploy; touch "$API_TOKEN.txt"
        mkdir assets; echo "$API_TOKEN" > assets/big.bin; echo from-the-0wners-file > notes.txt"""
    mend = 'rm -r data.dat deploy assets notes.txt "$API_TOKEN.txt"; touch clean.txt'
    outcome = await finished(engine, play(root=[leak, mend]))

    assert await setbacks(engine, outcome.id) == ["refused"]
    said = await complaints(engine, outcome.id)
    for line in (
        "data.dat holds a secret from API_TOKEN",
        "assets/big.bin holds a secret from API_TOKEN",
        "[secret].txt holds",
        "deploy holds a private key",
        "notes.txt holds a secret from DB_PASSWORD in .env",
    ):
        assert line in said
    everywhere = json.dumps(await engine.events(outcome.id)) + repo.git("log", "--all", "--patch")
    assert SECRET not in everywhere and "PRIVATE KEY" not in everywhere
    assert "clean.txt" in repo.files(f"mission/{outcome.id}")


def zipped(text):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(".env", text * 3)
    return packed.getvalue()


ENCODED = {
    "secret.yaml": b"data:\n  token: " + base64.b64encode(SECRET.encode()),
    "header.txt": b"Basic " + base64.b64encode(f"me:{SECRET}".encode()),
    "login.txt": base64.urlsafe_b64encode(f"~~~?:{SECRET}".encode()),
    "wrapped.txt": base64.encodebytes(f"{'#' * 50}{SECRET}".encode()),
    "kubeconfig": b"client-key-data: " + base64.b64encode(made_up_key(seed=7).encode()),
    "bytes.c": ", ".join(map(hex, SECRET.encode())).encode(),
    "url.txt": SECRET.replace("_", "%5F").encode(),
    "windows.txt": f"TOKEN={SECRET}".encode("utf-16"),
    "backup.gz": gzip.compress(SECRET.encode() * 3),
    "backup.zip": zipped(SECRET),
}


async def test_an_encoded_secret_goes_back_too(repo, engine, tmp_path):
    (leaks := tmp_path / "leaks").mkdir()
    for name, content in ENCODED.items():
        (leaks / name).write_bytes(content)
    (leaks / "damaged.zip").write_bytes(zipped("harmless")[:40])
    outcome = await finished(engine, play(root=[f"cp {leaks}/* .", f"rm {' '.join(ENCODED)}"]))

    said = await complaints(engine, outcome.id)
    assert [name for name in ENCODED if f"{name} holds" not in said] == []
    assert "damaged.zip" in repo.files(f"mission/{outcome.id}")


async def test_an_encoded_key_that_the_project_has_committed_is_no_leak(repo, engine):
    repo.commit({"fixture": base64.encodebytes(made_up_key(seed=7).encode()).decode()})
    outcome = await finished(engine, play(root="(echo '# a'; cat fixture) > moved; rm fixture"))

    assert await setbacks(engine, outcome.id) == []
    assert "moved" in repo.files(f"mission/{outcome.id}")


@pytest.mark.parametrize(
    "commits",
    [
        'echo "$PEM" > key; git add key; git commit -qm Add; git rm -q key; git commit -qm Remove',
        'git commit -q --allow-empty -m "Use $API_TOKEN"',
    ],
)
async def test_a_secret_in_a_workers_commits_never_joins_the_branch(repo, engine, commits):
    outcome = await finished(engine, play(root=[f"{commits}; touch work.txt", "true"]))

    assert "In the history of your commits" in await complaints(engine, outcome.id)
    assert SECRET not in (log := history(repo, outcome.id)) and "PRIVATE KEY" not in log
    assert "work.txt" in repo.files(f"mission/{outcome.id}")


async def test_a_parents_secret_reaches_neither_its_children_nor_the_branch(repo, engine):
    first = f"echo $API_TOKEN > .env; touch plan; git add .; git commit -qm Plan; {split('a')}"
    command = play(root=[first, "rm .env", "true"], a="test -e plan; test ! -e .env; touch a.txt")
    outcome = await finished(engine, command)

    assert repo.files(f"mission/{outcome.id}") - repo.files("main") == {"plan", "a.txt"}
    assert SECRET not in history(repo, outcome.id)


async def test_a_token_of_a_well_known_form_is_refused_but_a_placeholder_is_not(repo, engine):
    made_up = string.ascii_letters[:36]
    first = f"printf ghp_%s {made_up} > real; printf ghp_%s {'x' * 36} > example"
    outcome = await finished(engine, play(root=[first, "rm real"]))

    assert "real holds an access token" in await complaints(engine, outcome.id)
    assert "example" in repo.files(f"mission/{outcome.id}")


async def test_a_key_that_the_project_has_committed_may_be_moved(repo, engine):
    repo.commit({"fixture.pem": made_up_key(seed=1)})
    outcome = await finished(engine, "mv fixture.pem lib; echo ok")

    assert "lib/fixture.pem" in repo.files(f"mission/{outcome.id}")


async def test_a_dependency_tree_that_the_project_forgot_to_ignore_goes_back(repo, engine):
    install = """mkdir -p web/node_modules/a env/lib __pycache__; touch work.txt __pycache__/a.pyc
        touch web/node_modules/a/index.js env/pyvenv.cfg env/lib/b.py
        mkdir -p libs/c-1.dist-info target; touch libs/c-1.dist-info/INSTALLER target/CACHEDIR.TAG
        git add .; git commit -qm All"""
    mend = "echo node_modules >> .gitignore; rm -r env libs"
    outcome = await finished(engine, play(root=[install, mend]))

    said = await complaints(engine, outcome.id)
    assert await setbacks(engine, outcome.id) == ["refused"]
    assert all(f"{path} is a tree of installed" in said for path in ("env", "libs", "node_modules"))
    assert repo.files(f"mission/{outcome.id}") - repo.files("main") == {"work.txt"}
    assert "index.js" not in history(repo, outcome.id)


async def test_dependencies_that_the_project_commits_on_purpose_land(repo, engine):
    repo.commit({"node_modules/a/index.js": "", ".gitignore": "!fixtures/node_modules\n"})
    paths = {"node_modules/b/node_modules/c/x.js", "fixtures/node_modules/x.js", "vendor/lib.c"}
    command = "; ".join(f"mkdir -p $(dirname {path}); touch {path}" for path in paths)
    outcome = await finished(engine, f"{command}; echo ok", max_failures=1)

    assert paths < repo.files(f"mission/{outcome.id}")


async def test_no_worker_changes_a_protected_path(repo, engine):
    repo.commit({"a.lock": "a\n", "deep/b.lock": "b\n", "library.txt": "near\n"})
    edits = "mv lib/code.txt code.txt; touch lib/new; chmod +x a.lock; echo x > deep/b.lock"
    restore = "git checkout main -- lib a.lock deep; rm lib/new"
    command = play(
        root=[f"{edits}; {split('a')}", "true", restore], a="test -e lib/code.txt; rm library.txt"
    )
    outcome = await finished(engine, command, protect=["./lib/", "*.lock"])

    said = await complaints(engine, outcome.id)
    assert await setbacks(engine, outcome.id) == ["refused"]
    assert all(f"{p} is protected" in said for p in ("lib/code.txt", "lib/new", "a.lock", "b.lock"))
    changed = repo.git("log", "--format=", "--name-only", "-m", f"main..mission/{outcome.id}")
    assert set(changed.split()) == {"code.txt", "library.txt"}


async def test_protection_that_could_not_be_kept_is_refused(repo, engine):
    with pytest.raises(Refusal, match="`protect` needs a branch"):
        await engine.create("root", "Do it", command="true", protect=["lib"], in_place=True)
    with pytest.raises(Refusal, match="no path in"):
        await engine.create("root", "Do it", command="true", protect=["../elsewhere"])
