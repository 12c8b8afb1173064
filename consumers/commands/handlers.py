"""For each kind of record: what applies it, how it is batched, and what follows it."""

from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

from nightfold.consumers.commands import (
    consolidate,
    edits,
    erase,
    forget,
    llm_extraction,
    load,
    rebuild,
    transcription,
    working,
)
from nightfold.consumers.decoding import Item
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.schemas import commands
from nightfold.schemas.errors import InvalidInputError
from nightfold.schemas.events import Event
from nightfold.schemas.memories import Action
from nightfold.schemas.reports import DeadLetter


class Batching(Enum):
    TOGETHER = auto()
    """It only adds, so a run of such records is written as one."""
    ONE_BY_ONE = auto()
    """It is written before the scope's next record is applied."""
    ALONE = auto()
    """It holds the whole scope in memory, so no other is worked on beside it, and none of its rows stay cached."""


class Handler(NamedTuple):
    apply: Callable[[Dependencies, Draft, Item, Any], None]
    batching: Batching = Batching.ONE_BY_ONE
    keeps_outcome: bool = True
    """Whether its success is stored, for a caller who waits for it."""
    scrubs: bool = False
    """It removes text, of which no trace may stay in the files of the store and the log."""
    deletions_as: Action = Action.DELETED
    """What the change feed calls the rows that it deletes."""


def _collect(deps: Dependencies, draft: Draft, item: Item, event: Event) -> None:
    """A step's events go through the models together, once its commands are applied."""
    draft.events.append((item, event))


def _reject(deps: Dependencies, draft: Draft, item: Item, letter: DeadLetter) -> None:
    draft.send_to_dead_letters(item, letter, InvalidInputError.code)


_HANDLERS: Mapping[type, Handler] = {
    Event: Handler(_collect, Batching.TOGETHER, keeps_outcome=False),
    DeadLetter: Handler(_reject, Batching.TOGETHER),
    commands.Remember: Handler(edits.remember, Batching.TOGETHER),
    commands.Update: Handler(edits.update),
    commands.Restore: Handler(edits.restore),
    commands.Recalled: Handler(edits.recalled, keeps_outcome=False),
    commands.SetWorking: Handler(working.set_working),
    commands.DeleteWorking: Handler(working.delete_working),
    commands.Extracted: Handler(llm_extraction.store_llm_facts),
    commands.Transcribed: Handler(transcription.add_transcript),
    commands.Forget: Handler(forget.forget, scrubs=True, deletions_as=Action.FORGOTTEN),
    commands.Erase: Handler(erase.erase, scrubs=True),
    commands.ErasePart: Handler(erase.erase_part, scrubs=True, deletions_as=Action.ERASED),
    commands.Rebuild: Handler(rebuild.rebuild, scrubs=True),
    commands.Repair: Handler(erase.repair, Batching.ALONE),
    commands.Consolidate: Handler(consolidate.consolidate, Batching.ALONE),
    commands.Undo: Handler(consolidate.undo, Batching.ALONE),
    commands.Load: Handler(load.load, Batching.ALONE),
}


def handler_of(item: Item) -> Handler:
    return _HANDLERS[type(item.body)]
