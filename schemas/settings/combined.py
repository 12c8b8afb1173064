"""All settings in one object, read from arguments, the environment and `.env`, in that order."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_data_path
from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    DotEnvSettingsSource,
    EnvSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from nightfold.schemas.errors import SetupError, invalid_input
from nightfold.schemas.settings import variables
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
    model_config = SettingsConfigDict(env_prefix=variables.PREFIX, extra="ignore")

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, *_: Any, **__: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """`read_settings` reads the variables, since it matters which came from where."""
        return (init_settings,)


def load_settings(**overrides: Any) -> Settings:
    return read_settings(overrides)


def read_settings(overrides: Mapping[str, Any], *, wary: bool = False, hosted: bool = False) -> Settings:
    """`wary` takes no address from `.env`. Nor does `hosted`, for what an agent's host starts in any folder at all."""
    if unknown := overrides.keys() - Settings.model_fields.keys():
        raise SetupError(f"There is no setting {min(unknown)!r}. docs/settings.md lists them.")
    try:
        values = _from_variables(overrides, wary or hosted) | dict(overrides)
        if "data" not in values and (folder := _default_folder(hosted)):
            values["data"] = folder
        return Settings(**values)
    except ValidationError as error:
        raise SetupError(f"{invalid_input(error, 'Bad setting')}. Check its NIGHTFOLD_ variable and .env.") from None
    except OSError as error:
        raise SetupError(f"Cannot read the settings: {error}. Run this in a folder that you may read.") from None
    except (SettingsError, UnicodeDecodeError) as error:
        raise SetupError(f"Cannot read the settings: {error}. Use JSON for lists and tables, and UTF-8.") from None


def _from_variables(overrides: Mapping[str, Any], wary: bool) -> dict[str, Any]:
    environment = EnvSettingsSource(Settings)
    file = DotEnvSettingsSource(Settings, env_file=variables.ENV_FILE, env_file_encoding="utf-8-sig")
    exported, filed = (
        variables.given_settings(source.env_vars, Settings.model_fields) for source in (environment, file)
    )
    filed = {name: value for name, value in filed.items() if name not in exported and name not in overrides}
    if wary:
        filed = variables.without_addresses(filed)
    variables.refuse_leaks(filed, [name for name, value in (exported | dict(overrides)).items() if value])
    environment.env_vars = {variables.PREFIX + name: value for name, value in (filed | exported).items()}
    return environment()


def _default_folder(hosted: bool) -> Path | None:
    """The nearest `.nightfold`, found as git finds its own: one above that another account owns does not count."""
    name: Path = Settings.model_fields["data"].default
    if name.is_dir():
        return None
    with suppress(OSError):
        for folder in (parent / name for parent in Path.cwd().parents):
            if folder.is_dir() and (os.name != "posix" or folder.stat().st_uid == os.getuid()):
                return folder
    return user_data_path("nightfold", appauthor=False) if hosted else None
