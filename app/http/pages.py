"""Hands out the console's files."""

from importlib.resources import files
from pathlib import PurePath

from fastapi import FastAPI, Response
from fastapi.responses import RedirectResponse

from nightfold.schemas.errors import NotFoundError

# Named here, since a machine's own table may call a script text/plain, which a browser will not run.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' blob:",
    "media-src blob:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser itself refuses to read any string as markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def add_console(app: FastAPI) -> None:
    folder = files("nightfold.console")
    known = {entry.name: entry for entry in folder.iterdir() if PurePath(entry.name).suffix in _MEDIA_TYPES}

    @app.get("/console/{name}", include_in_schema=False)
    def asset(name: str) -> Response:
        if name not in known:
            raise NotFoundError("The console has no such file.")
        return Response(known[name].read_bytes(), headers=_HEADERS, media_type=_MEDIA_TYPES[PurePath(name).suffix])

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    def index() -> Response:
        return asset("index.html")

    @app.get("/docs", include_in_schema=False)
    def reference() -> Response:
        """FastAPI's own page would load its scripts from a CDN."""
        return RedirectResponse("./#/api")
