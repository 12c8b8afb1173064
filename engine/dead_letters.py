"""Lists, retries and discards the records that a worker rejected. A tenant of None means all."""

from itertools import islice

from nightfold.engine.backends import Backends
from nightfold.engine.pipeline import Pipeline
from nightfold.schemas.base import Scope, digest
from nightfold.schemas.errors import NotFoundError
from nightfold.schemas.receipts import Receipt
from nightfold.schemas.reports import DeadLetter
from nightfold.storage.log import Outgoing


class DeadLetters:
    def __init__(self, backends: Backends, pipeline: Pipeline) -> None:
        self._backends, self._pipeline = backends, pipeline

    def latest(self, tenant: str | None, limit: int, user_id: str | None = None) -> list[DeadLetter]:
        owner = Scope(tenant, user_id).key if tenant and user_id else None
        letters = self._backends.tables.dead_letters.find(owner=owner, descending=True)
        return list(islice((letter for letter in letters if tenant in (None, letter.tenant)), limit))

    def discard(self, tenant: str | None, letter_id: str, user_id: str | None = None) -> None:
        self._backends.tables.dead_letters.remove([self._letter(tenant, letter_id, user_id)])

    def retry(self, tenant: str | None, letter_id: str, user_id: str | None = None) -> Receipt:
        """Publish it again as it is. If it still fails, it becomes a new dead letter."""
        letter = self._letter(tenant, letter_id, user_id)
        scope = Scope(letter.tenant or "", letter.user_id or letter.id)
        record = Outgoing(scope.user_id, letter.payload.encode(), letter.headers)
        receipt = self._pipeline.publisher.append([record], [(scope, letter.event_id or letter.id)])
        # An event without an id is named after its place in the log.
        receipt.tickets[0].event_id = letter.event_id or digest(str(receipt.tickets[0].position))
        self._backends.tables.dead_letters.remove([letter])
        # A record that names no user has no scope in which its outcome could be read.
        return receipt if letter.user_id else Receipt()

    def _letter(self, tenant: str | None, letter_id: str, user_id: str | None) -> DeadLetter:
        letter = self._backends.tables.dead_letters.get(letter_id)
        if letter is None or tenant not in (None, letter.tenant) or user_id not in (None, letter.user_id):
            raise NotFoundError(f"There is no dead letter {letter_id!r}. `nightfold dead-letters list` shows them.")
        return letter
