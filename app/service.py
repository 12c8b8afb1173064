"""The verbs, as both the local engine and the HTTP client offer them. `Client` is written against this."""

from collections.abc import Sequence
from typing import Protocol

from pydantic import JsonValue

from nightfold.schemas.base import Scope
from nightfold.schemas.edits import Edit, NewFact, Part, RunRequest, WorkingValue
from nightfold.schemas.events import Attachment, Event
from nightfold.schemas.memories import HistoryEntry, Memory, Page
from nightfold.schemas.receipts import Outcome, Receipt
from nightfold.schemas.reports import DeadLetter, Export, ExportedMemory, PipelineStatus, Removal, Report, UserPage
from nightfold.schemas.search import ContextParts, ContextRequest, Hit, SearchRequest
from nightfold.schemas.steering import ChangePage, Explanation, Listing, Profile, ProfileRequest


class Service(Protocol):
    """Safe across threads. Commands return when applied, or raise WaitTimeoutError with a receipt."""

    def publish(self, events: Sequence[Event]) -> Receipt: ...

    def outcomes(self, receipt: Receipt) -> list[Outcome]:
        """As they stand now."""

    def wait(self, receipt: Receipt, timeout: float) -> list[Outcome]: ...

    def outcome(self, scope: Scope, event_id: str) -> Outcome:
        """For an event whose receipt the caller does not have."""

    def search(self, tenant: str, request: SearchRequest, image: bytes | None = None) -> list[Hit]: ...

    def context_parts(self, tenant: str, request: ContextRequest) -> ContextParts: ...

    def recalled(self, scope: Scope, memory_ids: Sequence[str]) -> None:
        """Count these as used. Best effort: it never delays or fails."""

    def turns(self, scope: Scope, session_id: str | None, last: int) -> list[Memory]: ...

    def working_items(self, scope: Scope, session_id: str) -> dict[str, JsonValue]: ...

    def working_set(self, scope: Scope, value: WorkingValue) -> None: ...

    def working_delete(self, scope: Scope, session_id: str, name: str) -> None: ...

    def remember(self, scope: Scope, fact: NewFact) -> Memory: ...

    def get(self, scope: Scope, memory_id: str) -> Memory: ...

    def keyed(self, scope: Scope, key: str, project: str | None = None) -> Memory:
        """The fact that was remembered under this key."""

    def history(self, scope: Scope, memory_id: str) -> list[HistoryEntry]: ...

    def update(self, scope: Scope, memory_id: str, edit: Edit) -> Memory: ...

    def restore(self, scope: Scope, memory_id: str) -> Memory: ...

    def forget(self, scope: Scope, memory_id: str, dry_run: bool = False) -> Removal: ...

    def page(self, scope: Scope, wanted: Listing, cursor: str | None, limit: int) -> Page: ...

    def profile(self, scope: Scope, request: ProfileRequest) -> Profile: ...

    def explain(self, scope: Scope, event_id: str) -> Explanation: ...

    def changes(self, tenant: str, cursor: str | None, user_id: str | None, wait: float) -> ChangePage:
        """Returns as soon as there are any, or after `wait` seconds."""

    def users(self, tenant: str, cursor: str | None, limit: int) -> UserPage: ...

    def export(self, scope: Scope) -> Export: ...

    def load(self, scope: Scope, memories: Sequence[ExportedMemory]) -> dict[str, int]:
        """Store an export's memories as they are. Counts those that were stored, and the duplicates."""

    def erase(self, scope: Scope, part: Part, dry_run: bool = False) -> Removal: ...

    def upload(self, scope: Scope, data: bytes, name: str | None) -> Attachment: ...

    def download(self, scope: Scope, digest: str) -> bytes: ...

    def consolidate(self, tenant: str, request: RunRequest, wait: bool = True) -> Report:
        """Without `wait` it returns at once: read `run` until nothing is pending."""

    def run(self, tenant: str, run_id: str) -> Report: ...

    def runs(self, tenant: str, limit: int) -> list[Report]:
        """Newest first, with counts and without changes."""

    def undo(self, tenant: str, run_id: str) -> Report: ...

    def status(self) -> PipelineStatus: ...

    def dead_letters(self, tenant: str | None, limit: int) -> list[DeadLetter]:
        """Newest first. A tenant of None means all, and those too broken to name one."""

    def discard(self, tenant: str | None, letter_id: str) -> None: ...

    def retry(self, tenant: str | None, letter_id: str) -> Receipt: ...

    def close(self, drain: bool = True) -> None:
        """Without `drain`, wait for nothing: the log keeps what is pending."""
