import pytest

from mission_es.workspace.secret_patterns import holds_secret, is_secret, without_logins


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("PATH", "/code/hf_finetune_llama3_experiments/.venv/bin:/usr/bin", False),
        ("VIRTUAL_ENV", "/envs/pypi-server-Ab3dEfGh-py3.11", False),
        ("TOKENIZERS_PARALLELISM", "false", False),
        ("COMMIT", "0123456789abcdef0123456789abcdef01234567", False),
        ("SENTRY_DSN", "https://example.invalid/1", True),
        ("INDEX", "https://me:pw@index.invalid/simple", True),
        ("HUB", "hf_0123456789abcdefghij", True),
        ("API_KEY", "/starts/with/a/slash", True),
    ],
)
def test_which_variables_are_secrets(name, value, secret):
    assert is_secret(name, value) is secret


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("SECRET_KEY = 'django-insecure-a$b(c1'", True),
        ('#define WIFI_PASSWORD "hunter22"', True),
        ('"apiKey": "abc123def"', True),
        ('"apiKey": "${MY_KEY}"', False),
        ('ACCESS_TOKEN = "access_token"', False),
        ("token = request.token", False),
    ],
)
def test_which_texts_hold_a_secret(text, secret):
    assert holds_secret(text) is secret


@pytest.mark.parametrize(
    "login",
    [
        "//index.invalid/:_authToken=ya29.word",
        'token = "Bearer word"',
        '  npmAuthIdent: "me:word"',
        "index-url = https://me:word@index.invalid/simple",
        "<servers><server>\n<password>word</password>\n</server></servers>",
    ],
)
def test_a_package_managers_settings_lose_their_logins(login):
    kept = without_logins(f"registry=https://index.invalid/\n{login}\nfund=false\n")
    assert kept.split() == ["registry=https://index.invalid/", "fund=false"]
