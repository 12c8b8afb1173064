"""The optional LLM extractor."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr

from nightfold.schemas.settings.group import Group


class LlmSettings(Group):
    llm_url: str | None = Field(None, pattern=r"^https?://\S+$")
    """An OpenAI-compatible base URL, such as `http://localhost:11434/v1`. Set, that model extracts the facts."""
    llm_model: str | None = None
    """The model's name at `llm_url`. A server with only one model may not need it."""
    llm_api_key: SecretStr | None = None
    """The key for `llm_url`."""
    llm_format: Literal["json_schema", "json_object", "text"] = "json_schema"
    """How JSON is asked for, if the server lacks structured output. The answer is checked in each case."""
    llm_max_tokens: PositiveInt = 4096
    """The longest answer, a model's reasoning included. One that is cut off is a failed extraction."""
    llm_timeout: PositiveFloat = 120
    """Seconds to wait for one answer."""
    llm_retries: NonNegativeInt = 3
    """How often a request is repeated after an outage or a rate limit, before the turn is put off."""
