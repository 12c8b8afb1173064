"""The adapters take either kind of connection."""

from nightfold.async_client import AsyncClient
from nightfold.client import Client

AnyClient = Client | AsyncClient


def synchronous(memory: AnyClient) -> Client:
    """An adapter has one synchronous implementation, which its coroutines run in a thread."""
    return memory.sync if isinstance(memory, AsyncClient) else memory
