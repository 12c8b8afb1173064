"""The memory as a hook uses it. A host is waiting, so on a folder all slow work is left to a detached process."""

import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from filelock import FileLock, Timeout

from nightfold.cli.hook_formats import HookCall
from nightfold.cli.session import Session
from nightfold.client import Client
from nightfold.engine.local import Engine
from nightfold.integrations.briefing import briefing
from nightfold.integrations.projects import project_named
from nightfold.schemas.base import digest
from nightfold.schemas.errors import NightfoldError
from nightfold.schemas.events import Role
from nightfold.schemas.settings.combined import Settings

logger = logging.getLogger(__name__)

# A turn younger than this is about to be stored. An older one is held up by something that takes longer.
_CATCH_UP = timedelta(seconds=10)
# Leaves the hook's deadline room for starting, connecting and storing.
_LONGEST_RECALL_SECONDS = 6
_OPENING_QUERY = "this project's stack, conventions and decisions"


class HookMemory:
    """On servers, whose own workers apply the log."""

    def __init__(self, memory: Client, user_id: str, project: str, call: HookCall) -> None:
        self._memory, self._user_id, self._call = memory, user_id, call
        self._project = project_named(project, call.folder, memory.settings.data)

    def prompt(self) -> str:
        """Store the prompt, and return what the host is to read."""
        return self._call.answer(self._block())

    def stop(self) -> None:
        if reply := self._call.reported():
            self._store(Role.ASSISTANT, reply, once=self._call.session_id is not None)

    def _block(self) -> str:
        """The prompt is stored afterwards, or it could be recalled as a memory of itself. A stall does not lose it."""
        recalled = threading.Event()

        def store_after_recall() -> None:
            recalled.wait(_LONGEST_RECALL_SECONDS)
            self._store_prompt()

        with ThreadPoolExecutor(1) as pool:
            stored = pool.submit(store_after_recall)
            try:
                block = self._recall() if self._call.takes_context else ""
            finally:
                recalled.set()
        try:
            stored.result()
        except NightfoldError as error:
            logger.warning("The prompt was not stored", extra={"reason": str(error)})
        return block

    def _store_prompt(self) -> None:
        if typed := self._call.typed():
            # The same words may be meant again, as when a rule is changed back.
            self._store(Role.USER, typed, once=self._call.turn_id is not None)

    def _store(self, role: str, text: str, *, once: bool) -> None:
        call = self._call
        self._memory.add(
            (role, text),
            user_id=self._user_id,
            session_id=call.session_id or None,
            project=self._project,
            idempotency_key=digest(self._project, call.session_id, call.turn_id, role, text) if once else None,
        )

    def _recall(self) -> str:
        query = self._call.typed() or _OPENING_QUERY
        return briefing(self._memory, query, user_id=self._user_id, project=self._project)


class FolderMemory(HookMemory):
    """Only appends to the log and reads the store. `apply_log` does the rest, once the host has its answer."""

    def __init__(self, engine: Engine, user_id: str, project: str, call: HookCall) -> None:
        engine.worker.enabled = False
        super().__init__(Client(engine, engine.settings), user_id, project, call)
        self._engine = engine

    def _recall(self) -> str:
        if not self._engine.recall.has_model():
            logger.warning("Only rules are recalled until the model is here. `nightfold demo` fetches it in view")
            return self._memory.context("", user_id=self._user_id, project=self._project).text
        if not self._engine.worker.catch_up(_CATCH_UP):
            logger.warning("Earlier turns are still in the log. If that lasts, `nightfold hook apply` says why")
        return super()._recall()


def open_memory(session: Session, user_id: str, project: str, call: HookCall) -> HookMemory:
    if not is_on_folder(session.settings):
        return HookMemory(session.client(), user_id, project, call)
    # Callbacks run last to first, so the worker finds the recall counts too.
    session.closing.callback(start_worker, session)
    return FolderMemory(session.engine(), user_id, project, call)


def is_on_folder(settings: Settings) -> bool:
    return not (settings.url or settings.kafka_servers)


def start_worker(session: Session) -> None:
    """It shares no pipe with the host, which would wait for it, and is in no group that the host may end."""
    data = ["--data", str(session.data)] if session.data else []
    # Without -P, a repository's own files could stand in for our imports.
    subprocess.Popen(
        [sys.executable, "-P", "-m", "nightfold", "hook", "apply", *data],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
    )


def apply_log(engine: Engine) -> None:
    """One process at a time, so that they do not pile up behind a download. It looks again after it has let go."""
    while engine.worker.pending():
        try:
            with FileLock(engine.folder / "hook.lock", mode=0o600, blocking=False):
                engine.worker.drain()
        except Timeout:
            return
