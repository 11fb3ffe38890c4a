"""Settings: from arguments, `STEPSIGN_*` variables, `.env` and `stepsign.toml`, in that order."""

import logging
import re
import tomllib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
    create_model,
    field_validator,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    DotEnvSettingsSource,
    EnvSettingsSource,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from stepsign.core.definition.process import Process, with_children
from stepsign.core.errors import DefinitionError, StepsignError, describe_errors
from stepsign.core.passkeys.rule import Rule, Signing
from stepsign.i18n.catalogue import Language
from stepsign.settings.cipher import Cipher
from stepsign.settings.login import Login
from stepsign.settings.mcp import McpServer
from stepsign.settings.network import Capability, DidKeys, NetworkSettings, words_of
from stepsign.settings.smtp import Smtp
from stepsign.settings.webhooks import StepWebhook
from stepsign.values import Conventions, Currency, Money

log = logging.getLogger(__name__)

FILE = Path("stepsign.toml")
MISSPELT = 0.8  # how alike two names are, from 0 to 1
# Kubernetes sets these for each service, and one may well be named stepsign or stepsign-db.
_SERVICE_LINK = re.compile(r"_service_(host|port(_\w+)?)$|_port_\d+_(tcp|udp|sctp)(_[a-z]+)?$")
_SERVICE_ADDRESS = re.compile(r"(tcp|udp|sctp)://")


def _whole(value: object) -> object:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def _listed(value: object) -> object:
    return value.split() if isinstance(value, str) else value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _language(value: object) -> object:
    tag = str(value).strip().lower().replace("_", "-")
    return next((each for each in get_args(Language) if each.lower() == tag), value)


def _allows_passkeys(url: HttpUrl) -> bool:
    host = url.host or ""
    is_local = host in ("127.0.0.1", "[::1]") or host.rpartition(".")[2] == "localhost"
    return is_local or (url.scheme == "https" and not re.fullmatch(r"[\d.]+|\[.*\]", host))


def _name_or_chat_model(value: object) -> object:
    if isinstance(value, str):
        return value.strip() or None
    if value is not None and not hasattr(value, "bind_tools"):
        raise ValueError("give a name, such as gemini-2.5-flash, or a LangChain chat model")
    return value


Names = Annotated[list[str], NoDecode, BeforeValidator(words_of)]


class RemoteAgent(BaseModel, extra="forbid"):
    url: HttpUrl | None = None
    capability: Capability | None = None
    trusted: DidKeys = []
    token: SecretStr | None = None
    sign: bool = False
    timeout: float = Field(20, gt=0, le=600)

    @model_validator(mode="after")
    def _one_proof(self) -> Self:
        if self.sign and self.token:
            raise ValueError("give a token or sign = true, not both")
        return self

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if bool(self.url) == bool(self.capability) or bool(self.capability) != bool(self.trusted):
            raise ValueError("give either a url, or a capability and the DIDs that are trusted")
        if self.capability and self.token:
            raise ValueError("an agent that is found is never sent a token: set sign = true")
        return self


