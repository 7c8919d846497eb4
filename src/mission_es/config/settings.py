"""Settings. Flags and keywords override the environment, which overrides `mission.toml`."""

import difflib
import json
import math
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
)

from mission_es.domain import access, quantities
from mission_es.domain.refusal import Refusal
from mission_es.domain.values import Budget, CapacityConfig, Limits, Permissions

FILE = "mission.toml"
MAX_FILE_BYTES = 1024**2
PREFIX = "MISSION_"
DEFAULT_MAX_COST = 25.0
TOKENS_PER_DOLLAR = 1_000_000
SECRET_VARIABLES = frozenset(
    PREFIX + name for name in ("DATABASE_URL", "NOTIFY", "WEBHOOK_SECRET", "OWNER_TOKEN", "SERVER")
)
"""Never passed on to a worker."""
# tomllib takes quadratic time and memory over the parts of a dotted key.
_DEEP_KEY = re.compile(r"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){32}""")


def _reject_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


def _words(value: object) -> object:
    """A list given as one text: in JSON, or split at spaces, since URLs may hold commas."""
    plain = isinstance(value, str) and not value.lstrip().startswith("[")
    return str(value).split() if plain else _entries(value)


def _entries(value: object) -> object:
    """A list that was given as one text: in JSON, or with commas between its entries."""
    if not isinstance(value, str):
        return value
    if not value.lstrip().startswith("["):
        return [entry.strip() for entry in value.split(",") if entry.strip()]
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        raise ValueError('it must be like a,b or like ["a", "b"]') from None


def _allow_entry(entry: str) -> str:
    for address in access.targets([entry], "fetch"):
        if access.host_of(address) is None:
            raise ValueError(f"{entry!r:.80} must name a host or a URL, like fetch:example.com")
    return entry


def _origin(url: str) -> str:
    """Normalise a URL to the form of a browser's `Origin` header: lower case, no default port."""
    if not (found := re.fullmatch(r"(https?)://([\w.-]+|\[[\w:]+\])(:\d+)?/?", url.lower())):
        raise ValueError("it must be like https://missions.example.com, with no path")
    usual = {"http": ":80", "https": ":443"}[found[1]]
    return found[0].removesuffix("/").removesuffix(usual)


def _url(url: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\w:]+\])(:\d+)?(/[!-~]*)?", url):
        raise ValueError("it must be like https://host or http://host:port")
    return url


def _token(token: str) -> str:
    if not re.fullmatch("[!-~]+", token):
        raise ValueError("it must be a token as `mission owners add` printed it")
    return token


Url = Annotated[str, AfterValidator(_url)]


def _ray_address(address: str) -> str:
    found = re.fullmatch(r"auto|(?:[\w.-]+|\[[\w:]+\]):(\d{1,5})", address)
    if not found or not 0 < int(found[1] or 1) < 65_536:
        raise ValueError("it must be auto, or the head's address like 10.0.0.5:6379")
    return address


def _directory(path: Path) -> Path:
    expanded = os.path.expanduser(path)
    if expanded.startswith("~") or "\0" in expanded:
        raise ValueError("it must be a path, and any ~ in it a known user's home")
    return Path(expanded).absolute()


Origin = Annotated[str, AfterValidator(_origin)]
Seconds = Annotated[float, BeforeValidator(quantities.seconds)]
Window = Annotated[Seconds, Field(gt=0)]
Size = Annotated[int, BeforeValidator(quantities.size)]
Count = Annotated[int, BeforeValidator(_reject_boolean), Field(ge=1)]
Amount = Annotated[float, BeforeValidator(_reject_boolean), Field(gt=0)]
NoLimit = Literal["none"]
Words = Annotated[tuple[str, ...], BeforeValidator(_words)]
Entries = Annotated[tuple[str, ...], BeforeValidator(_entries)]
AllowList = Annotated[
    tuple[Annotated[str, AfterValidator(_allow_entry)], ...], BeforeValidator(_entries)
]
Directory = Annotated[Path, AfterValidator(_directory)]

_DEFAULT = Limits.model_fields
_NO_BUDGET = Budget()


def _limit(name: str) -> Any:
    """The default of a limit, from `Limits` in the domain. Durations are converted to seconds."""
    return _DEFAULT[name].default if name in _DEFAULT else _DEFAULT[f"{name}_ms"].default / 1000


