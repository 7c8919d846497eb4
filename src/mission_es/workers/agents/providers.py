"""What an agent needs from outside its sandbox to call its model: hosts, and secret variables.

Both follow from the preset and from the owner's own configuration of the agent. Nothing that a
worker has written is read here.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mission_es.domain.access import Host, host_of
from mission_es.workspace.sandbox.variables import matches


class Provider(NamedTuple):
    """A provider's hosts and variables, each separated by spaces. Both may contain `*`."""

    hosts: str
    variables: str = ""


_GOOGLE_LOGIN = "oauth2.googleapis.com www.googleapis.com"
PROVIDERS = {
    "anthropic": Provider(
        "api.anthropic.com platform.claude.com console.anthropic.com claude.ai",
        "ANTHROPIC_* CLAUDE_*",
    ),
    "openai": Provider("api.openai.com auth.openai.com chatgpt.com", "OPENAI_* CODEX_*"),
    "google": Provider(
        f"generativelanguage.googleapis.com cloudcode-pa.googleapis.com {_GOOGLE_LOGIN}",
        "GEMINI_* GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY GOOGLE_GEMINI_*",
    ),
    "alibaba": Provider(
        "chat.qwen.ai portal.qwen.ai dashscope.aliyuncs.com *.dashscope.aliyuncs.com "
        "dashscope-intl.aliyuncs.com dashscope-us.aliyuncs.com",
        "DASHSCOPE_* QWEN_* BAILIAN_*",
    ),
    "amazon-bedrock": Provider(
        "bedrock-runtime.{region}.amazonaws.com bedrock.{region}.amazonaws.com "
        "sts.{region}.amazonaws.com",
        "AWS_*",
    ),
    "google-vertex": Provider(
        f"aiplatform.googleapis.com {{region}}-aiplatform.googleapis.com {_GOOGLE_LOGIN}",
        "GOOGLE_* ANTHROPIC_VERTEX_*",
    ),
    "azure": Provider("{resource}.openai.azure.com {resource}.services.ai.azure.com", "AZURE_*"),
    "opencode": Provider("opencode.ai *.opencode.ai models.dev", "OPENCODE_*"),
    "github-copilot": Provider("*.githubcopilot.com api.github.com"),
    "openrouter": Provider("openrouter.ai", "OPENROUTER_*"),
    "deepseek": Provider("api.deepseek.com", "DEEPSEEK_*"),
    "groq": Provider("api.groq.com", "GROQ_*"),
    "mistral": Provider("api.mistral.ai", "MISTRAL_*"),
    "xai": Provider("api.x.ai", "XAI_*"),
    "cerebras": Provider("api.cerebras.ai", "CEREBRAS_*"),
    "togetherai": Provider("api.together.xyz", "TOGETHER_*"),
    "fireworks-ai": Provider("api.fireworks.ai", "FIREWORKS_*"),
    "moonshotai": Provider("api.moonshot.ai", "MOONSHOT_*"),
    "minimax": Provider("api.minimax.io", "MINIMAX_*"),
    "zai": Provider("api.z.ai", "ZHIPU_*"),
}
"""The known model providers, by the names that OpenCode gives them."""
_SWITCHES = {
    "CLAUDE_CODE_USE_BEDROCK": "amazon-bedrock",
    "CLAUDE_CODE_USE_VERTEX": "google-vertex",
    "CLAUDE_CODE_USE_FOUNDRY": "azure",
    "GOOGLE_GENAI_USE_VERTEXAI": "google-vertex",
}
_PLACEHOLDERS = {
    "region": ("AWS_REGION", "CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION", "GOOGLE_VERTEX_LOCATION"),
    "resource": ("ANTHROPIC_FOUNDRY_RESOURCE", "AZURE_RESOURCE_NAME"),
}
_CLOUDS = ("amazon-bedrock", "google-vertex", "azure")
"""A key of one of these gives access to a whole cloud account. So an agent gets it only if its
configuration names the provider, and not merely because the key is in the environment.
"""
_BASE_URL = re.compile(r"""(?:base_?url|endpoint)["']?\s*[:=]\s*["']?(https?://[^\s"']+)""", re.I)
_NAMED_VARIABLE = re.compile(
    r"""(?:env_?key["']?\s*[:=]\s*["']|"(?:api_?key|auth_?token)"\s*:\s*"(?:\{env:|\$\{?))(\w+)""",
    re.I,
)
"""Finds the variables that a configuration names as a provider's key, but not an MCP server's."""
_CHOSEN_MODEL = re.compile(r"""model"\s*:\s*"([\w-]+)/""")


class ProviderAccess(NamedTuple):
    hosts: list[Host]
    configured_hosts: list[Host]
    """Base URLs, which may be on the owner's own network."""
    variables: list[str]


def access(
    own: Iterable[str],
    chooses: bool,
    variables: Mapping[str, str],
    settings: str,
    model: str | None,
) -> ProviderAccess:
    """`own` are the preset's providers, and `settings` is the text of its configuration files.

    An agent that `chooses` among all providers gets that of its model, or if no model is named,
    each one for which the owner has a key.
    """
    names = list(own)
    patterns = [word for name in names for word in PROVIDERS[name].variables.split()]
    # Some agents take their whole configuration from a variable.
    settings += "".join(f"\n{n}={v}" for n, v in variables.items() if matches(n, patterns))
    names += [name for switch, name in _SWITCHES.items() if _is_on(switch, settings)]
    if chooses:
        names += _chosen(variables, settings, model)
    providers = [PROVIDERS[name] for name in dict.fromkeys(names)]
    patterns = [word for provider in providers for word in provider.variables.split()]
    patterns += _NAMED_VARIABLE.findall(settings)
    theirs = {name: value for name, value in variables.items() if matches(name, patterns)}
    settings += "".join(f"\n{name}={value}" for name, value in theirs.items())
    urls = [*_BASE_URL.findall(settings), *(v for v in theirs.values() if v.startswith("http"))]
    words = [word for provider in providers for word in provider.hosts.split()]
    hosts = [filled for word in words for filled in _filled(word, variables, settings)]
    return ProviderAccess(_hosts(hosts), _hosts(urls), patterns)


def _is_on(switch: str, settings: str) -> bool:
    return bool(re.search(rf"""{switch}"?\s*[:=]\s*"?(1|true)\b""", settings, re.IGNORECASE))


def _chosen(variables: Mapping[str, str], settings: str, model: str | None) -> list[str]:
    named = [*_CHOSEN_MODEL.findall(settings), *([model.partition("/")[0]] if model else [])]
    if named:
        return [name for name in PROVIDERS if any(each.startswith(name) for each in named)]
    return [
        name
        for name, provider in PROVIDERS.items()
        if f'"{name}' in settings
        or (name not in _CLOUDS and any(matches(n, provider.variables.split()) for n in variables))
    ]


def _filled(host: str, variables: Mapping[str, str], settings: str) -> list[str]:
    """A cloud's host names hold a region or a resource, which the owner has set somewhere."""
    placeholder = re.search(r"\{(\w+)\}", host)
    if placeholder is None:
        return [host]
    names = _PLACEHOLDERS[placeholder[1]]
    in_files = re.findall(rf'"(?:{"|".join(names)}|region)"\s*:\s*"([\w-]+)"', settings)
    values = [*filter(None, map(variables.get, names)), *in_files]
    default = ["us-east-1"] if placeholder[1] == "region" and "amazonaws" in host else []
    return [host.replace(placeholder[0], value) for value in values or default]


def _hosts(addresses: Iterable[str]) -> list[Host]:
    return list(dict.fromkeys(filter(None, map(host_of, addresses))))
