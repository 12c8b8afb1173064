"""One user's memory as an MCP server, over standard input and output or streamable HTTP."""

import inspect
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib.metadata import version
from typing import Any

from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from nightfold.arguments import checked_id
from nightfold.client import Client
from nightfold.engine.own_key import is_key, kept_key
from nightfold.http.loopback import is_loopback
from nightfold.integrations.tools import Tools
from nightfold.schemas.errors import NightfoldError, SetupError, missing_extra
from nightfold.schemas.settings.combined import Settings

try:
    from mcp.server.mcpserver import Context, MCPServer
    from mcp.server.mcpserver.exceptions import ResourceError, ToolError
    from mcp.server.transport_security import TransportSecuritySettings
    from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations
except ImportError:
    raise missing_extra("The MCP server", "mcp") from None


_INSTRUCTIONS = (
    "This is the user's long-term memory. Call context at the start of a conversation and when the topic changes, "
    "and remember when the user tells you something that will still matter another day."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_CHANGES = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False)
_DRAIN_SECONDS = 5
_HIGHEST_PORT = 65_535


class _StrictServer(MCPServer[Any]):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        """The SDK drops an argument that it does not know, and the model would believe that it was heeded."""
        known = {tool.name: tool.input_schema["properties"] for tool in await self.list_tools()}
        if name in known and (unknown := arguments.keys() - known[name].keys()):
            raise ToolError(f"{name} has no argument {min(unknown)!r}. It takes {', '.join(known[name])}.")
        return await super().call_tool(name, arguments, context)


def create_server(client: Client, user_id: str, project: str | None = None) -> MCPServer[Any]:
    server = _StrictServer("nightfold", instructions=_INSTRUCTIONS, version=version("nightfold"), log_level=None)
    tools = Tools(client, lambda: user_id, project)
    hints: dict[Callable[..., object], ToolAnnotations] = {
        tools.remember: _ADDS,
        tools.search: _READS,
        tools.context: _READS,
        tools.list_facts: _READS,
        tools.correct: _CHANGES,
        tools.forget: _CHANGES,
    }
    for tool, hint in hints.items():
        server.add_tool(_explaining(tool, ToolError), description=inspect.getdoc(tool), annotations=hint)
    server.resource("nightfold://profile", mime_type="text/plain")(_explaining(tools.profile, ResourceError))
    return server


def serve(
    client: Client,
    user_id: str,
    *,
    project: str | None = None,
    http: bool = False,
    host: str = "127.0.0.1",
    port: int = 8421,
) -> None:
    """Answer until the client closes standard input or, over HTTP, until SIGINT or SIGTERM."""
    project = None if project is None else checked_id("project", project)
    server = create_server(client, checked_id("user", user_id), project)
    if http:
        with suppress(KeyboardInterrupt):
            _serve_http(server, client.settings, host, port)
    else:
        # The SDK's read of standard input cannot be cancelled, so Ctrl-C would hang. Each answered call is durable.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        server.run("stdio")


def _explaining(tool: Callable[..., object], shown: type[Exception]) -> Callable[..., object]:
    """The SDK hides the message of any error but its own, and ours tell the model what to do."""

    @wraps(tool)
    def call(**arguments: object) -> object:
        try:
            return tool(**arguments)
        except NightfoldError as error:
            raise shown(str(error)) from None

    return call


def _locked(app: ASGIApp, key: str) -> ASGIApp:
    """Every account on the machine reaches loopback. The key may be in the URL, for hosts that take no header."""

    async def check(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] == "http":
            request = Request(scope)
            bearer = request.headers.get("authorization", "").partition(" ")[2].strip()
            if not (is_key(bearer, key) or is_key(request.query_params.get("key"), key)):
                remedy = "Send the key from `mcp.key` in the data folder as a bearer token, or as ?key= in the URL."
                answer = PlainTextResponse(remedy, 401, {"WWW-Authenticate": "Bearer"})
        await answer(scope, receive, send)

    return check


def _serve_http(server: MCPServer[Any], settings: Settings, host: str, port: int) -> None:
    if not is_loopback(host):
        raise SetupError(
            f"The MCP server listens on loopback only, not on {host}. "
            "For other machines, run `nightfold serve` with API keys and an MCP server on each of them."
        )
    if not 0 <= port <= _HIGHEST_PORT:
        raise SetupError(f"{port} is not a port. Choose one up to {_HIGHEST_PORT}.")
    import uvicorn

    from nightfold.http.head_timeout import timed_protocol
    from nightfold.http.server import listen, url_of

    # A web page can reach loopback too: it gives itself away by its Host or Origin.
    hosts = [f"{name}:*" for name in ("127.0.0.1", "localhost", "[::1]", host)]
    security = TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=[f"http://{name}" for name in hosts])
    app = server.streamable_http_app(stateless_http=True, transport_security=security)
    key = kept_key(key_file := settings.data.expanduser().absolute() / "mcp.key")
    config = uvicorn.Config(
        _locked(app, key),
        http=timed_protocol(settings.request_timeout),
        ws="none",
        log_config=None,
        access_log=False,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    # Uvicorn raises the signal again once it has stopped: as an interrupt, it lets the caller close the client.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with listen(host, port) as listener:
        # Anything but a terminal is a log, which is kept, shipped and read by others.
        access = f"?key={key}" if sys.stderr.isatty() else f" with the key in {key_file}"
        print(f"MCP is served at {url_of(listener)}/mcp{access}", file=sys.stderr, flush=True)
        uvicorn.Server(config).run([listener])