class Section(BaseModel):
    """The base of every group of settings: immutable, and an unknown name is an error."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )

    def changed(self, changes: Mapping[str, object]) -> Self:
        """The same settings, but for those of `changes` that are not None."""
        given = {name: value for name, value in changes.items() if value is not None}
        if not given:
            return self
        return _validate(type(self), self.model_dump(exclude_unset=True) | given, {})


S = TypeVar("S", bound=Section)


class McpServer(Section):
    """Either a `command` or a `url`."""

    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = Field(default={}, repr=False)
    url: str | None = Field(default=None, repr=False)
    headers: dict[str, str] = Field(default={}, repr=False)


class Prices(Section):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(default=None, ge=0)
    """Left out, the price of `input`."""


class Profile(Section):
    """A coding agent: a preset with changes, or any `command` that speaks ACP."""

    preset: str | None = None
    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = Field(default={}, repr=False)
    model: str | None = None
    provider: str | None = None
    mcp_servers: dict[str, McpServer] = {}
    allow: AllowList = ()
    check: str | None = None
    prices: Prices | None = None


class BudgetSettings(Section):
    """The limits of a budget as the owner gives them. `budget` converts them for the log."""

    max_cost: Amount | NoLimit | None = None
    """Not set: agents get `DEFAULT_MAX_COST`."""
    max_tokens: Count | NoLimit | None = None
    """Not set: agents whose cost may be unknown get `TOKENS_PER_DOLLAR` times the cost limit."""
    deadline: Window | None = None

    @property
    def cost_limit(self) -> float | None:
        """`max_cost`, or its default for agents if it is not set. None means no limit."""
        return None if self.max_cost == "none" else self.max_cost or DEFAULT_MAX_COST

    @property
    def token_limit(self) -> int | None:
        """`max_tokens`, or if that is not set, a limit derived from the cost limit."""
        if self.max_tokens is None:
            return (
                math.ceil(min(self.cost_limit, 1e9) * TOKENS_PER_DOLLAR)
                if self.cost_limit
                else None
            )
        return None if self.max_tokens == "none" else self.max_tokens

    def tightened(self, wanted: Mapping[str, object]) -> dict[str, Any]:
        """Validate the limits that a caller asks for, and refuse any that exceeds this budget's."""
        limits = BudgetSettings().changed(wanted).model_dump(exclude_none=True)
        ceilings = {
            "max_cost": self.cost_limit,
            "max_tokens": self.token_limit,
            "deadline": self.deadline,
        }
        for name, amount in limits.items():
            if (most := ceilings[name]) and (amount == "none" or amount > most):
                raise Refusal("no-authority", f"The {name} may be {most:.15g} at most.")
        return limits

    def budget(self, default_cost: bool = False, default_tokens: bool = False) -> Budget | None:
        """The limits that are set, and the defaults that are asked for."""
        budget = Budget(
            max_cost=self.cost_limit if default_cost or self.max_cost else None,
            max_tokens=self.token_limit if default_tokens or self.max_tokens else None,
            deadline_ms=quantities.milliseconds(self.deadline) if self.deadline else None,
        )
        return None if budget == _NO_BUDGET else budget


class MissionSettings(BudgetSettings):
    """The settings that belong to one mission. They are taken from whoever creates it."""

    max_failures: Count = _limit("max_failures")
    max_failed_starts: Count = _limit("max_failed_starts")
    max_uncharged_rounds: Count = _limit("max_uncharged_rounds")
    max_depth: Count = Field(default=_limit("max_depth"), le=1_000)
    max_nodes: Count = Field(default=_limit("max_nodes"), le=100_000)
    max_children: Count = Field(default=_limit("max_children"), le=10_000)
    inline_result: Count = _limit("inline_result")
    stale_after: Window = _limit("stale_after")
    round_limit: Window = _limit("round_limit")
    longest_round: Window = _limit("longest_round")
    cooldown: Seconds = _limit("cooldown")
    longest_cooldown: Seconds = _limit("longest_cooldown")
    answer_within: Seconds = _limit("answer_within")
    check_limit: Window = _limit("check_limit")
    troubled_stalls: Count = _limit("troubled_stalls")
    troubled_hangs: Count = _limit("troubled_hangs")
    troubled_failures: Count = _limit("troubled_failures")
    troubled_failed_starts: Count = _limit("troubled_failed_starts")

    agent: str | None = None
    model: str | None = None
    permissions: Permissions = "edit"
    allow: AllowList = ()
    sandbox: bool | None = None
    """Not set: agents are confined, and the owner's own commands and functions are not."""
    pass_env: Entries = ()
    agents: dict[str, Profile] = {}
    fallback: Entries = ()
    guidance: str | None = Field(default=None, max_length=8_000)
    in_place: bool = False
    setup: str | None = Field(default=None, max_length=8_000)
    check: str | None = Field(default=None, max_length=8_000)
    protect: Entries = ()
    reviewer: str | None = None
    max_reviews: Count = 3
    notify: Words = Field(default=(), repr=False)
    webhook_secret: str | None = Field(default=None, repr=False)

    def limits(self) -> Limits:
        return _limits(*(getattr(self, name.removesuffix("_ms")) for name in _DEFAULT))


@lru_cache(maxsize=16)  # missions with the same limits share them
def _limits(*values: Any) -> Limits:
    given = zip(_DEFAULT, values, strict=True)
    return Limits(**{n: quantities.milliseconds(v) if n.endswith("_ms") else v for n, v in given})