class _Variables(EnvSettingsSource):
    """The environment, less what Kubernetes has put there."""

    def __init__(self, settings_cls: type[BaseSettings]) -> None:
        super().__init__(settings_cls)
        self.env_vars = {
            name: value
            for name, value in self.env_vars.items()
            if "__" in name or not _SERVICE_LINK.search(name)
            if not (name.endswith("port") and _SERVICE_ADDRESS.match(value or ""))
        }


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="STEPSIGN_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        env_file=".env",
        env_file_encoding="utf-8-sig",
        extra="ignore",
    )

    host: str = Field("127.0.0.1", validation_alias=AliasChoices("STEPSIGN_HOST", "host"))
    port: int = Field(10002, ge=0, le=65535, validation_alias=AliasChoices("STEPSIGN_PORT", "port"))
    db: Annotated[str, BeforeValidator(str)] = "stepsign.db"
    public_url: HttpUrl | None = None
    open: bool = False
    trusted_hosts: Names = []
    allow_hosts: Names = []
    people_only: Names = []
    signing: Annotated[Signing, BeforeValidator(_lower)] = "login"
    signing_above: Annotated[str, BeforeValidator(str)] | None = None
    mcp_step_tools: bool = False
    agents: dict[str, RemoteAgent] = {}
    notify: dict[str, Annotated[list[SecretStr], BeforeValidator(_listed)]] = {}
    smtp: Smtp | None = None
    login: Login | None = None
    encryption_key: SecretStr | None = None
    old_encryption_key: SecretStr | None = None
    step_webhooks: dict[str, StepWebhook] = {}
    network: NetworkSettings = NetworkSettings()
    mcp_servers: dict[str, McpServer] = {}
    rate_limit: int = Field(20_000, ge=1)
    log_format: Annotated[Literal["text", "json"], BeforeValidator(_lower)] = "text"
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(_lower)] = (
        "info"
    )
    unanswered_days: float = Field(7, gt=0, le=36_500)
    lease_seconds: float = Field(30, ge=1, le=3_600)
    model: Annotated[Any, BeforeValidator(_name_or_chat_model)] = None
    model_url: HttpUrl | None = None
    model_key: SecretStr | None = None
    model_timeout: float = Field(20, gt=0, le=600)
    language: Annotated[Language, BeforeValidator(_language)] = "en"
    timezone: ZoneInfo | None = None
    currency: Currency = "USD"
    date_order: Literal["DMY", "MDY"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    ton: Literal["metric", "short", "long"] | None = None
    jin: Annotated[Literal[500, 600], BeforeValidator(_whole)] | None = None

    @field_validator("encryption_key")
    @classmethod
    def _long_enough(cls, key: SecretStr | None) -> SecretStr | None:
        if key is not None and len(key.get_secret_value().strip()) < 32:
            raise ValueError("give at least 32 characters, such as from: openssl rand -hex 32")
        return key

    @model_validator(mode="before")
    @classmethod
    def _either_spelling(cls, given: dict[str, Any]) -> dict[str, Any]:
        # An alias would also read unprefixed variables, and these name programs to run.
        usual, ours = given.get("mcpServers", {}), given.get("mcp_servers", {})
        if not isinstance(usual, dict):
            raise ValueError("mcpServers must be a table of servers by name")
        return given | {"mcp_servers": usual | ours} if isinstance(ours, dict) else given

    @model_validator(mode="after")
    def _limit_is_money(self) -> Self:
        if self.signing_above is None:
            return self
        if self.signing != "passkey":
            raise ValueError('signing_above needs signing = "passkey"')
        try:
            self.signing_above = str(Money.parse(self.signing_above, self.conventions))
        except ValueError as error:
            raise ValueError(f"signing_above: {error}") from None
        return self

    @model_validator(mode="after")
    def _passkeys_can_work(self) -> Self:
        if self.signing == "passkey" and (url := self.public_url) and not _allows_passkeys(url):
            raise ValueError(
                "public_url: browsers allow a passkey only over https at a host name, or localhost"
            )
        return self

    @field_validator("login", mode="before")
    @classmethod
    def _no_setting_among_groups(cls, login: object) -> object:
        """In TOML, a line that is added at the end of the file falls into the last table."""
        groups = login.get("roles") if isinstance(login, dict) else None
        for name, value in groups.items() if isinstance(groups, dict) else ():
            if name in {*cls.model_fields, *Login.model_fields} and not isinstance(value, list):
                place = "[login.roles]" if name in Login.model_fields else "the first table"
                raise ValueError(
                    f"{name} is a setting, so move it above {place}. For a group of that name, "
                    "give a list"
                )
        return login

    @property
    def signing_rule(self) -> Rule:
        return Rule(self.signing, self.signing_above)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        toml_settings = InitSettingsSource(settings_cls, _in_file())
        return init_settings, _Variables(settings_cls), dotenv_settings, toml_settings

    @property
    def conventions(self) -> Conventions:
        return Conventions(self.currency, self.date_order, self.decimal_mark, self.ton, self.jin)

    @property
    def url(self) -> str:
        """Where people reach this server, for links that answer no request."""
        if self.public_url:
            return str(self.public_url).rstrip("/")
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    def of(self, process: Process) -> BaseModel | None:
        """A derived process has its base's settings, but for those that its own section gives."""
        if not process._settings:
            return None
        if process._beside:
            return self.of(process._beside)
        own: BaseModel = getattr(self, process.name)
        if not (process._base and (inherited := self.of(process._base))):
            return own
        given = {name: getattr(own, name) for name in own.model_fields_set}
        return own.model_construct(
            **{n: getattr(inherited, n) for n in type(own).model_fields} | given
        )


def cipher_of(settings: Settings) -> Cipher:
    return Cipher(settings.encryption_key, settings.old_encryption_key)


def load_settings(
    processes: Sequence[Process], given: Mapping[str, Any], *, ambient: bool = True
) -> Settings:
    """Each process's own settings are a section named after it. Tests turn `ambient` off."""
    sections = tuple(
        {
            name: each._settings
            for each in with_children(processes)
            if each._settings
            for name in (each._beside or each)._family
        }.items()
    )
    whole = _with_sections(Settings if ambient else _GivenOnly, sections)
    try:
        _check_names(given, whole)
        if ambient:
            keys = _in_file()
            _check_names({k: v for k, v in keys.items() if not isinstance(v, dict)}, whole)
            _warn_of_misspellings(keys, whole)
        return whole(**given)
    except UnicodeDecodeError as error:
        raise StepsignError(f"Save .env and {FILE} as UTF-8: {error}") from None
    except tomllib.TOMLDecodeError as error:
        fix = "Put text in quotes, and a path with backslashes in 'single' ones."
        raise StepsignError(f"{FILE} is not valid TOML: {error}. {fix}") from None
    except SettingsError as error:
        raise StepsignError(f"Give lists and tables as JSON: {error}") from None
    except ValidationError as error:
        problems = describe_errors(error).removeprefix(": Value error, ")  # of several settings
        raise StepsignError(f"Bad setting {problems}") from None


@cache
def _with_sections(
    base: type[Settings], sections: tuple[tuple[str, type[BaseModel]], ...]
) -> type[Settings]:
    fields: dict[str, Any] = {}
    for name, model in sections:
        if hasattr(Settings, name) or name in Settings.model_fields:
            raise DefinitionError(f"{name} is also a setting. Rename the process.")
        strict = create_model(model.__name__, __base__=model, __cls_kwargs__={"extra": "forbid"})
        fields[name] = (strict, Field({}, validate_default=True))
    return create_model("Settings", __base__=base, **fields)


class _GivenOnly(Settings):
    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, **_: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


def _in_file() -> dict[str, Any]:
    return tomllib.loads(FILE.read_text("utf-8-sig")) if FILE.is_file() else {}


def _warn_of_misspellings(keys: Mapping[str, Any], model: type[Settings]) -> None:
    """Not an error: a table or variable may be for a process that this command does not load."""
    known = [*model.model_fields, "mcpServers"]
    for section, field in model.model_fields.items():
        for table in (field.annotation, *get_args(field.annotation)[:1]):  # or `Table | None`
            known += [f"{section}__{name}" for name in getattr(table, "model_fields", ())]
    unread = {f"[{name}] in {FILE}": name for name in keys}
    for variable in (*_Variables(model).env_vars, *DotEnvSettingsSource(model).env_vars):
        if variable.startswith("stepsign_"):
            unread[variable.upper()] = variable.removeprefix("stepsign_").partition("__")[0]
    for written, name in unread.items():
        if name not in known and (near := get_close_matches(name.lower(), known, 1, MISSPELT)):
            log.warning("%s is no setting, and is ignored. Did you mean %s?", written, near[0])


def _check_names(given: Mapping[str, Any], model: type[Settings]) -> None:
    for name in given.keys() - model.model_fields.keys() - {"mcpServers"}:
        near = get_close_matches(name, model.model_fields, n=1)
        fix = f"Did you mean {near[0]}?" if near else f"There are: {', '.join(model.model_fields)}."
        raise StepsignError(f"There is no setting {name}. {fix}")
