"""Gets facts from turns: by the rules at once, or by the LLM later and off the poll loop."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from itertools import islice

from nightfold.consumers.draft import Draft
from nightfold.consumers.episodes import Reading, is_redacted, readings
from nightfold.consumers.facts import store_facts
from nightfold.consumers.perception import read_again
from nightfold.consumers.reading import Item
from nightfold.consumers.toolkit import Toolkit
from nightfold.schemas.commands import Extracted, Rebuild
from nightfold.schemas.stored import episode_id
from nightfold.storage.shelves import Extraction


def extract(kit: Toolkit, work: Sequence[tuple[Draft, Sequence[Reading], datetime]], by: str | None = None) -> None:
    """All scopes' turns go to the extractor together, so that the encoder gets full batches."""
    work = [(draft, turns, at) for draft, turns, at in work if turns]
    if kit.settings.llm_url:
        for draft, turns, at in work:
            jobs = [Extraction(**draft.scope._asdict(), event_id=row.event_ids[0], at=at) for row, _ in turns]
            draft.after.append(partial(kit.shelves.extractions.put, *jobs))
    elif work:
        claims = iter(kit.extractor.extract([turn for _, turns, _ in work for _, turn in turns]))
        for draft, turns, at in work:
            store_facts(
                kit, draft, list(zip((row for row, _ in turns), islice(claims, len(turns)), strict=True)), at, by
            )


def rebuild(kit: Toolkit, draft: Draft, item: Item, command: Rebuild) -> None:
    episodes = [row for row in draft.get(command.episode_ids).values() if row.kind == "episode"]
    for episode in episodes:
        if not is_redacted(episode):
            read_again(kit, draft, episode)
    extract(kit, [(draft, readings(draft, episodes, fresh=False), item.at)], command.id)
    if not kit.settings.llm_url:
        jobs = [Extraction(**draft.scope._asdict(), event_id=row.event_ids[0], at=item.at) for row in episodes]
        draft.after += [
            partial(shelf.remove, jobs) for shelf in (kit.shelves.extractions, kit.shelves.failed_extractions)
        ]


def extracted(kit: Toolkit, draft: Draft, item: Item, command: Extracted) -> None:
    job = Extraction(**draft.scope._asdict(), event_id=command.event_id, at=item.at, error=command.error)
    row_id = episode_id(draft.scope, command.event_id)
    episode = draft.get([row_id]).get(row_id)
    # The turn may have been forgotten or erased while the model was reading it.
    if episode and episode.position == command.position and not is_redacted(episode):
        if command.error:
            draft.after.append(partial(kit.shelves.failed_extractions.put, job))
        else:
            store_facts(kit, draft, [(episode, command.claims)], item.at, None)
            draft.after.append(partial(kit.shelves.failed_extractions.remove, [job]))
    if episode is None or episode.position == command.position:
        draft.last.append(partial(kit.shelves.extractions.remove, [job]))