class Settings(MissionSettings):
    """All settings: those of a mission, and those of the engine itself."""

    home: Directory = Field(default_factory=lambda: platformdirs.user_data_path("mission-es"))
    database_url: str | None = Field(default=None, repr=False)
    capacity: Amount | None = None
    max_concurrent: Count | None = None
    memory_floor: Size = 256 * 1024**2
    reserve_after: Window = 300
    ray_address: Annotated[str, AfterValidator(_ray_address)] | None = None
    transcript_size: Annotated[Size, Field(ge=4_096)] = 8 * 1024**2
    transcripts_size: Size = 2 * 1024**3
    keep_transcripts: Window = 30 * 86_400
    projections: Words = ()
    host: str = "127.0.0.1"
    port: int = Field(default=7411, ge=0, le=65_535)
    public_urls: Annotated[tuple[Origin, ...], BeforeValidator(_words)] = ()
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    otlp_endpoint: Url | None = Field(default=None, repr=False)
    directories: Annotated[tuple[Directory, ...], BeforeValidator(_entries)] = ()
    commands: dict[str, str] = {}
    checks: dict[str, str] = {}
    server: Url | None = None
    owner_token: Annotated[str, AfterValidator(_token)] | None = Field(default=None, repr=False)

    def capacity_config(self, cores: float | None) -> CapacityConfig:
        """How much may run at once. The default capacity is one less than the machine's cores."""
        capacity = self.capacity or min(max(int(cores or 4) - 1, 1), 64)
        return CapacityConfig(
            capacity=capacity,
            max_concurrent=self.max_concurrent or max(6, int(capacity)),
            memory_floor=self.memory_floor,
            reserve_after_ms=quantities.milliseconds(self.reserve_after),
        )


def current_directory() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise Refusal(
            "bad-input", "The working directory no longer exists; change to another."
        ) from None


def load(overrides: Mapping[str, object] | None = None) -> Settings:
    """Read the state directory's `mission.toml`, the working directory's, and the environment."""
    given = {name: value for name, value in (overrides or {}).items() if value is not None}
    local, variables = Path(current_directory(), FILE), _from_environment()
    layers = [(f"in {local}", _from_file(local)), (PREFIX, variables), ("", given)]
    home = next((values["home"] for _, values in reversed(layers) if "home" in values), None)
    shared = _validate(Settings, {"home": home} if home else {}, {}).home / FILE
    values: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for source, layer in [(f"in {shared}", _from_file(shared)), *layers]:
        agents = [each["agents"] for each in (values, layer) if "agents" in each]
        values |= layer
        sources |= dict.fromkeys(layer, source)
        if len(agents) == 2 and all(isinstance(each, dict) for each in agents):
            values["agents"] = agents[0] | agents[1]
    if "owner_token" in values and _only_server_is_local(sources, local, shared):
        # Any checkout can bring a mission.toml, and must not get the user's token with it.
        raise Refusal(
            "bad-setting",
            f"The server is named in {local}, but your token is not; to send it there, "
            f"set {PREFIX}SERVER.",
        )
    return _validate(Settings, values, sources)


def _only_server_is_local(sources: Mapping[str, str], local: Path, shared: Path) -> bool:
    return local != shared and sources.get("server") == f"in {local}" != sources["owner_token"]


def _from_file(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise Refusal("too-large", f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB.")
        text = re.sub("\r\n?", "\n", content.decode("utf-8-sig"))
        if _DEEP_KEY.search(text):
            raise Refusal("too-large", f"{path} has a key of more than 32 parts.")
        return tomllib.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except UnicodeDecodeError:
        raise Refusal("bad-setting", f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except RecursionError:
        raise Refusal("too-large", f"{path} is nested too deeply.") from None
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise Refusal("bad-setting", f"{path} can't be read: {cause}.") from None


def _from_environment() -> dict[str, Any]:
    values: dict[str, Any] = {}
    for variable, value in os.environ.items():
        name = variable.removeprefix(PREFIX).lower()
        if not variable.startswith(PREFIX) or not value.strip():
            continue
        if name in Settings.model_fields:
            values[name] = value.strip()
        # Other programs may use the prefix too, so only a near miss is taken for a mistake.
        elif meant := _nearest(name, Settings.model_fields, 0.85):
            raise Refusal(
                "bad-setting", f"{variable} is no setting; did you mean {PREFIX}{meant.upper()}?"
            )
    return values


def _nearest(name: str, names: Iterable[str], cutoff: float) -> str | None:
    return next(iter(difflib.get_close_matches(name, list(names), 1, cutoff)), None)


def _validate(kind: type[S], values: Mapping[str, object], sources: Mapping[str, str]) -> S:
    for name, value in values.items():
        if re.search("[\ud800-\udfff]", json.dumps(value, ensure_ascii=False, default=str)):
            raise Refusal("bad-setting", f"The setting {name} is not UTF-8 text.")
    try:
        return kind.model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    path = [str(part) for part in error["loc"]]
    source = sources.get(path[0], "")
    name = PREFIX + path[0].upper() if source == PREFIX else f"{'.'.join(path)} {source}".strip()
    if error["type"] == "extra_forbidden":
        meant = _nearest(
            path[-1], kind.model_fields if len(path) == 1 else Profile.model_fields, 0.6
        )
        advice = f"; did you mean {meant}?" if meant else "."
        raise Refusal("bad-setting", f"The setting {name} is unknown{advice}")
    problem = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    raise Refusal("bad-setting", f"The setting {name} is not valid: {problem}.")
