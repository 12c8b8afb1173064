"""Serves the console's files, and Swagger UI's from the package that carries them."""

from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from fastapi import FastAPI, Response

from nightfold.schemas.errors import NotFoundError

# Named here, since a machine's own table may call a script text/plain, which a browser will not run.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_VIEWER_FILES = ("swagger-ui-bundle.js", "swagger-ui.css")
_OWN_ORIGIN = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "media-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
)
# The browser itself refuses to read any string as markup.
_CONSOLE = (*_OWN_ORIGIN, "img-src 'self' blob:", "require-trusted-types-for 'script'", "trusted-types 'none'")
# Swagger UI writes the document's Markdown as markup, and keeps its icons in its style sheet.
_VIEWER = (*_OWN_ORIGIN, "img-src 'self' blob: data:")


def _served(file: Traversable, policy: tuple[str, ...] = _CONSOLE) -> Response:
    headers = {
        "Content-Security-Policy": "; ".join(policy),
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-cache",
    }
    return Response(file.read_bytes(), headers=headers, media_type=_MEDIA_TYPES[PurePath(file.name).suffix])


def add_console(app: FastAPI) -> None:
    folder = files("nightfold.console")
    known = {entry.name: entry for entry in folder.iterdir() if PurePath(entry.name).suffix in _MEDIA_TYPES}

    @app.get("/console/{name}", include_in_schema=False)
    def asset(name: str) -> Response:
        if name not in known:
            raise NotFoundError("The console has no such file.")
        return _served(known[name])

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    def index() -> Response:
        return _served(known["index.html"])

    @app.get("/docs", include_in_schema=False)
    def reference() -> Response:
        """FastAPI's own page would load its scripts from a CDN."""
        return _served(known["reference.html"], _VIEWER)

    @app.get("/docs/{name}", include_in_schema=False)
    def viewer_asset(name: str) -> Response:
        if name not in _VIEWER_FILES:
            raise NotFoundError("The API's viewer has no such file.")
        return _served(files("fastapi_offline") / "static" / name)
