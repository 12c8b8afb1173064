"""Publishing, and what became of each event."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import Body, Query, Response
from pydantic import SkipValidation

from nightfold.http.bodies import EventBatch, NewMessages, Outcomes, Published
from nightfold.http.caller import Access, Caller, UserId
from nightfold.http.long_poll import LongPoll
from nightfold.http.operations import Operations
from nightfold.http.responses import model_response
from nightfold.producers.history import recognise
from nightfold.producers.messages import to_events
from nightfold.schemas.base import Id, Input, parse
from nightfold.schemas.errors import ForbiddenError, InvalidInputError, UnavailableError
from nightfold.schemas.events import Event
from nightfold.schemas.explanations import Explanation
from nightfold.schemas.keys import Rights
from nightfold.schemas.receipts import Outcome, OutcomeStatus, Receipt

operation = Operations("Events", "Send conversations in. An event is durable once the call returns.")

Wait = Annotated[bool, Query(description="Answer only when no event is pending.")]
Timeout = Annotated[float, Query(ge=0, le=300, description="Seconds to wait. After that, outcomes may be `pending`.")]
# Validated by hand, since pydantic would report a mistake once for each of the three shapes.
Events = Annotated[
    SkipValidation[Event | list[Event] | EventBatch],
    Body(examples=[{"user_id": "emma", "session_id": "s1", "content": "I'm allergic to peanuts."}]),
]
_PUBLISHES: dict[str, Any] = {
    "status": 202,
    "response_model": Published,
    "response_description": "Durable, and not yet known to be stored.",
    "responses": {200: {"model": Published, "description": "Waited for, with an outcome for each event."}},
}


class _Place(Input):
    """What a ticket from outside must hold before it is looked up."""

    tenant: Id
    user_id: Id
    event_id: Id
    generation: Id


def _raw_events(body: object) -> list[Any]:
    if isinstance(body, dict) and "events" in body and "content" not in body:
        if len(body) > 1 or not isinstance(body["events"], list):
            raise InvalidInputError('A batch is {"events": [...]}, with no other field. `wait` goes in the query.')
        return body["events"]
    return body if isinstance(body, list) else [body]


def _all_final(outcomes: list[Outcome]) -> bool:
    return all(outcome.status != OutcomeStatus.PENDING for outcome in outcomes)


def _awaited(caller: Access, receipt: Receipt, timeout: float, answer: Callable[[list[Outcome]], Response]) -> Response:
    """Neither a time-out nor a store that is down is an error: on a 5xx, proxies and clients would publish again."""

    def look() -> list[Outcome]:
        try:
            return caller.engine.events.outcomes(receipt)
        except UnavailableError:
            return [
                Outcome(event_id=one.event_id, user_id=one.user_id, status=OutcomeStatus.PENDING)
                for one in receipt.tickets
            ]

    return LongPoll(look, _all_final, answer, timeout)


def _publish(caller: Access, events: list[Event], wait: bool, timeout: float, skipped: int = 0) -> Response:
    for event in events:
        if "tenant" not in event.model_fields_set:
            event.tenant = caller.tenant
        caller.check(event.scope)
        caller.stamp(event)
    receipt = caller.engine.events.publish(events)

    def answer(outcomes: list[Outcome] | None) -> Response:
        done = outcomes is not None and _all_final(outcomes)
        return model_response(
            Published(tickets=receipt.tickets, skipped=skipped, outcomes=outcomes), 200 if done else 202
        )

    return _awaited(caller, receipt, timeout, answer) if wait else answer(None)


@operation("POST /v1/events", Rights.WRITE, **_PUBLISHES)
def publish_events(caller: Caller, body: Events, wait: Wait = False, timeout: Timeout = 30) -> Response:
    """One event, a list, or `{"events": [...]}`. If any event is refused, none is published."""
    raw = _raw_events(body)
    caller.engine.settings.check("max_request_events", len(raw), "The number of events")
    events = [parse(Event, item, f"Event {number}") for number, item in enumerate(raw)]
    return _publish(caller, events, wait, timeout)


@operation("POST /v1/messages", Rights.WRITE, **_PUBLISHES)
def add_messages(caller: Caller, new: NewMessages, wait: Wait = False, timeout: Timeout = 30) -> Response:
    """Chat messages as they come from a model's API. Each becomes an event."""
    if isinstance(new.messages, list):
        caller.engine.settings.check("max_request_events", len(new.messages), "The number of messages")
    fields = dict(new)
    del fields["transcript"]
    events, skipped = to_events(fields.pop("messages"), tenant=caller.tenant, **fields)
    recognise(
        events,
        partial(caller.engine.sessions.turns, caller.scope(new.user_id), new.session_id),
        transcript=new.transcript,
    )
    return _publish(caller, events, wait, timeout, skipped)


@operation("POST /v1/events/outcomes", Rights.READ, waits=True, response_model=Outcomes)
def read_outcomes(caller: Caller, receipt: Receipt, wait: Wait = False, timeout: Timeout = 30) -> Response:
    """What became of a receipt's events: pending, stored, duplicate, rejected with a reason, lost or unknown."""
    caller.engine.settings.check("max_request_events", len(receipt.tickets), "The number of tickets")
    for ticket in receipt.tickets:
        generation, partition, offset = ticket.position
        parse(_Place, ticket.model_dump(include=set(_Place.model_fields)) | {"generation": generation}, "Bad ticket")
        if not (0 <= partition < 2**31 and 0 <= offset < 2**53):
            raise InvalidInputError("Bad ticket: its position is not one that the log gave out.")
        caller.check(ticket.scope)

    def answer(outcomes: list[Outcome]) -> Response:
        return model_response(Outcomes(items=outcomes))

    return _awaited(caller, receipt, timeout, answer) if wait else answer(caller.engine.events.outcomes(receipt))


@operation("GET /v1/events/outcome", Rights.READ, waits=True)
def read_outcome(caller: Caller, user_id: UserId, event_id: Annotated[Id, Query()]) -> Outcome:
    """What became of one event, for callers without its receipt, such as plain Kafka producers."""
    return caller.engine.events.outcome(caller.scope(user_id), event_id)


@operation("GET /v1/events/explanation", Rights.READ, waits=True)
def explain_event(caller: Caller, user_id: UserId, event_id: Annotated[Id, Query()]) -> Explanation:
    """What was made of each clause of that turn, and why."""
    found = caller.engine.events.explain(caller.scope(user_id), event_id)
    if found.turn and not caller.sees(found.turn):
        raise ForbiddenError("This turn is of another project or agent than this API key's.")
    return found
