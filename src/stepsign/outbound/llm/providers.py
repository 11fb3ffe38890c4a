"""From a model's name to a LangChain chat model. Nothing here calls the provider."""

from typing import TYPE_CHECKING, Any

from pydantic import SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from stepsign.core.errors import StepsignError
from stepsign.extras import require

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

# LangChain's own guess would send a bare Gemini name to a package that the extra does not have.
_NAME_STARTS = {
    "google_genai": ("gemini",),
    "anthropic": ("claude",),
    "openai": ("gpt-", "o1", "o3", "o4"),
}


class _Keys(BaseSettings):
    """The providers' own variables. Their libraries do not read `.env`."""

    model_config = SettingsConfigDict(
        env_file=".env", env_file_encoding="utf-8-sig", env_ignore_empty=True, extra="ignore"
    )

    anthropic_api_key: SecretStr | None = None
    openai_api_key: SecretStr | None = None
    google_api_key: SecretStr | None = None
    google_genai_use_vertexai: bool = False
    google_cloud_project: str | None = None
    google_cloud_location: str | None = None


def chat_model(
    name: str, url: str | None, key: SecretStr | None, timeout: float
) -> "BaseChatModel":
    options: dict[str, Any]
    if url:
        # Never OPENAI_API_KEY, which is for OpenAI alone. The client insists on some key.
        provider, name = "openai", name.removeprefix("openai:")
        options = {"base_url": url, "api_key": key or SecretStr("none"), "temperature": 0}
        options["use_responses_api"] = False
    else:
        provider, name = _provider_of(name)
        options = _credentials(provider, key)
    require(f"langchain_{provider}", "llm")
    # One attempt, since someone is waiting. Google counts attempts and the others count retries.
    retries = 1 if provider == "google_genai" else 0
    chat: BaseChatModel = require("langchain.chat_models", "llm").init_chat_model(
        name, model_provider=provider, timeout=timeout, max_retries=retries, **options
    )
    return chat


def _provider_of(name: str) -> tuple[str, str]:
    prefix, _, rest = name.partition(":")
    for provider, starts in _NAME_STARTS.items():
        if prefix == provider and rest:
            return provider, rest
        if name.startswith(starts):
            return provider, name
    raise StepsignError(
        f"STEPSIGN_MODEL: who serves {name}? Write it as google_genai:NAME, anthropic:NAME or "
        "openai:NAME, or set STEPSIGN_MODEL_URL to an OpenAI-compatible server."
    )


def _credentials(provider: str, key: SecretStr | None) -> dict[str, Any]:
    try:
        keys = _Keys()
    except ValidationError:
        raise StepsignError("Set GOOGLE_GENAI_USE_VERTEXAI to true or false.") from None
    variable = f"{provider.removesuffix('_genai')}_api_key"
    key = key or getattr(keys, variable)
    if provider == "google_genai" and keys.google_genai_use_vertexai:
        if not (key or keys.google_cloud_project):
            raise StepsignError(
                "Vertex AI needs GOOGLE_CLOUD_PROJECT or GOOGLE_API_KEY, as a variable or in .env."
            )
        place = {"project": keys.google_cloud_project, "location": keys.google_cloud_location}
        return {"vertexai": True, "api_key": key, **place}
    if not key:
        raise StepsignError(f"STEPSIGN_MODEL needs {variable.upper()}, as a variable or in .env.")
    return {"api_key": key}
