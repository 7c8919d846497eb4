from mission_es.config import dotenv


def test_every_env_file_of_the_project_is_known(tmp_path):
    known = {".env", "api/.env.local", "a/b/c/deploy/prod.env", "worker/.dev.vars"}
    for name in (*known, "api/.env.example", "node_modules/dep/.env", ".git/HEAD"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("KEY=value")
    assert dict(dotenv.files_for(tmp_path / "api")) == {name: {"KEY": "value"} for name in known}

    (tmp_path / "a/.env").touch()
    assert "a/.env" in dict(dotenv.files_for(tmp_path, search=True))
