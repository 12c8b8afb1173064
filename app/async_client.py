"""The same verbs as coroutines. Each runs the synchronous one in a thread, so no logic is written twice."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from itertools import islice
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

from nightfold.client import Client, Working
from nightfold.connection import Target, connect

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Wrapped = TypeVar("Wrapped")

# Threads of our own, so that long waits cannot use up those that the event loop looks up names with.
_THREADS = 64
_ITEMS_AT_ONCE = 500


class _Threaded(Generic[Wrapped]):
    def __init__(self, sync: Wrapped, threads: ThreadPoolExecutor) -> None:
        self.sync, self._threads = sync, threads

    async def _run(self, call: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, call)


def _awaitable(
    verb: Callable[Concatenate[Wrapped, Arguments], Result],
) -> Callable[Concatenate[_Threaded[Wrapped], Arguments], Coroutine[Any, Any, Result]]:
    @wraps(verb)
    async def call(self: _Threaded[Wrapped], /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return await self._run(partial(verb, self.sync, *args, **kwargs))

    return call


def _iterable(
    verb: Callable[Concatenate[Wrapped, Arguments], Iterator[Result]],
) -> Callable[Concatenate[_Threaded[Wrapped], Arguments], AsyncIterator[Result]]:
    @wraps(verb)
    async def call(
        self: _Threaded[Wrapped], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> AsyncIterator[Result]:
        items = verb(self.sync, *args, **kwargs)
        while batch := await self._run(lambda: list(islice(items, _ITEMS_AT_ONCE))):
            for item in batch:
                yield item

    return call


class AsyncWorking(_Threaded[Working]):
    set = _awaitable(Working.set)
    get = _awaitable(Working.get)
    delete = _awaitable(Working.delete)
    items = _awaitable(Working.items)


class AsyncClient(_Threaded[Client]):
    """Await each verb; iterate over `memories` and `users` with `async for`."""

    publish = _awaitable(Client.publish)
    add = _awaitable(Client.add)
    wait = _awaitable(Client.wait)
    outcomes = _awaitable(Client.outcomes)
    outcome = _awaitable(Client.outcome)
    search = _awaitable(Client.search)
    context = _awaitable(Client.context)
    turns = _awaitable(Client.turns)
    remember = _awaitable(Client.remember)
    get = _awaitable(Client.get)
    get_by_key = _awaitable(Client.get_by_key)
    history = _awaitable(Client.history)
    update = _awaitable(Client.update)
    restore = _awaitable(Client.restore)
    forget = _awaitable(Client.forget)
    memories = _iterable(Client.memories)
    profile = _awaitable(Client.profile)
    explain = _awaitable(Client.explain)
    changes = _awaitable(Client.changes)
    users = _iterable(Client.users)
    export = _awaitable(Client.export)
    erase = _awaitable(Client.erase)
    attach = _awaitable(Client.attach)
    download = _awaitable(Client.download)
    consolidate = _awaitable(Client.consolidate)
    runs = _awaitable(Client.runs)
    run = _awaitable(Client.run)
    undo = _awaitable(Client.undo)
    status = _awaitable(Client.status)
    dead_letters = _awaitable(Client.dead_letters)
    discard = _awaitable(Client.discard)
    retry = _awaitable(Client.retry)

    def __init__(self, opener: Callable[[], Client]) -> None:
        self._opener, self._threads = opener, ThreadPoolExecutor(_THREADS, thread_name_prefix="nightfold")

    def working(self, *, user_id: str, session_id: str) -> AsyncWorking:
        return AsyncWorking(self.sync.working(user_id=user_id, session_id=session_id), self._threads)

    async def close(self) -> None:
        await self._run(self.sync.close)
        self._threads.shutdown(wait=False)

    async def __aenter__(self) -> Self:
        if not hasattr(self, "sync"):
            self.sync = await self._run(self._opener)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()


def connect_async(
    target: Target = None, *, api_key: str | None = None, tenant: str | None = None, **settings: Any
) -> AsyncClient:
    """`connect` for asyncio. Use it with `async with`, or await it and close it."""
    return AsyncClient(partial(connect, target, api_key=api_key, tenant=tenant, **settings))
