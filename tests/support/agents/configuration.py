"""The settings that point each agent at a scripted model."""

import json

KEY = "invented-key-for-tests"


def configure(name, home, url):
    """Write the agent's files under `home`, and return its environment, with telemetry off."""
    return {
        "HOME": str(home),
        "NO_BROWSER": "1",
        "DO_NOT_TRACK": "1",
        "HTTP_PROXY": url,
        "HTTPS_PROXY": url,
        "NO_PROXY": "127.0.0.1,localhost",
        "METADATA_SERVER_DETECTION": "none",
        "AWS_EC2_METADATA_DISABLED": "true",
        **_SET_UPS[name](home, url),
    }


def _opencode(home, url):
    model = {
        "tool_call": True,
        "limit": {"context": 128000, "output": 4096},
        "cost": {"input": 3, "output": 15},
    }
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "{env:MOCK_KEY}"},
        "models": {"m": model, "other": model},
    }
    config = {
        "model": "mock/m",
        "small_model": "mock/m",
        "enabled_providers": ["mock"],
        "autoupdate": False,
        "share": "disabled",
        "provider": {"mock": provider},
    }
    return {
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "MOCK_KEY": KEY,
    }


def _claude(home, url):
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    }


def _codex(home, url):
    _write(
        home / ".codex" / "config.toml",
        f"""
        model = "mock"
        model_provider = "mock"
        check_for_update_on_startup = false
        analytics.enabled = false
        features = {{ plugins = false, apps = false }}

        [model_providers.mock]
        name = "mock"
        base_url = "{url}/v1"
        wire_api = "responses"
        env_key = "MOCK_KEY"
        """,
    )
    return {"MOCK_KEY": KEY}


def _gemini(home, url):
    _write(home / ".gemini" / "settings.json", _quiet_settings("gemini-api-key"))
    return {
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": KEY,
        "GEMINI_MODEL": "gemini-2.5-flash",
    }


def _qwen(home, url):
    _write(home / ".qwen" / "settings.json", _quiet_settings("openai"))
    return {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": KEY,
        "OPENAI_MODEL": "mock",
    }


def _quiet_settings(login):
    return json.dumps(
        {
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": login}},
        }
    )


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


_SET_UPS = {
    "opencode": _opencode,
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "qwen": _qwen,
}
