"""All settings in one object, read from arguments, the environment and `.env`, in that order."""

from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from nightfold.schemas.errors import SetupError, invalid_input
from nightfold.schemas.settings.http import HttpSettings
from nightfold.schemas.settings.kafka import KafkaSettings
from nightfold.schemas.settings.limits import Limits
from nightfold.schemas.settings.llm import LlmSettings
from nightfold.schemas.settings.media import MediaSettings
from nightfold.schemas.settings.models import ModelSettings
from nightfold.schemas.settings.pipeline import PipelineSettings
from nightfold.schemas.settings.search import SearchSettings
from nightfold.schemas.settings.weaviate import WeaviateSettings


class Settings(
    PipelineSettings,
    KafkaSettings,
    WeaviateSettings,
    ModelSettings,
    LlmSettings,
    MediaSettings,
    SearchSettings,
    HttpSettings,
    Limits,
    BaseSettings,
):
    model_config = SettingsConfigDict(
        env_prefix="NIGHTFOLD_", env_file=".env", env_file_encoding="utf-8-sig", env_ignore_empty=True, extra="ignore"
    )


def load_settings(**overrides: Any) -> Settings:
    if unknown := overrides.keys() - Settings.model_fields.keys():
        raise SetupError(f"There is no setting {min(unknown)!r}. docs/settings.md lists them.")
    try:
        return Settings(**overrides)
    except ValidationError as error:
        raise SetupError(f"{invalid_input(error, 'Bad setting')}. Check its NIGHTFOLD_ variable and .env.") from None
    except (SettingsError, UnicodeDecodeError) as error:
        raise SetupError(f"Cannot read the settings: {error}. Use JSON for lists and tables, and UTF-8.") from None
