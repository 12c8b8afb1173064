"""Asks the LLM for a turn's facts off the poll loop, and stores the answer when it comes back as a command."""

from nightfold.consumers.decoding import Item
from nightfold.consumers.dependencies import Dependencies
from nightfold.consumers.draft import Draft
from nightfold.consumers.ingest.episodes import is_redacted, turns_in_context
from nightfold.consumers.ingest.extraction import is_for_llm
from nightfold.consumers.ingest.facts import store_facts
from nightfold.consumers.ingest.policy_keep import with_kept
from nightfold.schemas.claims import Request
from nightfold.schemas.commands import Extracted
from nightfold.schemas.errors import SetupError
from nightfold.schemas.stored import episode_id
from nightfold.storage.ledger_tables import Extraction


def ask_llm(deps: Dependencies, job: Extraction) -> Extracted:
    from nightfold.extraction.llm import ExtractionError, LlmExtractor

    draft = Draft(deps.editions.for_reading(), deps.tables.state(job.scope))
    episodes = list(draft.get([episode_id(job.scope, job.event_id)]).values())
    position = episodes[0].position if episodes else None
    result = Extracted(**job.scope._asdict(), event_id=job.event_id, position=position, run_id=job.run_id)
    for placed in filter(is_for_llm, turns_in_context(draft, episodes, fresh=False)):
        try:
            result.claims = LlmExtractor(deps.settings, deps.reader).extract(placed.turn)
        except (ExtractionError, SetupError) as error:
            result.error = str(error)
    return result


def store_llm_facts(deps: Dependencies, draft: Draft, item: Item, command: Extracted) -> None:
    draft.run_id = command.run_id
    job = Extraction(**draft.scope._asdict(), event_id=command.event_id, at=item.at, error=command.error)
    row_id = episode_id(draft.scope, command.event_id)
    episode = draft.get([row_id]).get(row_id)
    # The turn may have been forgotten, taken back or erased while the model was reading it.
    if (
        episode
        and episode.position == command.position
        and not is_redacted(episode)
        and episode.request != Request.PRIVATE
    ):
        if command.error:
            draft.changes.failed_extractions.append(job)
        else:
            store_facts(deps, draft, [(episode, with_kept(deps, episode, command.claims))], item.at, command.run_id)
            draft.changes.cleared_failures.append(job)
    if episode is None or episode.position == command.position:
        draft.changes.finished_extractions.append(job)
