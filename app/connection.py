"""Opens Nightfold: a folder, a service, or whatever the settings name."""

from os import PathLike
from pathlib import Path
from typing import Any

from nightfold.client import Client, Service
from nightfold.schemas.errors import SetupError
from nightfold.schemas.settings.combined import Settings, read_settings

Target = str | PathLike[str] | None


def connect(target: Target = None, *, api_key: str | None = None, tenant: str | None = None, **settings: Any) -> Client:
    """Open a folder, an http(s) URL, or with None the back ends of the `NIGHTFOLD_*` settings.

    Any further keyword overrides the setting of that name. Use the result in a `with` block, or close it.
    """
    chosen = settings_for(target, api_key=api_key, tenant=tenant, **settings)
    return Client(open_service(chosen), chosen)


def settings_for(target: Target, **overrides: Any) -> Settings:
    return read_settings(overrides_for(target, **overrides))


def overrides_for(target: Target, **overrides: Any) -> dict[str, Any]:
    """A folder or URL that is named outright wins over servers that the environment names."""
    given = {name: value for name, value in overrides.items() if value is not None or name not in ("api_key", "tenant")}
    if target is None:
        return given
    if isinstance(target, str) and target.lower().startswith(("http://", "https://")):
        return given | {"url": target}
    if isinstance(target, str) and ("://" in target or not target.strip()):
        raise SetupError("connect() takes a folder, an http(s) URL, or None for the NIGHTFOLD_* settings.")
    local = {"url": None, "kafka_servers": None, "weaviate_url": None, "data": Path(target)}
    return local | given


def open_service(settings: Settings) -> Service:
    if settings.url:
        from nightfold.remote import RemoteService

        return RemoteService(settings.url, settings)
    from nightfold.engine.local import Engine

    engine = Engine(settings)
    try:
        engine.open()
    except BaseException:
        engine.close()
        raise
    return engine
