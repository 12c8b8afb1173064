"""The two ways into Weaviate: its client for collections and tenants, and the client's gRPC stubs for objects.

The client's own queries retry an outage for a minute past their time-out, and decode every field of every result.
Its stubs are not a public API, so its minor version is pinned. Only this file, table.py and filters.py import them.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import certifi
import grpc
import httpx
from weaviate import WeaviateClient
from weaviate.classes.init import AdditionalConfig, Auth, Timeout
from weaviate.connect import ConnectionParams, ProtocolParams
from weaviate.exceptions import UnexpectedStatusCodeError, WeaviateBaseError
from weaviate.proto.v1 import base_pb2, tenants_pb2, weaviate_pb2_grpc

from nightfold.schemas.errors import NightfoldError, SetupError, UnavailableError
from nightfold.schemas.settings.weaviate import WeaviateSettings, cloud_grpc
from nightfold.storage.weaviate.errors import USAGE_LIMIT, NoCollectionError, refusal, unreachable
from nightfold.storage.weaviate.indexing import IndexingWaits

_GRPC_PORT = 50051
_ACTIVE = (tenants_pb2.TENANT_ACTIVITY_STATUS_HOT, tenants_pb2.TENANT_ACTIVITY_STATUS_ACTIVE)
# They outlast a collection's creation, a tenant's change of state and a pause in reconnecting, not an outage.
_RETRY_PAUSES = (0.02, 0.1, 0.4)
_PASSING = (UnavailableError, NoCollectionError)
_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", 2**27),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 300),
    ("grpc.use_local_subchannel_pool", 1),
)


class ThreadState(threading.local):
    cut_off: Callable[[], None] | None = None
    """Mends the write that failed last."""
    confirm: Callable[[], None] | None = None
    mending = False

    @contextmanager
    def having(self, name: str, value: object) -> Iterator[None]:
        outer = getattr(self, name)
        setattr(self, name, value)
        try:
            yield
        finally:
            setattr(self, name, outer)

    def confirm_write(self) -> None:
        if confirm := self.confirm:
            with self.having("confirm", None):
                confirm()


class Connection:
    def __init__(self, settings: WeaviateSettings) -> None:
        if not settings.weaviate_url:
            raise SetupError("No Weaviate is named. Set NIGHTFOLD_WEAVIATE_URL.")
        self.settings = settings
        self.url = settings.weaviate_url.rstrip("/")
        self.consistency = base_pb2.ConsistencyLevel.Value(f"CONSISTENCY_LEVEL_{settings.weaviate_consistency.upper()}")
        self._http, self._grpc = _endpoints(self.url, settings.weaviate_grpc)
        self._key = settings.weaviate_api_key.get_secret_value() if settings.weaviate_api_key else None
        self._metadata = (("authorization", f"Bearer {self._key}"),) if self._key else None
        self.thread = ThreadState()
        self.indexing = IndexingWaits()
        self._lock = threading.Lock()
        self._channel: tuple[grpc.Channel, Any] | None = None
        self._client: WeaviateClient | None = None

    def call(self, method: str, request: Any, *, write: bool = False) -> Any:
        """Every request that Nightfold makes may be repeated."""
        timeout = self.settings.weaviate_write_timeout if write else self.settings.weaviate_timeout
        deadline, pauses = time.monotonic() + timeout, iter(_RETRY_PAUSES)
        while True:
            send = getattr(self._stub(), method)
            if write:
                self.thread.confirm_write()
            try:
                reply = send(request, timeout=deadline - time.monotonic(), metadata=self._metadata)
            except grpc.RpcError as error:
                failure = self._translated(error, timeout)
            else:
                # A batch answers "OK" however many of its objects failed.
                if not (errors := getattr(reply, "errors", None)):
                    return reply
                failure = refusal(self.url, f"{len(errors)} of a batch's objects failed: {errors[0].error}")
            pause = next(pauses, timeout)
            if type(failure) not in _PASSING or time.monotonic() + pause >= deadline:
                raise failure
            time.sleep(pause)

    def active_tenants(self, collection: str, names: list[str] | None) -> list[str]:
        """Among these names, or all."""
        request = tenants_pb2.TenantsGetRequest(
            collection=collection, names=None if names is None else {"values": names}
        )
        tenants = self.call("TenantsGet", request, write=True).tenants
        return [tenant.name for tenant in tenants if tenant.activity_status in _ACTIVE]

    @contextmanager
    def admin(self) -> Iterator[WeaviateClient]:
        try:
            yield self._connected_client()
        except UnexpectedStatusCodeError as error:
            if error.status_code in (401, 403):
                raise refusal(self.url, f"unauthorized ({error.status_code})") from None
            raise refusal(self.url, f"{error.status_code} {error.error or ''}") from None
        except (WeaviateBaseError, httpx.HTTPError) as error:
            raise unreachable(self.url, "NIGHTFOLD_WEAVIATE_URL", _root_cause(error)) from None

    def close(self) -> None:
        with self._lock:
            channel, client, self._channel, self._client = self._channel, self._client, None, None
        if channel:
            channel[0].close()
        if client:
            client.close()

    def _translated(self, error: grpc.RpcError, timeout: float) -> NightfoldError:
        where, setting = _target(self._grpc), "NIGHTFOLD_WEAVIATE_URL and NIGHTFOLD_WEAVIATE_GRPC"
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            # A connection whose peer vanished would swallow requests for minutes. Calls under way keep the old one.
            self._channel = None
            return unreachable(where, setting, f"no answer within {timeout:g} s")
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            return unreachable(where, setting, error.details())
        # An operator may word a usage limit at will. Its code is only in the status's details.
        if USAGE_LIMIT.encode() in dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b""):
            return refusal(where, f"{error.details()} ({USAGE_LIMIT})")
        return refusal(where, f"{error.details()} ({error.code().name})")

    def _stub(self) -> Any:
        if (current := self._channel) is None:
            channel = _open_channel(self._grpc)
            current = self._channel = (channel, weaviate_pb2_grpc.WeaviateStub(channel))  # type: ignore[no-untyped-call]
        return current[1]

    def _connected_client(self) -> WeaviateClient:
        if self._client:
            return self._client
        read, write = self.settings.weaviate_timeout, self.settings.weaviate_write_timeout
        client = WeaviateClient(
            ConnectionParams(http=self._http, grpc=self._grpc),
            auth_client_secret=Auth.api_key(self._key) if self._key else None,
            additional_config=AdditionalConfig(timeout=Timeout(query=read, insert=write), trust_env=self._http.secure),
            # The checks would ask a package index for the client's newest version.
            skip_init_checks=True,
        )
        try:
            client.connect()
            with self._lock:
                kept = self._client = self._client or client
        finally:
            if self._client is not client:
                client.close()
        return kept


def _root_cause(error: BaseException) -> str:
    return (_root_cause(error.__cause__) if error.__cause__ else "") or str(error)


def _endpoints(url: str, grpc_address: str | None) -> tuple[ProtocolParams, ProtocolParams]:
    http = _endpoint(url)
    grpc_address = grpc_address or cloud_grpc(http.host)
    if grpc_address is None:
        rpc = ProtocolParams(host=http.host, port=_GRPC_PORT, secure=http.secure)
    else:
        rpc = _endpoint(grpc_address if "://" in grpc_address else f"{urlsplit(url).scheme}://{grpc_address}")
    if _target(rpc) == _target(http):
        raise SetupError("Weaviate's gRPC port is not its HTTP port. Check NIGHTFOLD_WEAVIATE_GRPC.")
    return http, rpc


def _endpoint(url: str) -> ProtocolParams:
    parts = urlsplit(url)
    secure, host = parts.scheme == "https", parts.hostname or ""
    port = parts.port or (443 if secure else 80)
    return ProtocolParams(host=f"[{host}]" if ":" in host else host, port=port, secure=secure)


def _target(endpoint: ProtocolParams) -> str:
    return f"{endpoint.host}:{endpoint.port}"


def _open_channel(endpoint: ProtocolParams) -> grpc.Channel:
    if not endpoint.secure:
        return grpc.insecure_channel(_target(endpoint), (*_CHANNEL_OPTIONS, ("grpc.enable_http_proxy", 0)))
    # The same authorities as the client's HTTP side trusts.
    authorities = Path(os.environ.get("SSL_CERT_FILE") or certifi.where())
    try:
        credentials = grpc.ssl_channel_credentials(authorities.read_bytes())
    except OSError as error:
        raise SetupError(f"Cannot read {authorities}: {error.strerror}. Check SSL_CERT_FILE.") from None
    return grpc.secure_channel(_target(endpoint), credentials, _CHANNEL_OPTIONS)
